"""The Global Wheat Head Detection tables of 2020 and 2021."""

import json
from collections.abc import Iterator, Sequence

from leafjax.io.annotations.marks import Annotated, box_centre, centre, stated_size
from leafjax.io.tables import Row

COLUMNS_2020 = ("imageid", "bbox")
COLUMNS_2021 = ("image", "boxesstring")


def read_2020(rows: Sequence[Row], _name: str) -> Iterator[Annotated]:
    images: dict[object, Annotated] = {}
    for row in rows:
        name, size = row.cells["imageid"], stated_size(row.number("width"), row.number("height"))
        image = images.setdefault((name, size), Annotated(name, [], size=size))
        image.marks.append(box_centre(*json.loads(row.cells["bbox"])))
    yield from images.values()


def read_2021(rows: Sequence[Row], _name: str) -> Iterator[Annotated]:
    for row in rows:
        text = row.text("boxesstring")
        boxes = [] if text in (None, "no_box") else str(text).split(";")
        yield Annotated(
            row.cells["image"],
            [centre(box.split()) for box in boxes if box.strip()],
            text is not None,
        )
