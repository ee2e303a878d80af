"""One image on its way through the model."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from mmengine.structures import BaseDataElement
from torch import Tensor

from mmhoi.data import Interactions, Vocabulary
from mmhoi.structures.boxes import project


class HOIDataSample(BaseDataElement):
    """An image's annotations and predictions.

    Meta information:
        file_name: Its name in interaction files.
        homography_matrix: [3, 3] from the photo's pixels to the network input's.
        sample_idx: Its place in the dataset.
        is_padding: It repeats an image only so that every rank has a batch.

    Data:
        photo: The `Photo`, before any transform.
        targets: `Targets`, in pixels of the network's input.
        image_embedding: [D] the teacher's, of the whole photo, for embedding distillation.
        pred_interactions: `InstanceData`, best first, in pixels of the photo: `human_boxes`,
            `object_boxes` (NaN for an empty role), `verbs`, `objects` (ids in the vocabulary;
            -1 for an empty role), `scores`, and `pairs` (which pair each came from).
        attention: [P, H, W] where the decoder looked for each pair, if asked for.
    """

    def boxes_in_photo(self, boxes: Tensor) -> Tensor:
        """Take [..., 4] boxes from the network input's pixels back to the photo's."""
        inverse = torch.from_numpy(np.linalg.inv(self.homography_matrix))
        return project(boxes, inverse, self.photo.size)


def prediction_table(sample: Mapping[str, Any], vocabulary: Vocabulary) -> Interactions:
    """The predictions in a sample's `to_dict()`, as a table of one image to score or write."""
    found = {name: column.cpu().numpy() for name, column in sample["pred_interactions"].items()}
    return Interactions(
        file_names=np.array([sample["file_name"]]),
        sizes=np.array([sample["photo"].size]),
        stored_pixels=np.array([sample["photo"].stored_pixels]),
        offsets=np.array([0, len(found["scores"])]),
        human_boxes=found["human_boxes"],
        object_boxes=found["object_boxes"],
        verbs=found["verbs"],
        objects=found["objects"],
        verb_names=vocabulary.verbs,
        object_names=vocabulary.objects,
        scores=found["scores"],
        source="predictions",
    )
