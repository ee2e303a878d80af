"""From a config, a checkpoint or both to a model and its test pipeline."""

import copy
from typing import Any

from mmengine.config import Config

from mmhoi.data import Vocabulary
from mmhoi.engine.checkpoint import load_weights, read_checkpoint
from mmhoi.engine.preparation import config_vocabulary, model_of
from mmhoi.errors import InputError
from mmhoi.models import CaMLQ, TwoStageHOIDetector
from mmhoi.registry import MODELS, TRANSFORMS


def build_model(
    cfg: Config, weights: str | None, detector_weights: str | None
) -> TwoStageHOIDetector:
    """The config's model. With a checkpoint, the vocabulary is the one it was trained on."""
    if "proposals" not in cfg.get("model", {}):
        raise InputError("this config is not that of an HOI detector")
    cfg = copy.deepcopy(cfg)
    settings = cfg.model
    if detector_weights:
        settings.proposals.weights = detector_weights
    if weights is None:
        if issubclass(MODELS.get(settings.type), CaMLQ):
            raise InputError(f"{settings.type} must be trained first; give its checkpoint")
        return model_of(cfg, config_vocabulary(cfg))
    checkpoint = read_checkpoint(weights)
    trained = checkpoint["meta"]["config"]["model"]
    if settings.type != trained["type"]:
        raise InputError(f"{weights} holds a {trained['type']}, and the config a {settings.type}")
    settings.empty_roles = trained["empty_roles"]
    model = model_of(cfg, Vocabulary.from_dict(checkpoint["meta"]["vocabulary"]))
    load_weights(model, checkpoint, weights)
    return model


def stored_pipeline(config: dict[str, Any], path: str) -> list[dict[str, Any]]:
    """A checkpoint is only data, and MMEngine would import any dotted name in it."""
    pipeline = config["test_dataloader"]["dataset"]["pipeline"]
    TRANSFORMS.import_from_location()
    for step in pipeline:
        if (
            step.get("_scope_", "mmhoi") != "mmhoi"
            or str(step.get("type")) not in TRANSFORMS.module_dict
        ):
            raise InputError(
                f"{path} names the transform {step.get('type')!r}, which is not one of mmhoi's. "
                "If you trust it, give its config too"
            )
    return pipeline
