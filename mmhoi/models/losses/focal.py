"""The loss on annotated labels."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmhoi.models.losses.functional import count_per_rank
from mmhoi.registry import MODELS


@MODELS.register_module()
class PairFocalLoss(nn.Module):
    """Focal loss, summed and divided by the number of positives (Eq. 10's L_hard)."""

    def __init__(self, alpha: float = 0.5, gamma: float = 0.1, loss_weight: float = 1) -> None:
        super().__init__()
        self.alpha = alpha
        self.gamma = gamma
        self.loss_weight = loss_weight

    def forward(self, logits: Tensor, labels: Tensor, mask: Tensor) -> Tensor:
        """`logits` is [K, ...] for K layers, which are averaged; the other two are bool [...]."""
        correct = torch.where(labels, logits, -logits)
        # In log space: with gamma < 1 the gradient of (1 - p) ** gamma is infinite at p = 1.
        focus = (self.gamma * F.logsigmoid(-correct)).exp()
        losses = torch.where(labels, self.alpha, 1 - self.alpha) * focus * -F.logsigmoid(correct)
        total = (losses.mean(dim=0) * mask).sum()
        return self.loss_weight * total / count_per_rank(labels & mask)
