"""labelme: one JSON file for each image."""

from collections.abc import Iterator
from typing import Any

from leafjax.io.annotations.marks import Annotated, Mark, centre, dot, stated_size

_DOTS = ("point", "points")


def is_json(document: Any) -> bool:
    return isinstance(document, dict) and {"shapes", "imagePath"} <= document.keys()


def read_json(document: dict[str, Any]) -> Iterator[Annotated]:
    shapes = document["shapes"]
    dotted = {shape.get("group_id") for shape in shapes if shape.get("shape_type") in _DOTS}
    marks: list[Mark] = []
    for shape in shapes:
        kind, points, label = shape.get("shape_type"), shape["points"], str(shape["label"] or "")
        # Each class numbers its own outlines, while keypoints share their object's number.
        group = shape.get("group_id")
        group = group if group is None or group in dotted else (label, group)
        if kind in _DOTS:
            marks += [dot(x, y, label)._replace(group=group) for x, y in points]
        else:
            mark = centre(points[:1] if kind == "circle" else points, label)
            marks.append(mark._replace(group=group))
    size = stated_size(document.get("imageWidth"), document.get("imageHeight"))
    yield Annotated(document["imagePath"], marks, is_finished=True, size=size, is_sidecar=True)
