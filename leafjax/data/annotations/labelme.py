"""labelme: one JSON file for each image."""

from collections.abc import Iterator
from typing import Any

from leafjax.data.annotations.marks import Annotated, Mark, centre, dot


def is_json(document: Any) -> bool:
    return isinstance(document, dict) and {"shapes", "imagePath"} <= document.keys()


def read_json(document: dict[str, Any]) -> Iterator[Annotated]:
    marks: list[Mark] = []
    groups = set()
    for shape in document["shapes"]:
        kind, points, label = shape.get("shape_type"), shape["points"], shape["label"] or ""
        if kind in ("point", "points"):
            marks += [dot(x, y, label) for x, y in points]
        elif (label, shape.get("group_id")) not in groups:
            marks.append(centre(points[:1] if kind == "circle" else points, label))
            if shape.get("group_id") is not None:  # a group's shapes are parts of one object
                groups.add((label, shape["group_id"]))
    yield Annotated(document["imagePath"], marks, is_finished=True)
