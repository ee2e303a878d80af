"""The losses on what the teacher says."""

import torch.nn.functional as F
from torch import Tensor, nn

from mmhoi.models.losses.functional import count_per_rank
from mmhoi.registry import MODELS


@MODELS.register_module()
class LogitDistillLoss(nn.Module):
    """Binary cross-entropy against soft labels, averaged over all valid entries (Eq. 9, 10).

    Args:
        loss_weight: The paper's lambda.
        keep_negatives: An entry with a soft label stays a hard negative too.
    """

    def __init__(self, loss_weight: float = 400, keep_negatives: bool = False) -> None:
        super().__init__()
        self.loss_weight = loss_weight
        self.keep_negatives = keep_negatives

    def forward(self, logits: Tensor, soft: Tensor, soft_mask: Tensor, valid: Tensor) -> Tensor:
        """`logits` is [K, B, P, V] for K layers, which are averaged; the others are [B, P, V]."""
        losses = F.binary_cross_entropy_with_logits(
            logits, soft.expand_as(logits), reduction="none"
        )
        return self.loss_weight * (losses.mean(dim=0) * soft_mask).sum() / count_per_rank(valid)


@MODELS.register_module()
class EmbeddingDistillLoss(nn.Module):
    """L1 between the mean pair query and the teacher's embedding of the whole image (Eq. 12).

    A linear layer takes the queries to the teacher's `embed_channels`.
    """

    def __init__(self, channels: int, embed_channels: int = 512, loss_weight: float = 20) -> None:
        super().__init__()
        self.project = nn.Linear(channels, embed_channels)
        self.loss_weight = loss_weight

    def forward(self, queries: Tensor, mask: Tensor, embeddings: Tensor) -> Tensor:
        """`queries` is [B, P, C], `mask` [B, P] and `embeddings` [B, D]."""
        mean = (queries * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True).clamp(min=1)
        distances = (self.project(mean).float() - embeddings).abs().mean(dim=-1)
        has_pairs = mask.any(dim=1)
        return self.loss_weight * (distances * has_pairs).sum() / count_per_rank(has_pairs)
