"""CVAT for images 1.1."""

import logging
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from leafjax.io.annotations.marks import (
    Annotated,
    Mark,
    box_centre,
    centre,
    dot,
    joined,
    stated_size,
)

log = logging.getLogger(__name__)

ROOT = "annotations"


def read(root: Element, name: str) -> Iterator[Annotated]:
    if root.find("track") is not None:
        raise ValueError('it holds video tracks; export it as "CVAT for images"')
    shapes = root.findall("image/*[@source]")
    drawn = sum(shape.get("source") == "auto" for shape in shapes)
    is_predicted = 0 < drawn == len(root.findall("image/*"))
    if drawn:
        log.warning("%s: a model drew %d of the shapes, and nobody has moved them", name, drawn)
    for image in root.iter("image"):
        marks = [
            mark._replace(group=int(shape.get("group_id") or 0) or None)
            for shape in image
            for mark in _marks(shape)
        ]
        size = stated_size(image.get("width"), image.get("height"))
        yield Annotated(image.attrib["name"], marks, size=size, is_predicted=is_predicted)


def _marks(shape: Element) -> Iterator[Mark]:
    values, label = shape.attrib, shape.get("label", "")
    pairs = [pair.split(",") for pair in values.get("points", "").split(";") if pair]
    if values.get("outside") == "1":
        return
    if shape.tag == "points":
        yield from (dot(x, y, label) for x, y in pairs)
    elif shape.tag == "skeleton":
        if keypoints := [mark for part in shape for mark in _marks(part)]:
            yield joined(keypoints)._replace(label=label)
    elif shape.tag in ("polygon", "polyline"):
        yield centre(pairs, label)
    elif shape.tag == "box":
        yield centre([values[name] for name in ("xtl", "ytl", "xbr", "ybr")], label)
    elif shape.tag == "cuboid":
        yield centre([values[name] for name in ("xtl1", "ytl1", "xbr2", "ybr2")], label)
    elif shape.tag == "ellipse":
        yield centre([values["cx"], values["cy"]], label)
    elif shape.tag == "mask":
        left, top, width, height = (float(values[n]) for n in ("left", "top", "width", "height"))
        yield box_centre(left, top, width, height, label)
