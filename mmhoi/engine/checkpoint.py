"""Checkpoints: tensors and JSON data, and nothing that runs.

`meta` holds `format_version`, `kind` ("model" or "teacher"), `config`, `vocabulary` (with its
split), `frozen` (the identity of the frozen weights, which are not repeated) and `labelled`
(the classes whose annotations it learned from).
"""

import copy
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from mmhoi.data import Vocabulary
from mmhoi.data.files import atomic_write
from mmhoi.errors import InputError
from mmhoi.models import TwoStageHOIDetector, weights
from mmhoi.registry import MODELS

FORMAT_VERSION = 1
Checkpoint = dict[str, Any]


def write_checkpoint(path: str | Path, checkpoint: Checkpoint) -> None:
    content = io.BytesIO()  # torch's own writer would not say that the disk is full
    torch.save(checkpoint, content)
    with atomic_write(path) as partial:
        partial.write_bytes(content.getbuffer())


def read_checkpoint(path: str | Path, kind: str = "model") -> Checkpoint:
    checkpoint = copy.deepcopy(weights.read_checkpoint(path))  # off the file, which may be replaced
    meta = checkpoint.get("meta")
    if not isinstance(meta, dict) or "format_version" not in meta:
        raise InputError(f"{path} is not an mmhoi checkpoint")
    if meta["format_version"] != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {meta['format_version']}, and this mmhoi reads "
            f"{FORMAT_VERSION}: upgrade mmhoi"
        )
    if meta["kind"] != kind:
        raise InputError(f"{path} holds a {meta['kind']}, and a {kind} is needed here")
    return checkpoint


def load_weights(model: TwoStageHOIDetector, checkpoint: Checkpoint, path: str | Path) -> None:
    for name, identity in model.frozen_identity.items():
        if checkpoint["meta"]["frozen"].get(name) != identity:
            trained = checkpoint["meta"]["config"]["model"]["proposals"]["weights"]
            hint = f" (model.proposals.weights={trained})" if name == "detector" else ""
            raise InputError(
                f"{path} was trained on another frozen {name}{hint} than the one given here, "
                "and would read its features wrongly"
            )
    weights.load_strictly(model, checkpoint["state_dict"], str(path))


def load_model(
    path: str | Path, detector_weights: str | None = None
) -> tuple[TwoStageHOIDetector, dict[str, Any]]:
    """The model that a checkpoint describes, in eval mode, and its whole config.

    Args:
        detector_weights: Where the frozen detector's file lies now, if it has moved.
    """
    checkpoint = read_checkpoint(path)
    config = checkpoint["meta"]["config"]
    if detector_weights:
        config["model"]["proposals"]["weights"] = detector_weights
    for name in _types(config["model"]):
        # MMEngine would import any dotted name.
        if not isinstance(name, str) or name not in MODELS.module_dict:
            raise InputError(f"{path} names the component {name!r}, which is not one of mmhoi's")
    vocabulary = Vocabulary.from_dict(checkpoint["meta"]["vocabulary"])
    model = MODELS.build(config["model"], default_args=dict(vocabulary=vocabulary))
    load_weights(model, checkpoint, path)
    return model.eval(), config


def _types(config: Any) -> Iterator[Any]:
    """Every name that building it would look up. `FrozenDetector` checks its own `detector`."""
    if isinstance(config, dict):
        for key, value in config.items():
            if key == "type" or (key == "_scope_" and value != "mmhoi"):
                yield value
            elif key != "detector" or config.get("type") != "FrozenDetector":
                yield from _types(value)
    elif isinstance(config, list | tuple):
        for value in config:
            yield from _types(value)
