"""COCO keypoints and boxes."""

from collections.abc import Iterator
from typing import Any

from leafjax.data.annotations.marks import Annotated, box_centre, dot


def is_json(document: Any) -> bool:
    return isinstance(document, dict) and {"images", "annotations"} <= document.keys()


def read_json(document: dict[str, Any]) -> Iterator[Annotated]:
    labels = {category["id"]: category["name"] for category in document.get("categories", [])}
    images = {image["id"]: Annotated(image["file_name"], []) for image in document["images"]}
    for annotation in document["annotations"]:
        marks, label = (
            images[annotation["image_id"]].marks,
            labels.get(annotation.get("category_id"), ""),
        )
        if values := annotation.get("keypoints"):
            triples = zip(values[::3], values[1::3], values[2::3], strict=True)
            marks += [dot(x, y, label) for x, y, visibility in triples if visibility > 0]
        else:
            left, top, width, height = map(float, annotation["bbox"])
            marks.append(box_centre(left, top, width, height, label))
    yield from images.values()
