"""What the readers of the benchmarks' formats have in common."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from mmhoi.data.interactions import Interactions, offsets_of
from mmhoi.data.records import describe_record
from mmhoi.errors import InputError

# Added to a box of inclusive pixel indices, these give the continuous box of the same pixels.
FROM_ONE_BASED = (-1, -1, 0, 0)
FROM_ZERO_BASED = (0, 0, 1, 1)


def as_boxes(boxes: ArrayLike) -> np.ndarray:
    return np.array(boxes, dtype=np.float64).reshape(len(boxes), 4)  # type: ignore[arg-type]


def benchmark_table(
    source: str,
    file_names: Sequence[str],
    counts: ArrayLike,
    human_boxes: np.ndarray,
    object_boxes: np.ndarray,
    verbs: ArrayLike,
    objects: ArrayLike,
    verb_names: Sequence[str],
    object_names: Sequence[str],
    sizes: ArrayLike | None = None,
) -> Interactions:
    """A checked table whose boxes refer to the stored pixels."""
    images = len(file_names)
    table = Interactions(
        file_names=np.array(file_names, dtype=str),
        sizes=np.array(np.zeros((images, 2)) if sizes is None else sizes, np.int64).reshape(-1, 2),
        stored_pixels=np.ones(images, dtype=bool),
        offsets=offsets_of(counts),
        human_boxes=human_boxes,
        object_boxes=object_boxes,
        verbs=np.array(verbs, dtype=np.int64),
        objects=np.array(objects, dtype=np.int64),
        verb_names=tuple(verb_names),
        object_names=tuple(object_names),
        source=source,
    )
    if not images == len(table.sizes) == len(table.offsets) - 1:
        raise InputError(f"{source}: file names, sizes and annotations differ in number")
    for kind, faulty in (
        ("verb", (table.verbs < 0) | (table.verbs >= len(verb_names))),
        ("object", (table.objects < -1) | (table.objects >= len(object_names))),
    ):
        for row in np.flatnonzero(faulty)[:1]:
            raise InputError(f"{table.describe_row(row)}: the {kind} id is not one of the format's")
    return table.checked()


def malformed(source: str, index: int, file_name: object, error: Exception) -> InputError:
    cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
    return InputError(f"{describe_record(source, index, file_name)}: {cause}")
