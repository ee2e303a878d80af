"""Batches that are the same however many processes share them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from mmengine.dataset import DefaultSampler
from torch.utils.data import Sampler

from mmhoi.registry import DATA_SAMPLERS


class Draw(NamedTuple):
    """One use of one image. `is_padding` marks a repeat that losses and metrics must ignore."""

    image: int
    epoch: int = 0
    seed: int = 0
    is_padding: bool = False


@DATA_SAMPLERS.register_module()
class GlobalBatchSampler(Sampler):
    """Forms each batch of `batch_size` x ranks images, then deals it out to the ranks.

    Every image counts once an epoch. A rank that the last batch does not reach gets padding.

    Args:
        sampler: Gives the dataset, seed, epoch and rank, and whether to shuffle.
        group_by_aspect: Batch portrait and landscape photos apart, which saves padding. By
            default only on a GPU: on a CPU the detector takes one image at a time.
    """

    def __init__(
        self, sampler: DefaultSampler, batch_size: int, group_by_aspect: bool | None = None
    ) -> None:
        self.sampler = sampler
        self.batch_size = batch_size
        if group_by_aspect is None:
            group_by_aspect = torch.cuda.is_available()
        self.is_portrait = sampler.dataset.is_portrait() if group_by_aspect else None

    def __len__(self) -> int:
        return math.ceil(len(self.sampler.dataset) / (self.batch_size * self.sampler.world_size))

    def __iter__(self) -> Iterator[list[Draw]]:
        sampler = self.sampler
        random = np.random.default_rng([sampler.seed, sampler.epoch])
        arrange = random.permutation if sampler.shuffle else np.arange
        order = arrange(len(sampler.dataset))
        if self.is_portrait is not None:
            order = order[np.argsort(self.is_portrait[order], kind="stable")]
        size = self.batch_size * sampler.world_size
        for number in arrange(len(self)):
            batch = order[number * size : (number + 1) * size].tolist()
            share = batch[sampler.rank :: sampler.world_size]
            yield [
                Draw(image, sampler.epoch, sampler.seed, is_padding=not share)
                for image in share or batch[:1]
            ]
