"""Region-text matching (the paper's RTM): how often a crop's best prompt is a true one."""

from typing import Any

import numpy as np

from mmhoi.data import Vocabulary


def region_text_accuracy(
    logits: np.ndarray, labels: np.ndarray, vocabulary: Vocabulary
) -> dict[str, float]:
    """Top-1 accuracy in percent, from K crops' [K, C] logits and multi-hot labels.

    "class" chooses among all classes and "verb" among those of the annotated object. A crop is
    seen or unseen when all its labels are.
    """
    same_object = vocabulary.class_objects[:, None] == vocabulary.class_objects
    of_its_objects = labels.astype(np.float32) @ same_object.astype(np.float32) > 0
    choices = {"class": logits, "verb": np.where(of_its_objects, logits, -np.inf)}
    groups: dict[str, Any] = {"full": np.ones(len(labels), bool)}
    if vocabulary.unseen.any():
        groups["seen"] = ~labels[:, vocabulary.unseen].any(axis=1)
        groups["unseen"] = ~labels[:, ~vocabulary.unseen].any(axis=1)
    accuracy = {}
    for task, scores in choices.items():
        correct = labels[np.arange(len(labels)), scores.argmax(axis=1)]
        for group, members in groups.items():
            if members.any():
                accuracy[f"{task}/{group}"] = 100 * float(correct[members].mean())
    return accuracy
