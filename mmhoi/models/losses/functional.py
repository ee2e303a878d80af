"""What the losses share."""

import torch
from mmengine.dist import all_reduce, get_world_size
from torch import Tensor


def with_prior(logits: Tensor, prior: Tensor) -> Tensor:
    """The logit of sigmoid(logits) x prior, in float32 and finite for any finite input."""
    prior = prior.float().clamp(1e-8, 1 - 1e-6)
    return prior.log() - torch.logaddexp(torch.log1p(-prior), -logits.float())


def count_per_rank(mask: Tensor) -> Tensor:
    """The true entries on all ranks, at least 1, over the number of ranks.

    Ranks average their gradients, so sums divided by this give the gradient of one process.
    """
    count = mask.sum().float()
    all_reduce(count)
    return count.clamp(min=1) / get_world_size()
