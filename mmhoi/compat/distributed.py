"""Process groups on machines without a GPU."""

from typing import Any
from unittest import mock

import torch
from mmengine.device import get_device
from mmengine.dist import init_dist, is_distributed


def init_distributed(launcher: str, **dist_cfg: Any) -> None:
    """Join the process group: as MMEngine does on a GPU, and over gloo without one."""
    if is_distributed():
        return
    if get_device() not in ("cpu", "mps"):
        init_dist(launcher, **dist_cfg)
        return
    # MMEngine reads each launcher's variables well, but always selects a GPU as it does so.
    with mock.patch.object(torch.cuda, "set_device"):
        init_dist(launcher, **{**dist_cfg, "backend": "gloo"})
