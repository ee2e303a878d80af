"""Every workaround for the frozen OpenMMLab packages on a current Python stack.

`mmhoi.registry` calls `apply()`. A mend that concerns a slow module waits for that module's
import, so a process pays only for what it uses.
"""

import argparse
import importlib.metadata
import importlib.util
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache, partial
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn
from unittest import mock

import numpy as np
import torch
from mmengine.config.utils import MODULE2PACKAGE
from mmengine.logging import HistoryBuffer
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from mmhoi.errors import InputError

# Sampled values that deformable attention may hold at once: 128 MB in float32.
SAMPLES_PER_CHUNK = 2**25


@cache
def apply() -> None:
    """Mend whatever is broken in this environment, once."""
    _require_opencv()
    _require_safe_loading()
    _allow_checkpoint_types()
    _after_import("mmengine.runner.checkpoint", _never_run_checkpoints)
    MODULE2PACKAGE.setdefault("mmhoi", "mmhoi")  # Lets `_base_` name "mmhoi::...".
    _after_import("mmengine.config.config", _format_configs_once)
    if importlib.util.find_spec("pkg_resources") is None:
        for name in ("mmengine.utils", "mmengine.config.config", "mmengine.hub.hub"):
            _after_import(name, _locate_packages_with_importlib)
    if importlib.util.find_spec("mmcv._ext") is None:
        sys.modules["mmcv._ext"] = _MissingOps("mmcv._ext")
        _after_import("mmcv.ops.multi_scale_deform_attn", _deformable_attention_in_pytorch)
        _after_import("mmdet.models.losses.focal_loss", _focal_loss_in_pytorch)
    if _major_version("transformers") >= 5:
        _after_import("mmpretrain.utils.dependency", _disable_multimodal)
        for name in ("mmengine.optim.optimizer.builder", "mmdet.models", "mmdet.datasets"):
            _around_import(name, _without_transformers)


def init_distributed(launcher: str, **dist_cfg: Any) -> None:
    """Join the process group: as MMEngine does on a GPU, and over gloo without one."""
    from mmengine.device import get_device
    from mmengine.dist import init_dist, is_distributed

    if is_distributed():
        return
    if get_device() not in ("cpu", "mps"):
        init_dist(launcher, **dist_cfg)
        return
    # MMEngine reads each launcher's variables well, but always selects a GPU as it does so.
    with mock.patch.object(torch.cuda, "set_device"):
        init_dist(launcher, **{**dist_cfg, "backend": "gloo"})


# Waiting for an import


class _ImportHook:
    """A finder that runs one module's body inside a context manager."""

    def __init__(self, name: str, context: Callable[[ModuleType], AbstractContextManager]) -> None:
        self.name = name
        self.context = context

    def find_spec(self, name: str, path: Sequence[str] | None, _: Any = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name == self.name else None
        if spec is not None:
            spec.loader.exec_module = partial(self._execute, spec.loader.exec_module)
        return spec

    def _execute(self, execute: Callable[[ModuleType], None], module: ModuleType) -> None:
        with self.context(module):
            execute(module)


def _around_import(name: str, context: Callable[[ModuleType], AbstractContextManager]) -> None:
    sys.meta_path.insert(0, _ImportHook(name, context))


def _after_import(name: str, mend: Callable[[Any], None]) -> None:
    @contextmanager
    def then_mend(module: ModuleType) -> Iterator[None]:
        yield
        mend(module)

    if name in sys.modules:
        mend(sys.modules[name])
    else:
        _around_import(name, then_mend)


# OpenCV


def _require_opencv() -> None:
    """MMEngine and mmcv install the desktop OpenCV, whose libraries servers often lack."""
    try:
        importlib.import_module("cv2")
    except ImportError as error:
        raise InputError(
            f"OpenCV does not load ({error}). Without a display, run: pip uninstall -y "
            "opencv-python && pip install --force-reinstall --no-deps opencv-python-headless"
        ) from error


# Checkpoints


def _require_safe_loading() -> None:
    """`pip install --no-deps` leaves whatever torch an existing mmcv was compiled for."""
    if torch.__version__ < "2.6":  # torch compares this as a version.
        raise InputError(
            f"torch {torch.__version__} cannot load checkpoints safely: install 2.10 or newer"
        )


def _allow_checkpoint_types() -> None:
    """Let `torch.load(weights_only=True)` read the logs and options saved beside weights."""
    allowed: list[Any] = [HistoryBuffer, argparse.Namespace, np.ndarray, np.dtype]
    allowed += {type(np.dtype(code)) for code in "?bBhHiIlLqQefdU"}
    rebuild_array, rebuild_scalar = np.empty(0).__reduce__()[0], np.float64().__reduce__()[0]
    for package in ("numpy.core", "numpy._core"):  # As NumPy 1 and NumPy 2 write them.
        allowed.append((rebuild_array, f"{package}.multiarray._reconstruct"))
        allowed.append((rebuild_scalar, f"{package}.multiarray.scalar"))
    allowed.append((_history_statistic, "builtins.getattr"))
    torch.serialization.add_safe_globals(allowed)


def _history_statistic(owner: object, name: str) -> Callable:
    """Stands for `getattr`, by which a HistoryBuffer pickles its methods.

    The real `getattr` would let a file reach any code.
    """
    if owner is not HistoryBuffer or name not in ("min", "max", "mean", "current"):
        raise InputError(f"the file asks for the attribute {name!r}, which could run code")
    return getattr(HistoryBuffer, name)


def _never_run_checkpoints(module: Any) -> None:
    """MMEngine fully unpickles what it downloads, and OneDL's fork local files too."""
    module.CheckpointLoader.register_scheme("", _load_file, force=True)
    module.load_url = _load_url


def _load_file(filename: str, map_location: Any = None) -> Any:
    path = Path(filename).expanduser()
    return _without_config(torch.load(path, map_location, weights_only=True))


def _load_url(url: str, **options: Any) -> Any:
    options["weights_only"] = True
    return _without_config(torch.hub.load_state_dict_from_url(url, **options))


def _without_config(content: Any) -> Any:
    """`Runner.resume` would execute this text, which only files from before MMEngine have."""
    if isinstance(content, dict) and isinstance(content.get("meta"), dict):
        content["meta"].pop("config", None)
    return content


# Configs


def _format_configs_once(module: Any) -> None:
    """A Runner has yapf format its config four times, and a detector's takes up to a second."""
    format_code = getattr(module, "FormatCode", None)
    if format_code is None:  # OneDL's fork imports it at each use.
        return
    formatted: dict[str, Any] = {}

    def format_once(text: str, **options: Any) -> Any:
        if text not in formatted:
            formatted.clear()
            formatted[text] = format_code(text, **options)
        return formatted[text]

    module.FormatCode = format_once


def _locate_packages_with_importlib(module: Any) -> None:
    """`_base_ = "mmdet::..."` asks pkg_resources, which setuptools no longer ships."""
    module.is_installed = lambda package: importlib.util.find_spec(package) is not None
    module.get_installed_path = _package_folder


def _package_folder(package: str) -> str:
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"{package} is not installed", name=package)
    return str(Path(spec.origin).parent)


