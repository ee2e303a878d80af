"""Hooks that make a long run safe and repeatable."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.dist import is_main_process
from mmengine.hooks import Hook
from mmengine.model import is_model_wrapper
from mmengine.runner import Runner

from mmhoi.errors import InputError
from mmhoi.registry import HOOKS

LAST, FINAL = "last.pth", "model.pth"


@HOOKS.register_module()
class SafeCheckpointHook(Hook):
    """Replaces `last.pth` after each epoch, only once the new one is whole, and ends with
    `model.pth`, the weights alone. A loss that is not finite stops the run before either.

    Args:
        keep_interval: Also keep the weights of every such epoch, as `epoch_N.pth`.
    """

    priority = "VERY_LOW"  # after the schedulers have stepped

    def __init__(self, keep_interval: int = 0) -> None:
        self.keep_interval = keep_interval

    def before_train(self, runner: Runner) -> None:
        """A fresh run in a used folder moves the old weights aside, and overwrites nothing."""
        if runner.iter > 0 or not is_main_process():
            return
        work_dir = Path(runner.work_dir)
        aside = work_dir / f"before_{runner.timestamp}"
        for path in [work_dir / LAST, work_dir / FINAL, *work_dir.glob("epoch_*.pth")]:
            if path.exists():
                aside.mkdir(exist_ok=True)
                path.rename(aside / path.name)
                runner.logger.warning(f"Not resuming: moved {path.name} to {aside}")

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        if not torch.isfinite(outputs["loss"]):
            raise _diverged(runner, "the loss is")

    def after_train_epoch(self, runner: Runner) -> None:
        if not all(weights.isfinite().all() for weights in runner.model.parameters()):
            raise _diverged(runner, "the weights are")
        epoch = runner.epoch + 1
        runner.save_checkpoint(runner.work_dir, LAST, meta=dict(epoch=epoch))
        if self.keep_interval and epoch % self.keep_interval == 0:
            name = f"epoch_{epoch}.pth"
            runner.save_checkpoint(runner.work_dir, name, False, meta=dict(epoch=epoch))

    def after_train(self, runner: Runner) -> None:
        runner.save_checkpoint(runner.work_dir, FINAL, save_optimizer=False)


@HOOKS.register_module()
class IterSeedHook(Hook):
    """Makes dropout a function of the iteration, so that a resumed run repeats an unbroken one."""

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        seeds = np.random.SeedSequence([runner.seed, runner.iter, runner.rank])
        torch.manual_seed(seeds.generate_state(1).item())


def unwrapped_model(runner: Runner) -> Any:
    return runner.model.module if is_model_wrapper(runner.model) else runner.model


def _diverged(runner: Runner, subject: str) -> InputError:
    return InputError(
        f"{subject} not finite in epoch {runner.epoch + 1}, iteration {runner.iter + 1}; no "
        "checkpoint was written since. Try a lower learning rate, or run without --amp"
    )
