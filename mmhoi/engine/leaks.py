"""Refusing weights that have seen the labels that a split holds out."""

from collections.abc import Iterable

import numpy as np

from mmhoi.data import Interactions, Vocabulary
from mmhoi.errors import InputError
from mmhoi.models import FrozenDetector


def labelled_classes(table: Interactions, vocabulary: Vocabulary) -> list[str]:
    """What has annotations, by name and by wording, as vocabularies may share only one."""
    classes = vocabulary.class_index[table.objects, table.verbs][table.objects >= 0]
    return sorted(_descriptions(vocabulary, classes[classes >= 0], table.verbs))


def refuse_held_out_labels(labelled: Iterable[str], vocabulary: Vocabulary, subject: str) -> None:
    unseen = vocabulary.unseen, vocabulary.unseen_verbs
    held_out = _descriptions(vocabulary, *(np.flatnonzero(mask) for mask in unseen))
    seen = _descriptions(vocabulary, *(np.flatnonzero(~mask) for mask in unseen))
    if leaked := (held_out - seen).intersection(labelled):
        raise InputError(
            f"{subject} on classes that the split {vocabulary.split!r} holds out, such as "
            f"{max(sorted(leaked), key=len)!r}, so its unseen score would mean nothing"
        )


def _descriptions(vocabulary: Vocabulary, classes: np.ndarray, verbs: np.ndarray) -> set[str]:
    found = set()
    for index in np.unique(classes):
        found |= {" ".join(vocabulary.classes[index]), vocabulary.phrases[index]}
    for index in np.unique(verbs):
        found |= {vocabulary.verbs[index], vocabulary.verb_phrases[index]}
    return found


def refuse_held_out_boxes(detector: FrozenDetector, vocabulary: Vocabulary) -> None:
    """Under a split by object, the detector must not be fine-tuned on those objects."""
    by_object = np.array_equal(
        vocabulary.unseen, vocabulary.unseen_objects[vocabulary.class_objects]
    )
    held_out = {vocabulary.objects[index] for index in np.flatnonzero(vocabulary.unseen_objects)}
    if by_object and (leaked := sorted(held_out.intersection(detector.finetuned_objects))):
        raise InputError(
            f"the detector ({detector.provenance}) was fine-tuned on boxes of {leaked[0]!r}, "
            f"which the split {vocabulary.split!r} holds out. Use COCO weights, or set "
            "allow_detector_leak=True to follow the paper"
        )
