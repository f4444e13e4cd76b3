"""Telling a file's format from its content."""

import json
import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from xml.etree import ElementTree

from leafjax.data import masks
from leafjax.data.annotations import (
    coco,
    cvat,
    global_wheat,
    imagej,
    label_studio,
    labelme,
    point_tables,
    via,
    voc,
    yolo,
)
from leafjax.data.annotations.marks import Annotated, centre
from leafjax.data.images import is_image
from leafjax.data.tables import Columns, Row, find_table, read_text
from leafjax.errors import LeafjaxError

SUFFIXES = (".json", ".xml", ".csv", ".tsv", ".txt")
NAMES = (
    "VIA, CVAT, labelme, Label Studio, COCO, Cell Counter, Fiji Results, napari, Pascal VOC, YOLO, "
    "Global Wheat, a leaf mask, or a table of image,x,y"
)

_JSON = (labelme, coco, label_studio, via)
_XML = {module.ROOT: module.read for module in (cvat, imagej, voc)}
_TABLES: dict[Columns, Callable[[Sequence[Row], str], Iterable[Annotated]]] = {
    via.COLUMNS: via.read_rows,
    global_wheat.COLUMNS_2020: global_wheat.read_2020,
    global_wheat.COLUMNS_2021: global_wheat.read_2021,
    point_tables.NAPARI_COLUMNS: point_tables.read_napari,
    point_tables.COLUMNS: point_tables.read,
}


def read_file(path: Path) -> list[Annotated] | None:
    """None if the file is in no known format."""
    try:
        found = _read(path)
        images = None if found is None else list(found)
    except KeyError as missing:
        raise LeafjaxError(f"Cannot read {path}: it lacks {missing}.") from None
    except (
        ValueError,
        TypeError,
        AttributeError,
        IndexError,
        RecursionError,
        SyntaxError,
    ) as error:
        raise LeafjaxError(f"Cannot read {path}: {error}.") from error
    for image in images or []:
        if not isinstance(image.image, str) or not all(
            math.isfinite(m.x + m.y) for m in image.marks
        ):
            raise LeafjaxError(f"{path} has an image with no name or a point that is no number.")
    return images


def _read(path: Path) -> Iterable[Annotated] | None:
    if is_image(path):
        points = masks.centres_of_labels(masks.read_instances(path))
        return [Annotated(path.stem, [centre(point) for point in points], is_finished=True)]
    text = read_text(path)
    start = text.lstrip()[:1]
    if start in ("{", "["):
        document = json.loads(text)
        return next((kind.read_json(document) for kind in _JSON if kind.is_json(document)), None)
    if start == "<":
        root = ElementTree.fromstring(text.lstrip())
        return _XML[root.tag](root, path.stem) if root.tag in _XML else None
    if path.suffix.lower() == ".txt" and yolo.is_text(text):
        return [yolo.read(text, path.stem)]
    columns, rows = find_table(path, list(_TABLES))
    if columns is None:
        return None
    return _TABLES[columns](rows, path.stem) if rows else []
