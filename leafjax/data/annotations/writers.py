"""Points as files that annotation tools open, so that a user can correct them there."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree


class Dotted(NamedTuple):
    name: str
    file: Path
    width: int
    height: int
    points: list[list[float]]


Files = dict[Path, str]
"""The text to write at each path."""


def labelme(images: Sequence[Dotted], label: str, out: Path) -> Files:
    """`out` is a folder: labelme wants a file for each image."""
    files = {}
    for image in images:
        path = (out / image.name).with_suffix(".json")
        blank: dict[str, object] = {
            "label": label,
            "group_id": None,
            "shape_type": "point",
            "flags": {},
        }
        document: dict[str, object] = {
            "version": "5.0.0",
            "flags": {},
            "shapes": [blank | {"points": [point]} for point in image.points],
            "imagePath": Path(os.path.relpath(image.file, path.parent)).as_posix(),
            "imageData": None,
            "imageHeight": image.height,
            "imageWidth": image.width,
        }
        files[path] = json.dumps(document, indent=1)
    return files


def cvat(images: Sequence[Dotted], label: str, out: Path) -> Files:
    root, add = ElementTree.Element("annotations"), ElementTree.SubElement
    add(root, "version").text = "1.1"
    add(add(add(add(add(root, "meta"), "task"), "labels"), "label"), "name").text = label
    for number, image in enumerate(images):
        size = {"width": str(image.width), "height": str(image.height)}
        element = add(root, "image", size, id=str(number), name=image.name)
        for x, y in image.points:
            add(element, "points", label=label, occluded="0", points=f"{x},{y}", z_order="0")
    ElementTree.indent(root)
    return {out: ElementTree.tostring(root, "unicode")}


def via(images: Sequence[Dotted], label: str, out: Path) -> Files:
    """For VIA 2's "Import Annotations", which matches an image by its name and size in bytes."""
    document = {}
    for image in images:
        size = image.file.stat().st_size
        shapes = ({"name": "point", "cx": round(x), "cy": round(y)} for x, y in image.points)
        regions = [{"shape_attributes": s, "region_attributes": {"class": label}} for s in shapes]
        entry = {"filename": image.name, "size": size, "regions": regions, "file_attributes": {}}
        document[f"{image.name}{size}"] = entry
    return {out: json.dumps(document)}


def coco(images: Sequence[Dotted], label: str, out: Path) -> Files:
    """Each point is an object with one keypoint."""
    points = [(number, x, y) for number, image in enumerate(images, 1) for x, y in image.points]
    blank = {"category_id": 1, "num_keypoints": 1, "area": 0, "iscrowd": 0}
    document = {
        "info": {},
        "categories": [{"id": 1, "name": label, "keypoints": ["centre"], "skeleton": []}],
        "images": [
            {"id": number, "file_name": image.name, "width": image.width, "height": image.height}
            for number, image in enumerate(images, 1)
        ],
        "annotations": [
            blank | {"id": number, "image_id": image, "keypoints": [x, y, 2], "bbox": [x, y, 0, 0]}
            for number, (image, x, y) in enumerate(points, 1)
        ],
    }
    return {out: json.dumps(document)}


WRITERS = {"labelme": labelme, "cvat": cvat, "via": via, "coco": coco}
