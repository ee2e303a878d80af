"""Drawing pairs on a photo."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mmhoi.visualization.captions import Caption, CaptionedPair
from mmhoi.visualization.layout import LabelLayout

LONGEST_SIDES = (640, 1920)  # a photo is scaled into this range, so that its text can be read
PALETTE = (
    *("#00e5ff", "#ff5cc8", "#76ff03", "#ff8a1e", "#b388ff"),
    *("#ff4545", "#1de9b6", "#5b9bff", "#ffc2a8", "#f5f5f5"),
)
INK, TEXT, UNSEEN_TEXT = "#14141c", "#ffffff", "#ffe14d"
MAX_CAPTION_LENGTH = 60


class Canvas:
    """A photo at a legible size. Its methods take boxes in the photo's own pixels."""

    def __init__(self, pixels: np.ndarray) -> None:
        photo = Image.fromarray(pixels)
        longest = int(np.clip(max(photo.size), *LONGEST_SIDES))
        width, height = (max(1, round(side * longest / max(photo.size))) for side in photo.size)
        self.image = photo.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=2)
        self.scale = np.tile(np.divide(self.image.size, photo.size), 2)
        self.pen = ImageDraw.Draw(self.image, "RGBA")
        self.text_height = round(longest / 50)
        self.stroke = round(longest / 320)

    def shade(self, heat: np.ndarray) -> None:
        """Lay a map [H, W] over the whole photo, with its largest value brightest."""
        relative = Image.fromarray((heat / max(heat.max(), 1e-12)).astype(np.float32))
        smooth = np.asarray(relative.resize(self.image.size, Image.Resampling.BICUBIC)).clip(0, 1)
        colours = Image.fromarray(matplotlib.colormaps["inferno"](smooth, bytes=True)[..., :3])
        self.image.paste(Image.blend(self.image.convert("L").convert("RGB"), colours, 0.6))

    def draw_pairs(self, pairs: Sequence[CaptionedPair], title: str = "", note: str = "") -> None:
        """Each person has a colour, which their objects, links and labels share."""
        people = list(dict.fromkeys(pair.human_box for pair in pairs))
        colours = [PALETTE[people.index(pair.human_box) % len(PALETTE)] for pair in pairs]
        humans = self._scaled([pair.human_box for pair in pairs])
        objects = self._scaled([pair.object_box or pair.human_box for pair in pairs])
        for boxes, width in ((objects, self.stroke // 2), (humans, self.stroke)):
            for i in reversed(range(len(pairs))):  # the best pair ends on top
                self._box(boxes[i], colours[i], width)
        starts, ends = _centres(humans), _centres(objects)
        for i in reversed(range(len(pairs))):
            self._link(starts[i], ends[i], colours[i])

        dots = np.tile(np.vstack([starts, ends]), 2) + self.stroke * np.array([-4, -4, 4, 4])
        subjects = np.unique(np.vstack([humans, _upper_parts(humans), objects, dots]), axis=0)
        layout = LabelLayout(self.image.size, subjects)
        for text, at_top in ((title, True), (note, False)):
            if text:
                layout.reserve(self._banner(text, at_top))
        anchors = (starts + 3 * ends) / 4  # apart even for one person's or one object's pairs
        places = [
            layout.place(self._size(pair.captions), anchor)
            for pair, anchor in zip(pairs, anchors, strict=True)
        ]
        for place, anchor, colour in zip(places, anchors, colours, strict=True):
            self._dots(anchor, anchor.clip(place[:2], place[2:]), colour)
        for place, pair, colour in zip(places, pairs, colours, strict=True):
            self._label(place, pair.captions, colour)

    def _scaled(self, boxes: Sequence[Sequence[float]]) -> np.ndarray:
        last = np.tile(self.image.size, 2) - 1
        return (np.reshape(boxes, (-1, 4)) * self.scale).clip(0, last)

    def _box(self, box: np.ndarray, colour: str, width: int) -> None:
        self.pen.rectangle(
            np.add(box, [-1, -1, 1, 1]).tolist(), outline=INK + "90", width=width + 2
        )
        self.pen.rectangle(box.tolist(), outline=colour, width=width)

    def _dots(self, start: np.ndarray, end: np.ndarray, colour: str) -> None:
        """A dotted line, which cannot be taken for a link or the side of a box."""
        count = round(np.hypot(*(end - start)) / (3.5 * self.stroke))
        for dot in np.linspace(start, end, count + 1):
            self.pen.ellipse([*(dot - self.stroke), *(dot + self.stroke)], colour, INK + "90")

    def _link(self, human: np.ndarray, target: np.ndarray, colour: str) -> None:
        """From a disc on the person to a ring on the object."""
        self.pen.line([*human, *target], INK + "90", self.stroke + 2)
        self.pen.line([*human, *target], colour, self.stroke)
        radius = 2.5 * self.stroke
        self.pen.ellipse([*(target - radius), *(target + radius)], INK, colour, self.stroke)
        self.pen.ellipse([*(human - radius), *(human + radius)], colour, INK)

    def _size(self, captions: Sequence[Caption]) -> np.ndarray:
        width = max(_font(self.text_height).getlength(_text(caption)) for caption in captions)
        return np.ceil(
            [width + 0.8 * self.text_height, (1.2 * len(captions) + 0.4) * self.text_height]
        )

    def _label(self, box: np.ndarray, captions: Sequence[Caption], colour: str | None) -> None:
        unit = self.text_height
        self.pen.rounded_rectangle(box.tolist(), unit // 4, INK + "dd", colour, self.stroke)
        for line, caption in enumerate(captions):
            corner = box[0] + 0.4 * unit, box[1] + (0.2 + 1.2 * line) * unit
            ink = UNSEEN_TEXT if caption.unseen else TEXT
            self.pen.text(corner, _text(caption), ink, _font(unit))

    def _banner(self, text: str, at_top: bool) -> np.ndarray:
        captions = [Caption(text, None, False)]
        width, height = self._size(captions)
        top = 0 if at_top else self.image.height - height
        box = np.array([0, top, width, top + height])
        self._label(box, captions, None)
        return box


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), size)


def _text(caption: Caption) -> str:
    phrase = " ".join(caption.phrase.split())
    if len(phrase) > MAX_CAPTION_LENGTH:
        phrase = phrase[: MAX_CAPTION_LENGTH - 1] + "…"
    return str(caption._replace(phrase=phrase))


def _centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def _upper_parts(humans: np.ndarray) -> np.ndarray:
    """Where the faces usually are."""
    return np.column_stack([humans[:, :3], _centres(humans)[:, 1]])
