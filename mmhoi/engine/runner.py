"""MMEngine's Runner, with the teacher and caches prepared first, and safe checkpoints."""

import copy
import inspect
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.dist import get_rank, master_only, sync_random_seed
from mmengine.logging import MMLogger
from mmengine.model import MMDistributedDataParallel
from mmengine.registry import init_default_scope
from mmengine.runner import Runner
from torch import nn

from mmhoi.compat.distributed import init_distributed
from mmhoi.engine.checkpoint import Checkpoint, read_checkpoint, write_checkpoint
from mmhoi.engine.hooks import FINAL, LAST, unwrapped_model
from mmhoi.engine.preparation import Parts, prepare_testing, prepare_training
from mmhoi.errors import InputError
from mmhoi.registry import RUNNERS

ONLY_TO_TRAIN = ("train_", "val_", "optim_wrapper", "param_scheduler")


def start_process(cfg: Config) -> None:
    """What the Runner would do first, but which the work before it needs too."""
    if cfg.get("launcher", "none") != "none":
        init_distributed(cfg.launcher, **cfg.env_cfg.dist_cfg)
    init_default_scope("mmhoi")
    if not MMLogger.check_instance_created("mmhoi"):
        MMLogger.get_instance("mmhoi", log_level="ERROR" if get_rank() else cfg.log_level)


def start_run(cfg: Config, kind: str) -> Checkpoint | None:
    """Settle the config's `load_from`, `resume` and seed. Returns the checkpoint to resume."""
    start_process(cfg)
    if cfg.resume and not cfg.load_from:
        cfg.load_from = _last_checkpoint(Path(cfg.work_dir))
        cfg.resume = cfg.load_from is not None
    if not cfg.resume:
        if cfg.randomness.seed is None:
            cfg.randomness.seed = sync_random_seed()
        return None
    checkpoint = read_checkpoint(cfg.load_from, kind)
    if "optimizer" not in checkpoint:
        raise InputError(f"{cfg.load_from} holds only weights; resume from {LAST}")
    cfg.randomness.seed = checkpoint["meta"]["seed"]
    return checkpoint


@RUNNERS.register_module()
class HOIRunner(Runner):
    """Trains, or only tests if the config's `train_cfg` is None. Build it with `from_cfg`."""

    meta: dict[str, Any]
    resumed: Checkpoint | None = None

    @classmethod
    def from_cfg(cls, cfg: Config) -> "HOIRunner":
        cfg = copy.deepcopy(cfg)
        resumed = start_run(cfg, "model")
        checkpoint = resumed or (read_checkpoint(cfg.load_from) if cfg.load_from else None)
        if cfg.train_cfg is None:
            return cls.assemble(cfg, prepare_testing(cfg, checkpoint), without=ONLY_TO_TRAIN)
        parts, meta = prepare_training(cfg, checkpoint)
        runner = cls.assemble(cfg, parts, without=("test_",))
        runner.meta, runner.resumed = meta, resumed
        return runner

    @classmethod
    def assemble(cls, cfg: Config, parts: Parts, without: tuple[str, ...] = ()) -> Any:
        """From the built `parts`, and the config's other keys but those that start so."""
        names = inspect.signature(Runner).parameters.keys() - {"load_from", "resume"}
        names = {name for name in names if name in cfg and not name.startswith(without)}
        settings = {name: copy.deepcopy(cfg[name]) for name in names}
        # Runners of one name that start in the same second would share a log and a visualiser.
        settings.setdefault("experiment_name", f"{Path(cfg.work_dir).name}_{uuid.uuid4().hex[:6]}")
        return cls(**settings | parts, cfg=cfg)

    def train(self) -> nn.Module:
        with _repeatable() if get_device() == "cpu" else nullcontext():
            return super().train()

    def wrap_model(self, model_wrapper_cfg: dict | None, model: nn.Module) -> nn.Module:
        if not self.distributed or self._train_loop is None:
            return model  # testing exchanges only results
        on_gpu = next(model.parameters()).is_cuda
        devices = [torch.cuda.current_device()] if on_gpu else None
        return MMDistributedDataParallel(model, device_ids=devices, broadcast_buffers=False)

    def _init_model_weights(self) -> None:
        """The weights were initialised, and loaded, before the long work began."""

    def load_or_resume(self) -> None:
        checkpoint, self.resumed = self.resumed, None
        if checkpoint is None:
            return
        self.train_loop._epoch = checkpoint["meta"]["epoch"]
        self.train_loop._iter = self.epoch * len(self.train_dataloader)
        self.optim_wrapper.load_state_dict(checkpoint["optimizer"])
        states = checkpoint["param_schedulers"]
        for scheduler, state in zip(self.param_schedulers or [], states, strict=True):
            scheduler.load_state_dict(state)
        self.logger.info(f"Resumed after epoch {self.epoch}")

    @master_only
    def save_checkpoint(
        self,
        out_dir: str,
        filename: str,
        save_optimizer: bool = True,
        meta: dict[str, Any] | None = None,
        **unused: Any,
    ) -> None:
        checkpoint = {
            "meta": {**self.meta, "epoch": self.epoch, "seed": self.seed, **(meta or {})},
            "state_dict": unwrapped_model(self).state_dict(),
        }
        if save_optimizer:
            checkpoint["optimizer"] = self.optim_wrapper.state_dict()
            checkpoint["param_schedulers"] = [s.state_dict() for s in self.param_schedulers or []]
        write_checkpoint(Path(out_dir, filename), checkpoint)


@contextmanager
def _repeatable() -> Iterator[None]:
    """Threads would otherwise add up the gradient of an indexed tensor in any order."""
    if torch.are_deterministic_algorithms_enabled():
        yield
        return
    torch.use_deterministic_algorithms(True, warn_only=True)
    # Filling each new tensor with NaN, as that mode does by default, only costs time.
    mode: Any = torch.utils.deterministic
    fills, mode.fill_uninitialized_memory = mode.fill_uninitialized_memory, False
    try:
        yield
    finally:
        mode.fill_uninitialized_memory = fills
        torch.use_deterministic_algorithms(False)


def _last_checkpoint(work_dir: Path) -> str | None:
    """None starts afresh, so that a job which may be requeued can always pass --resume."""
    if (work_dir / LAST).exists():
        return str(work_dir / LAST)
    if (work_dir / FINAL).exists():
        raise InputError(f"nothing to resume: {work_dir} has a finished {FINAL} and no {LAST}")
    return None
