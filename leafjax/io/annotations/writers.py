"""Points as files that annotation tools open, so that a user can correct them there."""

import base64
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from leafjax.io.annotations.alignment import read_header
from leafjax.io.images import encode_png, read_image

_BOX_SHARE = 0.01
_SYSTEM_LEVELS = 2
"""The parts of a path such as /home or C:/Users."""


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
            **_image_for_labelme(image, path.parent),
            "imageHeight": image.height,
            "imageWidth": image.width,
        }
        files[path] = json.dumps(document, indent=1)
    return files


def _image_for_labelme(image: Dotted, folder: Path) -> dict[str, str | None]:
    """A path to the photo, or the photo itself where the path would show all the user's folders."""
    photo, folder = image.file, folder.resolve()
    photos = photo.parents[image.name.count("/")]
    shared = next((each for each in photo.parents if folder.is_relative_to(each)), None)
    if shared and (len(shared.parts) > _SYSTEM_LEVELS or shared.is_relative_to(photos.parent)):
        return {"imagePath": Path(os.path.relpath(photo, folder)).as_posix(), "imageData": None}
    # labelme does not turn a photo that the file carries.
    is_plain = photo.suffix.lower() in (".jpg", ".jpeg") and read_header(photo).orientation == 1
    content = photo.read_bytes() if is_plain else encode_png(read_image(photo))
    return {"imagePath": photo.name, "imageData": base64.b64encode(content).decode()}


def cvat(images: Sequence[Dotted], label: str, out: Path) -> Files:
    root, add = ElementTree.Element("annotations"), ElementTree.SubElement
    add(root, "version").text = "1.1"
    task = add(add(root, "meta"), "task")
    add(task, "size").text, add(task, "mode").text = str(len(images)), "annotation"
    kind = add(add(task, "labels"), "label")
    add(kind, "name").text, add(kind, "type").text = label, "points"
    add(kind, "attributes")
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
    """Each point is an object with one keypoint, in a small box for tools that read only boxes."""
    objects = [
        _coco_object(x, y, image) | {"image_id": number}
        for number, image in enumerate(images, 1)
        for x, y in image.points
    ]
    keypoints = {"keypoints": ["centre"], "skeleton": []}
    document = {
        "info": {},
        "licenses": [],
        "categories": [{"id": 1, "name": label, "supercategory": "", **keypoints}],
        "images": [
            {"id": number, "file_name": image.name, "width": image.width, "height": image.height}
            for number, image in enumerate(images, 1)
        ],
        "annotations": [{"id": number} | each for number, each in enumerate(objects, 1)],
    }
    return {out: json.dumps(document)}


def _coco_object(x: float, y: float, image: Dotted) -> dict[str, object]:
    reach = _BOX_SHARE * max(image.width, image.height) / 2
    across, down = min(reach, x, image.width - x), min(reach, y, image.height - y)
    return {
        "category_id": 1,
        "keypoints": [x, y, 2],
        "num_keypoints": 1,
        "bbox": [round(value, 3) for value in (x - across, y - down, 2 * across, 2 * down)],
        "area": round(4 * across * down, 3),
        "segmentation": [],
        "iscrowd": 0,
    }


WRITERS = {"labelme": labelme, "cvat": cvat, "via": via, "coco": coco}
