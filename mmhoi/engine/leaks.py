"""Refusing weights that have seen the labels that a split holds out."""

from collections.abc import Iterable

import numpy as np

from mmhoi.data import Interactions, Vocabulary
from mmhoi.errors import InputError
from mmhoi.models import FrozenDetector


def labelled_phrases(table: Interactions, vocabulary: Vocabulary) -> list[str]:
    """The wording of each class and verb that has annotations: it holds across vocabularies."""
    classes = vocabulary.class_index[table.objects, table.verbs][table.objects >= 0]
    phrases = {vocabulary.phrases[index] for index in np.unique(classes[classes >= 0])}
    return sorted(phrases | {vocabulary.verb_phrases[verb] for verb in np.unique(table.verbs)})


def refuse_held_out_labels(labelled: Iterable[str], vocabulary: Vocabulary, subject: str) -> None:
    held_out = {vocabulary.phrases[index] for index in np.flatnonzero(vocabulary.unseen)}
    seen = {vocabulary.phrases[index] for index in np.flatnonzero(~vocabulary.unseen)}
    if leaked := sorted((held_out - seen).intersection(labelled)):
        raise InputError(
            f"{subject} on {len(leaked)} classes that the split {vocabulary.split!r} holds out, "
            f"such as {leaked[0]!r}, so its unseen score would mean nothing"
        )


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
