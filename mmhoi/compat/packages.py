"""Neighbours that break OpenMMLab's imports: the desktop OpenCV, and transformers 5."""

import importlib.metadata
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from mmhoi.errors import InputError


def require_opencv() -> None:
    """MMEngine and mmcv install the desktop OpenCV, whose libraries servers often lack."""
    try:
        importlib.import_module("cv2")
    except ImportError as error:
        raise InputError(
            f"OpenCV does not load ({error}). Without a display, run: pip uninstall -y "
            "opencv-python && pip install --force-reinstall --no-deps opencv-python-headless"
        ) from error


def major_version(package: str) -> int:
    try:
        return int(importlib.metadata.version(package).partition(".")[0])
    except importlib.metadata.PackageNotFoundError:
        return 0


def disable_multimodal(module: Any) -> None:
    """mmpretrain's multimodal models subclass names that transformers 5 removed."""
    module.WITH_MULTIMODAL = False


@contextmanager
def without_transformers(_: ModuleType) -> Iterator[None]:
    """Spare seconds of start-up: the optional uses of transformers here predate version 5."""
    if "transformers" in sys.modules:
        yield
        return
    sys.modules["transformers"] = None  # type: ignore[assignment]  # Makes its import fail.
    try:
        yield
    finally:
        del sys.modules["transformers"]