# Compiled operators


class _MissingOps(ModuleType):
    """Stands for `mmcv._ext`, which mmdet imports whole though DETR and DINO can do without."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.__spec__ = ModuleSpec(name, loader=None)

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        if name.startswith("__"):
            raise AttributeError(name)

        def missing(*args: Any, **kwargs: Any) -> NoReturn:
            raise NotImplementedError(
                f"{name} is a compiled operator, which mmcv-lite lacks: install mmcv in its place"
            )

        return missing


def _deformable_attention_in_pytorch(module: Any) -> None:
    """mmcv picks the compiled operator on CUDA, and its fallback holds gigabytes a layer."""
    attend = partial(_attend_in_chunks, module.multi_scale_deformable_attn_pytorch)
    module.multi_scale_deformable_attn_pytorch = attend
    module.MultiScaleDeformableAttnFunction = SimpleNamespace(
        apply=lambda value, shapes, _starts, points, weights, _step: attend(
            value, shapes, points, weights
        )
    )


def _attend_in_chunks(
    attend: Callable[..., Tensor], value: Tensor, shapes: Tensor, points: Tensor, weights: Tensor
) -> Tensor:
    """Attend for a few queries at a time, and recompute the samples in the backward pass.

    Shapes: value [B, keys, heads, C], weights [B, queries, heads, levels, points].
    """
    if torch.onnx.is_in_onnx_export():  # A traced loop would fix the number of queries.
        return attend(value, shapes, points, weights)
    if torch.is_grad_enabled():
        attend = partial(checkpoint, attend, use_reentrant=False)
    sizes = shapes.tolist()
    queries = max(1, SAMPLES_PER_CHUNK // (weights[:, 0].numel() * value.shape[-1]))
    chunks = zip(points.split(queries, dim=1), weights.split(queries, dim=1), strict=True)
    return torch.cat([attend(value, sizes, *chunk) for chunk in chunks], dim=1)


def _focal_loss_in_pytorch(module: Any) -> None:
    """On CUDA, mmdet's FocalLoss, which DINO trains with, picks a compiled operator too."""

    def focal_loss(logits: Tensor, labels: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        classes = logits.shape[1]  # The label after the last class is the background.
        targets = torch.nn.functional.one_hot(labels, classes + 1)[:, :classes]
        return module.py_sigmoid_focal_loss(logits, targets, *args, **kwargs)

    module.sigmoid_focal_loss = focal_loss


# transformers 5


def _major_version(package: str) -> int:
    try:
        return int(importlib.metadata.version(package).partition(".")[0])
    except importlib.metadata.PackageNotFoundError:
        return 0


def _disable_multimodal(module: Any) -> None:
    """mmpretrain's multimodal models subclass names that transformers 5 removed."""
    module.WITH_MULTIMODAL = False


@contextmanager
def _without_transformers(_: ModuleType) -> Iterator[None]:
    """Spare seconds of start-up: the optional uses of transformers here predate version 5."""
    if "transformers" in sys.modules:
        yield
        return
    sys.modules["transformers"] = None  # type: ignore[assignment]  # Makes its import fail.
    try:
        yield
    finally:
        del sys.modules["transformers"]
