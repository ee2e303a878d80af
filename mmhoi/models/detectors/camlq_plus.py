"""Our best model: CaM-LQ, free to depart from the paper, and open to new verbs at test time."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from mmhoi.data import Vocabulary
from mmhoi.models.detectors.base import Samples
from mmhoi.models.detectors.camlq import CaMLQ, Config
from mmhoi.models.heads.assignment import Labels
from mmhoi.models.heads.classifiers import matching_verbs
from mmhoi.models.heads.crop_scorer import CropScorer
from mmhoi.models.heads.interactiveness import Interactiveness
from mmhoi.models.losses.functional import with_prior
from mmhoi.registry import MODELS
from mmhoi.structures import Detections, Pairs


@MODELS.register_module()
class CaMLQPlus(CaMLQ):
    """Mixes two opinions of each verb: the head's, and P(the pair interacts) x CaCLIP's.

    Args:
        caclip: The teacher's `model` settings. Its adapters are part of this checkpoint.
        clip_share: The second opinion's weight in their geometric mean, for verbs that had
            annotations and for new ones.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        caclip: Config,
        crop_scorer: Config,
        head: Config,
        clip_share: tuple[float, float] = (0.3, 0.9),
        **camlq: Any,
    ) -> None:
        scorer = CropScorer(vocabulary, caclip, **crop_scorer)
        classifier = {**head["classifier"], "embed": scorer.caclip.embed_phrases}
        super().__init__(vocabulary, head={**head, "classifier": classifier}, **camlq)
        self.crop_scorer = scorer
        self.interactiveness = Interactiveness()
        self.clip_share = clip_share
        self.trained_vocabulary = vocabulary
        self.set_vocabulary(vocabulary)

    def set_vocabulary(self, vocabulary: Vocabulary) -> None:
        super().set_vocabulary(vocabulary)
        self.crop_scorer.set_vocabulary(vocabulary)
        trained = self.trained_vocabulary
        rows = np.array(matching_verbs(vocabulary, trained))
        known = (rows >= 0) & ~trained.unseen_verbs[rows]
        self.set_table("verb_is_known", known)
        self.set_table("takes_empty_role", known)
        self.set_table("class_is_unseen", vocabulary.unseen)

    @property
    def frozen_identity(self) -> dict[str, Any]:
        return {**super().frozen_identity, "clip": self.crop_scorer.caclip.clip.identity}

    def pair_losses(
        self, instances: Detections, pairs: Pairs, queries: Tensor, labels: Labels
    ) -> dict[str, Tensor]:
        # A class without annotations is unknown here, not false.
        unseen = self.class_is_unseen[self.classes_of_label[pairs.labels]]
        valid = labels.valid & ~torch.where(pairs.empty[..., None], ~self.verb_is_known, unseen)
        labels = labels._replace(valid=valid, soft_mask=labels.soft_mask & valid)
        losses = super().pair_losses(instances, pairs, queries, labels)
        logits = with_prior(self.interactiveness(instances, pairs), pairs.prior)
        labelled = valid.any(dim=-1) & ~pairs.empty
        losses["loss_interact"] = self.loss_hard(logits[None], labels.hard.any(dim=-1), labelled)
        return losses

    def verb_probabilities(
        self, instances: Detections, pairs: Pairs, queries: Tensor, samples: Samples
    ) -> Tensor:
        from_head = super().verb_probabilities(instances, pairs, queries, samples)
        interacts = self.interactiveness(instances, pairs).float().sigmoid()
        classes = self.classes_of_label[pairs.labels]
        verbs = self.crop_scorer(pairs, pairs.prior * interacts, classes, samples)
        share = torch.where(self.verb_is_known, *self.clip_share) * ~pairs.empty[..., None]
        return from_head ** (1 - share) * (interacts[..., None] * verbs) ** share
