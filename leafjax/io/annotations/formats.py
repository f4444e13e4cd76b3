"""Telling a file's format from its content."""

import json
import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from xml.etree import ElementTree

from leafjax.errors import LeafjaxError
from leafjax.io import masks
from leafjax.io.annotations import (
    coco,
    cvat,
    global_wheat,
    imagej,
    label_studio,
    labelme,
    napari,
    point_tables,
    via,
    voc,
    yolo,
)
from leafjax.io.annotations.marks import Annotated, centre
from leafjax.io.images import is_image
from leafjax.io.tables import Columns, Row, find_table, read_text

SUFFIXES = (".json", ".xml", ".csv", ".tsv", ".txt")
NAMES = (
    "VIA, CVAT, labelme, Label Studio's full JSON, COCO, Cell Counter, Fiji Results, napari, "
    "Pascal VOC, YOLO, DeepForest, Global Wheat, a leaf mask, or a table of image,x,y"
)

Describe = Callable[[Path], yolo.Description]

_JSON = (labelme, coco, label_studio, via)
_XML = {module.ROOT: module.read for module in (cvat, imagej, voc)}
_TABLES: dict[Columns, Callable[[Sequence[Row], str], Iterable[Annotated]]] = {
    via.COLUMNS: via.read_rows,
    global_wheat.COLUMNS_2020: global_wheat.read_2020,
    global_wheat.COLUMNS_2021: global_wheat.read_2021,
    napari.COLUMNS: napari.read,
    point_tables.POINT_COLUMNS: point_tables.read_points,
    point_tables.BOX_COLUMNS: point_tables.read_boxes,
    **dict.fromkeys(point_tables.OUTLINE_COLUMNS, point_tables.read_outlines),
}


def read_file(path: Path, describe: Describe = yolo.describe) -> list[Annotated] | None:
    """None if the file is in no known format. Pass a cached `describe` to read many files."""
    try:
        found = _read(path, describe)
        images = None if found is None else list(found)
    except KeyError as missing:
        raise LeafjaxError(f"Cannot read {path}: it lacks {missing}.") from None
    except RecursionError:
        raise LeafjaxError(f"Cannot read {path}: it is nested too deeply.") from None
    except (
        ValueError,
        TypeError,
        AttributeError,
        IndexError,
        OverflowError,
        SyntaxError,
    ) as error:
        raise LeafjaxError(f"Cannot read {path}: {error}.") from error
    for image in images or []:
        numbers = [*(mark.x + mark.y for mark in image.marks), *(image.size or ())]
        if not isinstance(image.image, str) or not all(map(math.isfinite, numbers)):
            raise LeafjaxError(f"{path} has an image with no name or a point that is no number.")
    return images


def read_mask(labels: masks.Labels, name: str) -> Annotated:
    marks = [centre(point) for point in masks.centres_of_labels(labels)]
    return Annotated(name, marks, is_finished=True, size=(labels.shape[1], labels.shape[0]))


def _read(path: Path, describe: Describe) -> Iterable[Annotated] | None:
    if is_image(path):
        return [read_mask(masks.read_instances(path), path.stem)]
    text = read_text(path)
    start = text.lstrip()[:1]
    if start in ("{", "[") and (path.suffix.lower() == ".json" or _is_json(text)):
        document = json.loads(text)
        return next((kind.read_json(document) for kind in _JSON if kind.is_json(document)), None)
    if start == "<":
        root = ElementTree.fromstring(text.lstrip())
        return _XML[root.tag](root, path.stem) if root.tag in _XML else None
    if path.suffix.lower() == ".txt" and yolo.is_text(text):
        return [yolo.read(text, path, describe(path.parent))]
    columns, rows = find_table(path, list(_TABLES))
    if columns is None:
        return None
    return _TABLES[columns](rows, path.stem) if rows else []


def _is_json(text: str) -> bool:
    """A log, or a table's title, may begin with a bracket too."""
    return text.lstrip("[ \t\r\n").startswith("{")
