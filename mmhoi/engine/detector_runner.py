"""Fine-tuning the object detector on an HOI dataset's boxes, with mmdet's own losses."""

import copy
import re
from collections.abc import Sequence
from typing import Any

import torch
from mmengine.config import Config
from mmengine.device import get_device
from torch import nn

from mmhoi.data import Vocabulary
from mmhoi.datasets.boxes import box_classes
from mmhoi.engine.checkpoint import FORMAT_VERSION, Checkpoint
from mmhoi.engine.leaks import refuse_held_out_boxes
from mmhoi.engine.preparation import build_loader, config_vocabulary
from mmhoi.engine.runner import HOIRunner, start_run
from mmhoi.errors import InputError
from mmhoi.models import FrozenDetector
from mmhoi.models.proposals.detector_weights import DetectorWeights
from mmhoi.models.proposals.network import PIXEL_MEAN, PIXEL_STD
from mmhoi.models.weights import load_strictly
from mmhoi.registry import MODELS, RUNNERS

CLASS_ROWS = re.compile(r"\.(fc_cls|cls_branches|label_embedding)\.")


@RUNNERS.register_module()
class DetectorRunner(HOIRunner):
    """Trains the detector that `model.proposals` describes, or tests the one in `load_from`.

    The config's `fine_tuning` adds what only training needs to that detector's mmdet config.
    The resulting `model.pth` is a value for `model.proposals.weights`.
    """

    start: FrozenDetector
    vocabulary: Vocabulary

    @classmethod
    def from_cfg(cls, cfg: Config) -> "DetectorRunner":
        cfg = copy.deepcopy(cfg)
        resumed = start_run(cfg, "detector")
        if cfg.load_from:
            cfg.model.proposals.weights = cfg.load_from

        start = MODELS.build(cfg.model.proposals)
        vocabulary = config_vocabulary(cfg)
        if not cfg.allow_detector_leak:
            refuse_held_out_boxes(start, vocabulary)
        classes = box_classes(vocabulary)
        model = _trainable(start.weights, classes, cfg.fine_tuning).to(get_device())
        runner = cls.assemble(cfg, {"model": model})
        runner.start, runner.vocabulary, runner.resumed = start, vocabulary, resumed
        return runner

    def train(self) -> nn.Module:
        self._train_dataloader = build_loader(self.cfg, "train_dataloader", self.vocabulary)
        dataset = self._train_dataloader.dataset
        self.meta = {
            "format_version": FORMAT_VERSION,
            "kind": "detector",
            "split": self.vocabulary.split,
            "dataset_meta": {
                "classes": list(dataset.classes),
                "trained_on": self.cfg.dataset,
                "from_coco": self.start.weights.from_coco,
                "finetuned_objects": sorted({*self.start.finetuned_objects, *dataset.annotated}),
            },
        }
        if self.resumed:
            _refuse_other_run(self.resumed, self.meta, self.cfg.load_from)
        self.logger.info(f"Starting from: {self.start.provenance}")
        return super().train()

    def test(self) -> dict[str, Any]:
        # Softmax scores change when rows are dropped, so a subset of the classes will not do.
        if self.cfg.load_from and set(self.start.classes) != set(box_classes(self.vocabulary)):
            raise InputError(f"{self.cfg.load_from} detects other classes than this config's")
        self._test_dataloader = build_loader(self.cfg, "test_dataloader", self.vocabulary)
        self.logger.info(f"Detector: {self.start.provenance}")
        return super().test()


def _trainable(start: DetectorWeights, classes: Sequence[str], additions: dict) -> nn.Module:
    """The mmdet model for `classes`. Each keeps its row by name; a new one starts as their mean."""
    architecture = start.architecture
    if architecture.type == "HDeformableDETR":
        raise InputError("H-Deformable-DETR can be loaded but not trained here; fine-tune DINO")
    known = dict(zip(start.classes, start.class_rows, strict=True))
    state = start.build().state_dict()
    for key in filter(CLASS_ROWS.search, list(state)):
        old = state[key]
        average = old[list(start.class_rows)].mean(0)
        rows = [old[known[name]] if name in known else average for name in classes]
        state[key] = torch.stack([*rows, old[-1]] if architecture.softmax else rows)
    preprocessor = dict(type="DetDataPreprocessor", mean=PIXEL_MEAN, std=PIXEL_STD)
    model = architecture.build(len(classes), {"data_preprocessor": preprocessor, **additions})
    load_strictly(model, state, "the config's `fine_tuning`")
    return model


def _refuse_other_run(checkpoint: Checkpoint, meta: dict[str, Any], path: str) -> None:
    if any(checkpoint["meta"][key] != meta[key] for key in ("split", "dataset_meta")):
        raise InputError(f"cannot resume {path}: it has another dataset, vocabulary or split")
