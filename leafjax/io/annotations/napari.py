"""napari's points layers. It ignores EXIF rotation."""

import re
from collections.abc import Iterator, Sequence

from leafjax.io.annotations.marks import Annotated, dot
from leafjax.io.tables import Row

COLUMNS = ("axis0", "axis1")


def read(rows: Sequence[Row], name: str) -> Iterator[Annotated]:
    if "shapetype" in rows[0].cells:
        raise ValueError("it is a shapes layer; save a points layer")
    *others, down, across = sorted(c for c in rows[0].cells if re.fullmatch(r"axis\d", c))
    points = ((row.point(across, down), row.text("label") or "") for row in rows)
    marks = [dot(*point, label) for point, label in points if point]
    slices = len({tuple(row.number(axis) for axis in others) for row in rows})
    yield Annotated(name, marks, is_finished=True, frame="stored", slices=slices)
