"""The on-disk store of frozen results.

An entry is one file, named by a digest of all that it depends on and renamed into place when
whole. So it cannot be stale, and needs no lock between ranks or runs, even on a network disk.
"""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from mmhoi.data.files import atomic_write

LAYOUT_VERSION = 1  # raise it when the code behind any entry computes something else


def cache_root() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("MMHOI_CACHE") or home / "mmhoi")


def as_json(value: Any) -> Any:
    """Plain lists and dicts, which compare equal after a round trip through a file."""
    return json.loads(json.dumps(value, default=str))


def digest(*parts: Any) -> str:
    """A name for some arrays and JSON values."""
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hasher.update(f"{part.dtype}{part.shape}".encode())
            hasher.update(np.ascontiguousarray(part).view(np.uint8).reshape(-1).data)
        else:
            hasher.update(json.dumps(part, sort_keys=True).encode() + b"\n")
    return hasher.hexdigest()[:32]


class Store:
    """Named arrays under string keys, for one `kind` of result made in one way (`recipe`)."""

    def __init__(self, kind: str, *recipe: Any) -> None:
        self.folder = cache_root() / kind / digest(LAYOUT_VERSION, *recipe)

    def path(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key}.safetensors"

    def get(self, key: str) -> dict[str, np.ndarray] | None:
        try:
            return safetensors.numpy.load_file(self.path(key))
        except (FileNotFoundError, SafetensorError):  # a power cut can leave a short file
            return None

    def __contains__(self, key: str) -> bool:
        try:
            with safetensors.safe_open(self.path(key), "numpy"):
                return True
        except (FileNotFoundError, SafetensorError):
            return False

    def put(self, key: str, arrays: dict[str, np.ndarray]) -> None:
        contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        with atomic_write(self.path(key), durable=False) as partial:
            partial.write_bytes(safetensors.numpy.save(contiguous))
