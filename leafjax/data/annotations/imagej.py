"""ImageJ and Fiji: the Cell Counter's XML."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from leafjax.data.annotations.marks import Annotated, dot

ROOT = "CellCounter_Marker_File"


def read(root: Element, name: str) -> Iterator[Annotated]:
    marks = [
        dot(
            marker.findtext("MarkerX", ""),
            marker.findtext("MarkerY", ""),
            kind.findtext("Name") or kind.findtext("Type", ""),
        )
        for kind in root.iter("Marker_Type")
        for marker in kind.iter("Marker")
    ]
    yield Annotated(
        root.findtext("Image_Properties/Image_Filename") or name, marks, is_finished=True
    )
