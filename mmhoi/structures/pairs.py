"""The padded batch of human-object pairs that the model passes along."""

from typing import NamedTuple

import torch
from torch import Tensor


class Pairs(NamedTuple):
    """B images, padded to P >= 1 pairs of their instances.

    Attributes:
        humans: [B, P] which instance is the human.
        partners: [B, P] which instance is the object; the human again for an empty role.
        human_boxes: [B, P, 4].
        object_boxes: [B, P, 4].
        labels: [B, P] the object's class in the detector.
        prior: [B, P] s_h s_o, or s_h alone for an empty role.
        mask: [B, P] false for padding.
    """

    humans: Tensor
    partners: Tensor
    human_boxes: Tensor
    object_boxes: Tensor
    labels: Tensor
    prior: Tensor
    mask: Tensor

    @property
    def empty(self) -> Tensor:
        """[B, P] true for an empty role."""
        return self.humans == self.partners


def take(values: Tensor, indices: Tensor) -> Tensor:
    """Index each image on its own: [B, N, ...] and [B, P] give [B, P, ...]."""
    return values[torch.arange(values.shape[0], device=values.device)[:, None], indices]
