"""Drawn scenes with known interactions, for the demo, tests and benchmarks."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from mmhoi.data import write_interactions

# For each class, where the object's centre lies in the person's box.
PLACES = {
    ("hold", "sports_ball"): (0.95, 0.4),
    ("kick", "sports_ball"): (1.0, 0.92),
    ("hold", "skateboard"): (0.95, 0.4),
    ("ride", "skateboard"): (0.5, 1.0),
    ("hold", "umbrella"): (0.8, 0.1),
    ("stand_under", "umbrella"): (0.5, -0.08),
}
OBJECT_SIZES = {"sports_ball": (0.22, 0.22), "skateboard": (0.6, 0.12), "umbrella": (0.7, 0.3)}


def write_dataset(
    root: str | Path, train: int = 96, val: int = 32, size: tuple[int, int] = (320, 240)
) -> Path:
    """Write train.jsonl, val.jsonl and images/ under `root`. The classes are HICO-DET's."""
    root = Path(root)
    (root / "images").mkdir(parents=True, exist_ok=True)
    for seed, (subset, count) in enumerate([("train", train), ("val", val)]):
        random, records = np.random.default_rng(seed), []
        for number in range(count):
            image, interactions = draw_scene(random, size, first_class=2 * number)
            name = f"{subset}_{number:04}.jpg"
            image.save(root / "images" / name)
            records.append({"file_name": name, "interactions": interactions})
        write_interactions(root / f"{subset}.jsonl", records)
    return root


def draw_scene(
    random: np.random.Generator, size: tuple[int, int], first_class: int = 0
) -> tuple[Image.Image, list[dict[str, Any]]]:
    """Two figures side by side, each with an object, and their interactions."""
    image = Image.new("RGB", size, _colour(random, 190, 256))
    canvas, interactions = ImageDraw.Draw(image), []
    for side, number in enumerate(random.permutation(2) + first_class):
        (verb, name), place = list(PLACES.items())[number % len(PLACES)]
        height = min(size[1], 0.75 * size[0]) * random.uniform(0.45, 0.6)
        extent = np.array([0.45 * height, height])
        corner = np.array([0.1 + 0.48 * side, 0.18]) * size + random.uniform(0, 0.06, 2) * size
        centre = corner + extent * (place + random.uniform(-0.04, 0.04, 2))
        reach = np.array(OBJECT_SIZES[name]) * height / 2
        human = np.round([*corner, *(corner + extent)], 1).tolist()
        thing = np.round([*(centre - reach), *(centre + reach)], 1).clip(0, size * 2).tolist()
        _draw_figure(canvas, corner, extent, _colour(random, 0, 110))
        _draw_object(canvas, name, thing, _colour(random, 40, 220))
        interactions.append(dict(human_box=human, object_box=thing, object=name, verb=verb))
    return image, interactions


def _colour(random: np.random.Generator, low: int, high: int) -> tuple[int, ...]:
    return tuple(random.integers(low, high, 3).tolist())


def _draw_figure(
    canvas: ImageDraw.ImageDraw, corner: np.ndarray, extent: np.ndarray, colour: tuple[int, ...]
) -> None:
    def at(*points: tuple[float, float]) -> list[float]:
        return (corner + extent * points).ravel().tolist()

    canvas.ellipse(at((0.27, 0), (0.73, 0.21)), fill=colour)
    for limb in (
        at((0.5, 0.2), (0.5, 0.6)),
        at((0, 0.42), (0.5, 0.27), (1, 0.42)),
        at((0.1, 1), (0.5, 0.6), (0.9, 1)),
    ):
        canvas.line(limb, fill=colour, width=max(1, round(extent[0] / 9)), joint="curve")


def _draw_object(
    canvas: ImageDraw.ImageDraw, name: str, box: list[float], colour: tuple[int, ...]
) -> None:
    left, top, right, bottom = box
    height, middle = bottom - top, (left + right) / 2
    if name == "sports_ball":
        canvas.ellipse(box, fill=colour, outline="black")
    elif name == "skateboard":
        canvas.rounded_rectangle([left, top, right, top + height / 2], height / 4, fill=colour)
        for x in ((left + middle) / 2, (middle + right) / 2):
            canvas.ellipse([x - height / 4, top + height / 2, x + height / 4, bottom], fill="black")
    else:
        canvas.chord([left, top, right, top + 1.3 * height], 180, 360, fill=colour)
        canvas.line([middle, top + height / 2, middle, bottom], fill="black", width=2)
