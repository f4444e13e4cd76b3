"""VGG Image Annotator 1 and 2: projects, JSON exports and CSV exports."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from leafjax.io.annotations.marks import Annotated, Mark, box_centre, centre, dot
from leafjax.io.tables import Row

COLUMNS = ("image", "regionshapeattributes")


def is_json(document: Any) -> bool:
    if not isinstance(document, dict) or not document:
        return False
    first = next(iter(document.values()))
    return "_via_img_metadata" in document or (isinstance(first, dict) and "regions" in first)


def read_json(document: dict[str, Any]) -> Iterator[Annotated]:
    for entry in document.get("_via_img_metadata", document).values():
        regions = entry["regions"]  # by number in version 1, a list in version 2
        regions = regions.values() if isinstance(regions, dict) else regions
        marks = [_mark(r["shape_attributes"], r.get("region_attributes", {})) for r in regions]
        yield Annotated(entry["filename"], marks)


def read_rows(rows: Sequence[Row], _name: str) -> Iterator[Annotated]:
    images: dict[object, Annotated] = {}
    begun = set()
    for row in rows:
        shape, attributes = (
            json.loads(row.text(c) or "{}") for c in (COLUMNS[1], "regionattributes")
        )
        name = row.cells["image"]
        # VIA tells photos of one name apart by their bytes, and numbers each one's regions from 0.
        key = name, row.text("filesize")
        if row.text("regionid") == "0":
            if key in begun:
                yield images.pop(key)
            begun.add(key)
        images.setdefault(key, Annotated(name, [])).marks.extend(
            [_mark(shape, attributes)] if shape else []
        )
    yield from images.values()


def _mark(shape: dict[str, Any], attributes: dict[str, Any]) -> Mark:
    label, *others = _values(attributes) or [""]
    return _position(shape, label)._replace(other_names=tuple(others))


def _position(shape: dict[str, Any], label: str) -> Mark:
    if shape["name"] == "point":
        return dot(shape["cx"], shape["cy"], label)
    if shape["name"] == "rect":
        return box_centre(shape["x"], shape["y"], shape["width"], shape["height"], label)
    if "cx" in shape:
        return centre([shape["cx"], shape["cy"]], label)
    return centre(np.column_stack([shape["all_points_x"], shape["all_points_y"]]), label)


def _values(attributes: dict[str, Any]) -> list[str]:
    """VIA has no classes, only attributes that the user defines. These are the ones set."""
    ticked = (
        [name for name in value if value[name]] if isinstance(value, dict) else [value]
        for value in attributes.values()
    )
    return [text for each in ticked if (text := "+".join(map(str, each)).strip())]
