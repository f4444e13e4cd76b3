"""Tables with a point in each row: leafjax's own, Fiji's Results and napari's points layers."""

import re
from collections.abc import Iterator, Sequence

from leafjax.data.annotations.marks import Annotated, Mark
from leafjax.data.images import IMAGE_SUFFIXES
from leafjax.data.tables import Row

COLUMNS = ("x", "y")
NAPARI_COLUMNS = ("axis0", "axis1")
_FIJI_LABEL = re.compile(rf"(.*?({'|'.join(map(re.escape, IMAGE_SUFFIXES))}))(:.*)?", re.IGNORECASE)


def read(rows: Sequence[Row], name: str) -> Iterator[Annotated]:
    """A table that names no image is of the image that it is named after."""
    for row in rows:
        titled = _FIJI_LABEL.fullmatch(row.text("label") or "")
        image = row.cells.get("image", titled[1] if titled else name)
        label = row.text("class") or row.text("counter") or (None if titled else row.text("label"))
        point = row.point("x", "y")
        if "image" in row.cells and row.text("image") is None:
            if point is None:
                continue
            raise row.fault("image", "is missing")
        yield Annotated(
            image, [] if point is None else [Mark(*point, label or "")], is_finished=True
        )


def read_napari(rows: Sequence[Row], name: str) -> Iterator[Annotated]:
    if "shapetype" in rows[0].cells:
        raise ValueError("it is a shapes layer; save a points layer")
    *_, down, across = sorted(column for column in rows[0].cells if re.fullmatch(r"axis\d", column))
    points = ((row.point(across, down), row.text("label") or "") for row in rows)
    yield Annotated(
        name, [Mark(*point, label) for point, label in points if point], is_finished=True
    )
