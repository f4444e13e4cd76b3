"""COCO keypoints, boxes and polygons: one mark for each object."""

from collections.abc import Iterator
from typing import Any

from leafjax.io.annotations.marks import (
    Annotated,
    Mark,
    box_centre,
    centre,
    dot,
    joined,
    stated_size,
)


def is_json(document: Any) -> bool:
    return isinstance(document, dict) and {"images", "annotations"} <= document.keys()


def read_json(document: dict[str, Any]) -> Iterator[Annotated]:
    labels = {kind["id"]: str(kind["name"]) for kind in document.get("categories", [])}
    annotations = document["annotations"]
    marks: dict[Any, list[Mark]] = {image["id"]: [] for image in document["images"]}
    if len(marks) < len(document["images"]):
        raise ValueError("two of its images have one id, so their objects cannot be told apart")
    scored = {each.get("score") not in (None, 1) for each in annotations}
    if len({each.get("score") is None for each in annotations}) > 1 and True in scored:
        raise ValueError(
            "some objects have a model's score and some have none; remove the predictions, or "
            "the scores of those that you have checked"
        )
    dotted = {each.get("category_id") for each in annotations if each.get("keypoints")}
    for each in annotations:
        kind = each.get("category_id")
        # CVAT calls every brushed mask a crowd.
        is_crowd = bool(each.get("iscrowd")) and "occluded" not in each.get("attributes", {})
        place = _position(each)
        mark = Mark(*place[:2], labels.get(kind, ""), kind in dotted, place.area, is_crowd=is_crowd)
        marks[each["image_id"]].append(mark)
    # Label Studio states the size as stored. Its boxes are upright, and its outlines a mixture.
    outlined = {each["image_id"] for each in annotations if each.get("segmentation")}
    info = document.get("info")
    is_studios = isinstance(info, dict) and info.get("contributor") == "Label Studio"
    for image in document["images"]:
        yield Annotated(
            image["file_name"],
            marks[image["id"]],
            size=stated_size(image.get("width"), image.get("height")),
            frame=("distorted" if image["id"] in outlined else "upright") if is_studios else None,
            is_predicted=True in scored,
        )


def _position(annotation: dict[str, Any]) -> Mark:
    """A lone keypoint, or else the centre of the box, of the keypoints or of the outlines."""
    values, outlines = annotation.get("keypoints") or [], annotation.get("segmentation")
    triples = zip(values[::3], values[1::3], values[2::3], strict=True)
    dots = [dot(x, y) for x, y, visibility in triples if visibility > 0]
    has_box = any(annotation.get("bbox") or ())
    if len(dots) == 1 or (dots and not has_box):
        return joined(dots)
    if not has_box and isinstance(outlines, list) and any(outlines):
        return joined([centre(outline) for outline in outlines if outline])
    if not any(annotation["bbox"]):
        raise ValueError(f"its object {annotation.get('id')} has no box and no labelled keypoint")
    left, top, width, height = map(float, annotation["bbox"])
    return box_centre(left, top, width, height)
