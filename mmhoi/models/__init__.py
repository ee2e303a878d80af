from mmhoi.models.backbones.caclip import CaCLIP
from mmhoi.models.detectors.base import TwoStageHOIDetector
from mmhoi.models.detectors.camlq import CaMLQ
from mmhoi.models.detectors.camlq_plus import CaMLQPlus
from mmhoi.models.detectors.training_free import TrainingFreeHOI
from mmhoi.models.encoders.pair_query_encoder import PairQueryEncoder
from mmhoi.models.encoders.window_memory import WindowAttentionMemory
from mmhoi.models.heads.classifiers import LinearClassifier, TextClassifier
from mmhoi.models.heads.locality_aware_head import LocalityAwareHOIHead
from mmhoi.models.losses.distillation import EmbeddingDistillLoss, LogitDistillLoss
from mmhoi.models.losses.focal import PairFocalLoss
from mmhoi.models.proposals.frozen_detector import FrozenDetector
from mmhoi.models.proposals.given_boxes import GivenBoxes
from mmhoi.models.proposals.selection import PairSelector

__all__ = [
    "CaCLIP",
    "CaMLQ",
    "CaMLQPlus",
    "EmbeddingDistillLoss",
    "FrozenDetector",
    "GivenBoxes",
    "LinearClassifier",
    "LocalityAwareHOIHead",
    "LogitDistillLoss",
    "PairFocalLoss",
    "PairQueryEncoder",
    "PairSelector",
    "TextClassifier",
    "TrainingFreeHOI",
    "TwoStageHOIDetector",
    "WindowAttentionMemory",
]
