"""CLIP at test time: which verb a pair's union crop shows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmhoi.data import Vocabulary, load_vocabulary
from mmhoi.data.english import class_phrase
from mmhoi.registry import MODELS
from mmhoi.structures import HOIDataSample, Pairs
from mmhoi.structures.boxes import union_box


class CropScorer(nn.Module):
    """Compares each verb's logit with the mean of a typical match's and the best rival's.

    The rivals are fixed: HICO-DET's classes for the same object, and no interaction. So a verb's
    score does not depend on what else is asked, and a lone phrase does not win by default.

    Args:
        max_crops: Only the likeliest pairs of an image are encoded, which bounds a crowd's cost.
        min_odds: Nor are pairs below this.
        typical_match: CLIP's logit for a crop and a prompt that is true of it.
        sharpness: Scales the difference.
        unencoded: The score of every verb of the other pairs.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        caclip: dict[str, Any],
        max_crops: int = 12,
        min_odds: float = 0.1,
        typical_match: float = 28,
        sharpness: float = 0.5,
        unencoded: float = 0.1,
    ) -> None:
        super().__init__()
        self.caclip = MODELS.build(caclip, default_args=dict(vocabulary=vocabulary))
        self.caclip.requires_grad_(False)
        self.max_crops = max_crops
        self.min_odds = min_odds
        self.typical_match = typical_match
        self.sharpness = sharpness
        self.unencoded = unencoded
        for name in ("texts", "rivals", "rival_objects", "class_objects"):
            self.register_buffer(name, None, persistent=False)
        self.set_vocabulary(vocabulary)

    def set_vocabulary(self, vocabulary: Vocabulary) -> None:
        names = vocabulary.objects
        rivals = [pair for pair in load_vocabulary("hico").classes if pair[1] in names]
        rivals = list(dict.fromkeys(rivals + [("no_interaction", name) for name in names]))
        device = self.caclip.texts.device
        self.texts = self.caclip.embed_phrases(vocabulary.phrases).to(device)
        self.rivals = self.caclip.embed_phrases([class_phrase(*r) for r in rivals]).to(device)
        self.rival_objects = torch.tensor([names.index(r[1]) for r in rivals], device=device)
        self.class_objects = torch.tensor(vocabulary.class_objects, device=device)

    def forward(
        self, pairs: Pairs, odds: Tensor, classes: Tensor, samples: Sequence[HOIDataSample]
    ) -> Tensor:
        """[B, P, V] in 0..1, given each pair's [B, P] odds and its verbs' [B, P, V] classes."""
        odds = odds.masked_fill(~pairs.mask | pairs.empty | (classes < 0).all(dim=-1), -1)
        rank = odds.argsort(dim=1, descending=True, stable=True).argsort(dim=1)
        encoded = (rank < self.max_crops) & (odds >= self.min_odds)
        unions = union_box(pairs.human_boxes, pairs.object_boxes)
        boxes = [
            sample.boxes_in_photo(image[chosen]).cpu().numpy()
            for sample, image, chosen in zip(samples, unions, encoded, strict=True)
        ]
        raw = self.caclip.clip.embed_crops([sample.photo for sample in samples], boxes)
        crops = torch.from_numpy(np.concatenate(raw)).to(odds.device)

        classes = classes[encoded]
        objects = self.class_objects[classes.max(dim=1).values]
        rivals = self.caclip.logits(crops, self.rivals)
        best_rival = rivals.masked_fill(self.rival_objects != objects[:, None], -1e4).amax(dim=1)
        logits = self.caclip.logits(crops, self.texts).gather(1, classes.clamp(min=0))
        scores = odds.new_full((*odds.shape, classes.shape[-1]), self.unencoded)
        margins = logits - (best_rival[:, None] + self.typical_match) / 2
        scores[encoded] = F.sigmoid(self.sharpness * margins).float()
        return scores
