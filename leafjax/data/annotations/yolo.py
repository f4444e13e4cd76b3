"""YOLO's boxes and polygons: one text file for each image."""

import re

from leafjax.data.annotations.marks import Annotated, Mark, centre

_LINE = re.compile(r"\d+(\s+-?[\d.]+(e-?\d+)?){4,}", re.IGNORECASE)


def is_text(text: str) -> bool:
    return not text.strip() or bool(_LINE.fullmatch(text.strip().partition("\n")[0].strip()))


def read(text: str, name: str) -> Annotated:
    marks = [_mark(*line.split()) for line in text.splitlines() if line.strip()]
    return Annotated(name, marks, is_finished=True, in_fractions=True)


def _mark(label: str, *words: str) -> Mark:
    values = list(map(float, words))
    if len(values) < 4 or max(values[:4]) > 1.5:
        raise ValueError("a line is not a class and four or more fractions")
    # A box may be followed by a confidence, or by key points whose visibility goes up to 2.
    is_polygon = len(values) >= 6 and len(values) % 2 == 0 and max(values) < 1.5
    return centre(values if is_polygon else values[:2], label)
