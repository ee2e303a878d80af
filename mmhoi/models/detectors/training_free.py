"""HOI detection with no HOI training."""

from typing import Any

from torch import Tensor

from mmhoi.data import Vocabulary
from mmhoi.models.detectors.base import Samples, TwoStageHOIDetector
from mmhoi.models.heads.crop_scorer import CropScorer
from mmhoi.models.proposals.selection import plausibility
from mmhoi.registry import MODELS
from mmhoi.structures import Detections, Pairs


@MODELS.register_module()
class TrainingFreeHOI(TwoStageHOIDetector):
    """Detector scores and geometry say whether a pair interacts, and CLIP says how."""

    score_thr = 0.47

    def __init__(
        self,
        vocabulary: Vocabulary,
        proposals: dict[str, Any],
        selector: dict[str, Any],
        caclip: dict[str, Any],
        crop_scorer: dict[str, Any],
    ) -> None:
        super().__init__(vocabulary, proposals, selector)
        self.crop_scorer = CropScorer(vocabulary, caclip, **crop_scorer)

    def set_vocabulary(self, vocabulary: Vocabulary) -> None:
        super().set_vocabulary(vocabulary)
        self.crop_scorer.set_vocabulary(vocabulary)

    def score_pairs(
        self, instances: Detections, pairs: Pairs, samples: Samples
    ) -> tuple[Tensor, None]:
        odds = plausibility(pairs).clamp(min=0)
        verbs = self.crop_scorer(pairs, odds, self.classes_of_label[pairs.labels], samples)
        return odds[..., None] * verbs, None
