"""The visualiser that the Runner, the inferencer and `mmhoi check` share."""

from pathlib import Path
from typing import Any

import numpy as np
from mmengine.visualization import Visualizer

from mmhoi.data import Interactions, Vocabulary
from mmhoi.registry import VISUALIZERS
from mmhoi.structures import HOIDataSample
from mmhoi.structures.data_sample import image_table
from mmhoi.visualization.canvas import Canvas
from mmhoi.visualization.captions import CaptionedPair, captioned_pairs, predicted_pairs
from mmhoi.visualization.files import save_picture


@VISUALIZERS.register_module()
class HOIVisualizer(Visualizer):
    """Links each person to their objects and says what they do. Images are RGB.

    Args:
        max_pairs: Only the best are drawn, and a note counts the rest.
        max_captions: For a whole picture. Every drawn pair has at least one.
        max_verbs: For one predicted pair.
        runner_up: A pair's further verbs are drawn if they reach this share of its best score.
    """

    def __init__(
        self,
        name: str = "visualizer",
        max_pairs: int = 12,
        max_captions: int = 16,
        max_verbs: int = 3,
        runner_up: float = 0.9,
        **kwargs: Any,
    ) -> None:
        super().__init__(name, **kwargs)
        self.max_pairs = max_pairs
        self.max_captions = max_captions
        self.max_verbs = max_verbs
        self.runner_up = runner_up

    def draw_interactions(
        self,
        image: np.ndarray,
        table: Interactions,
        vocabulary: Vocabulary | None = None,
        title: str = "",
    ) -> np.ndarray:
        """`table` holds one image. The vocabulary gives the wording and what is unseen."""
        return self.draw_pairs(image, captioned_pairs(table, vocabulary), title)

    def draw_pairs(
        self, image: np.ndarray, pairs: list[CaptionedPair], title: str = ""
    ) -> np.ndarray:
        return self._draw(Canvas(image), pairs, title)

    def draw_attention(
        self, image: np.ndarray, sample: HOIDataSample, pair: CaptionedPair
    ) -> np.ndarray:
        """Where the decoder looked for one of `predicted_pairs`: the paper's Figure 5."""
        canvas = Canvas(image)
        canvas.shade(sample.attention[sample.pred_interactions.pairs[pair.row]].numpy())
        return self._draw(canvas, [pair], "attention")

    def draw_datasample(
        self,
        image: np.ndarray,
        sample: HOIDataSample,
        vocabulary: Vocabulary,
        draw_gt: bool = True,
        draw_pred: bool = True,
        pred_score_thr: float = 0,
    ) -> np.ndarray:
        """Side by side, those that it has: ground truth, prediction, the best pair's attention."""
        panels = []
        if draw_gt and "targets" in sample:
            truth = _ground_truth(sample, vocabulary)
            panels.append(self.draw_interactions(image, truth, vocabulary, "ground truth"))
        if draw_pred and "pred_interactions" in sample:
            pairs = predicted_pairs(sample, vocabulary, pred_score_thr)
            panels.append(self.draw_pairs(image, pairs, "prediction" if panels else ""))
            if "attention" in sample and pairs:
                panels.append(self.draw_attention(image, sample, pairs[0]))
            elif "attention" in sample:  # a video's frames must all have one size
                panels.append(self.draw_pairs(image // 3, [], "attention: no pair"))
        return np.hstack(panels) if panels else self.draw_pairs(image, [])

    def add_datasample(
        self,
        name: str,
        image: np.ndarray,
        data_sample: HOIDataSample,
        draw_gt: bool = True,
        draw_pred: bool = True,
        show: bool = False,
        wait_time: float = 0,
        step: int = 0,
        pred_score_thr: float = 0,
        out_file: str | Path | None = None,
    ) -> None:
        """Draw to `out_file`, or else to the backends. Needs `dataset_meta["vocabulary"]`."""
        if self.dataset_meta is None:  # as on every rank but the first
            return
        vocabulary = self.dataset_meta["vocabulary"]
        picture = self.draw_datasample(
            image, data_sample, vocabulary, draw_gt, draw_pred, pred_score_thr
        )
        if show:
            self.show(picture, name, wait_time)
        if out_file:
            save_picture(out_file, picture)
        else:
            self.add_image(name, picture, step)

    def _draw(self, canvas: Canvas, pairs: list[CaptionedPair], title: str) -> np.ndarray:
        shown = pairs[: self.max_pairs]
        each = min(self.max_verbs, max(1, self.max_captions // max(1, len(shown))))
        shown = [pair.with_best_captions(each, self.runner_up) for pair in shown]
        notes = []
        if len(shown) < len(pairs):
            notes.append(f"{len(shown)} of {len(pairs)} pairs")
        if any(caption.unseen for pair in shown for caption in pair.captions):
            notes.append("★ unseen in training")
        canvas.draw_pairs(shown, title, " · ".join(notes))
        return np.array(canvas.image)


def _ground_truth(sample: HOIDataSample, vocabulary: Vocabulary) -> Interactions:
    humans, partners, objects, verbs = (column.cpu() for column in sample.targets[:4])
    table = image_table(
        sample.file_name,
        sample.photo,
        vocabulary,
        human_boxes=sample.boxes_in_photo(humans).numpy(),
        object_boxes=sample.boxes_in_photo(partners).numpy(),
        verbs=verbs.numpy(),
        objects=objects.numpy(),
    )
    return table.select_rows(table.verbs >= 0)  # the other pairs are the teacher's
