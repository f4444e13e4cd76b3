"""CVAT for images 1.1."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from leafjax.data.annotations.marks import Annotated, Mark, box_centre, centre, dot

ROOT = "annotations"


def read(root: Element, _name: str) -> Iterator[Annotated]:
    if root.find("track") is not None:
        raise ValueError('it holds video tracks; export it as "CVAT for images"')
    for image in root.iter("image"):
        yield Annotated(image.attrib["name"], [m for shape in image.iter() for m in _marks(shape)])


def _marks(shape: Element) -> Iterator[Mark]:
    values, label = shape.attrib, shape.get("label", "")
    pairs = [pair.split(",") for pair in values.get("points", "").split(";") if pair]
    if shape.tag == "points" and values.get("outside") != "1":
        yield from (dot(x, y, label) for x, y in pairs)
    elif shape.tag in ("polygon", "polyline"):
        yield centre(pairs, label)
    elif shape.tag == "box":
        yield centre([values[name] for name in ("xtl", "ytl", "xbr", "ybr")], label)
    elif shape.tag == "ellipse":
        yield centre([values["cx"], values["cy"]], label)
    elif shape.tag == "mask":
        left, top, width, height = (float(values[n]) for n in ("left", "top", "width", "height"))
        yield box_centre(left, top, width, height, label)
