"""Training and testing from a config."""

import copy
from typing import Any

from mmengine.config import Config

from mmhoi.engine.precision import mixed_precision
from mmhoi.errors import InputError
from mmhoi.registry import RUNNERS


def train(
    cfg: Config, amp: bool = False, auto_scale_lr: bool = False, resume: bool | str | None = None
) -> Any:
    """Leaves `model.pth` in the work dir, and returns the runner. `resume` may be a path."""
    cfg = copy.deepcopy(cfg)
    if (amp or auto_scale_lr) and not cfg.get("optim_wrapper"):
        raise InputError("--amp and --auto-scale-lr do not apply to this config")
    if amp:
        cfg.optim_wrapper.update(mixed_precision())
    if auto_scale_lr:
        cfg.auto_scale_lr.enable = True
    if resume:
        cfg.resume = True
        cfg.load_from = resume if isinstance(resume, str) else None
    if cfg.runner_type == "HOIRunner" and cfg.train_cfg is None:
        raise InputError(f"{cfg.filename} has nothing to train")
    runner = RUNNERS.build(cfg)
    runner.train()
    return runner


def test(
    cfg: Config, checkpoint: str | None, out: str | None = None, show_dir: str | None = None
) -> dict[str, Any]:
    """Returns the metrics."""
    cfg = copy.deepcopy(cfg)
    cfg.load_from, cfg.resume = checkpoint, False
    if cfg.runner_type == "HOIRunner":
        cfg.train_cfg = None
        cfg.test_evaluator.out_file = out or cfg.test_evaluator.get("out_file")
        if show_dir:
            cfg.default_hooks.visualization.out_dir = show_dir
    elif out or show_dir:
        raise InputError("--out and --show-dir apply only to HOI detectors")
    elif checkpoint is None:
        raise InputError("testing this config needs a checkpoint")
    return RUNNERS.build(cfg).test()
