"""The hard and soft labels of each pair (paper 4.4)."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from mmhoi.structures import Pairs, Targets
from mmhoi.structures.boxes import iou
from mmhoi.structures.pairs import take

MATCH_IOU = 0.5


class Labels(NamedTuple):
    """All [B, P, V].

    Attributes:
        valid: The verb is possible for the pair's object, and the pair is no padding.
        hard: It is valid and annotated.
        soft: The teacher's probability.
        soft_mask: It is valid and not annotated, and the teacher saw the pair (Eq. 9).
    """

    valid: Tensor
    hard: Tensor
    soft: Tensor
    soft_mask: Tensor


def assign(pairs: Pairs, targets: Targets, classes: Tensor, valid: Tensor) -> Labels:
    """`classes` [B, P, V] is the class that each verb forms with the pair's object, or -1."""
    overlap = torch.minimum(
        iou(pairs.human_boxes[:, :, None], targets.human_boxes[:, None]),
        iou(pairs.object_boxes[:, :, None], targets.object_boxes[:, None]),
    )  # [B, P, G]
    matched = (overlap >= MATCH_IOU) & (pairs.empty[:, :, None] == (targets.objects < 0)[:, None])
    verbs = F.one_hot(targets.verbs + 1, valid.shape[-1] + 1)[..., 1:]
    hard = (matched.float() @ verbs.float() > 0) & valid

    best, rows = (overlap * (matched & (targets.verbs < 0)[:, None])).max(dim=2)
    logits = take(targets.teacher_logits, rows).float().gather(2, classes.clamp(min=0))
    soft = logits.masked_fill(classes < 0, -1e4).softmax(dim=-1)
    return Labels(valid, hard, soft, (best > 0)[..., None] & valid & ~hard)
