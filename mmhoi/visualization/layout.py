"""Placing labels so that they hide neither each other nor what they describe."""

import numpy as np

GRID = 48  # candidate places along each side
LABEL_COST, SUBJECT_COST = 100, 0.25  # of being wholly covered, in picture diagonals of distance


class LabelLayout:
    """Greedy: each label takes the best place that is left. `subjects` are [N, 4] boxes."""

    def __init__(self, size: tuple[int, int], subjects: np.ndarray) -> None:
        self.size = np.array(size)
        self.subjects = subjects
        self.labels = np.zeros((0, 4))

    def reserve(self, box: np.ndarray) -> None:
        self.labels = np.vstack([self.labels, np.add(box, [-2, -2, 2, 2])])

    def place(self, size: np.ndarray, anchor: np.ndarray) -> np.ndarray:
        """The box for a label of this width and height that belongs to the point `anchor`."""
        steps = np.linspace(0, 1, GRID)
        grid = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
        corners = np.rint(grid * np.maximum(self.size - size, 0))
        boxes = np.hstack([corners, corners + size])
        distance = np.hypot(*(corners + size / 2 - anchor).T) / np.hypot(*self.size)
        cost = (
            distance
            + LABEL_COST * _covered(boxes, self.labels)
            + SUBJECT_COST * _covered(boxes, self.subjects)
        )
        best = boxes[cost.argmin()]
        self.reserve(best)
        return best


def _covered(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """[K] each box's overlaps with `others`, each as a share of the smaller of the two, summed."""
    left, top, right, bottom = boxes.T[..., None]
    widths = np.minimum(right, others[:, 2]) - np.maximum(left, others[:, 0])
    heights = np.minimum(bottom, others[:, 3]) - np.maximum(top, others[:, 1])
    smaller = np.minimum((right - left) * (bottom - top), (others[:, 2:] - others[:, :2]).prod(1))
    return (widths.clip(0) * heights.clip(0) / smaller.clip(1)).sum(axis=1)
