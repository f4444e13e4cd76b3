"""Pascal VOC: one XML file for each image."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from leafjax.data.annotations.marks import Annotated, centre

ROOT = "annotation"
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read(root: Element, name: str) -> Iterator[Annotated]:
    marks = [
        centre(
            [thing.findtext(f"bndbox/{corner}", "") for corner in _CORNERS],
            thing.findtext("name", ""),
        )
        for thing in root.findall("object")
    ]
    yield Annotated(root.findtext("filename") or name, marks, is_finished=True)
