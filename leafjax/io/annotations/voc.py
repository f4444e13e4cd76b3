"""Pascal VOC: one XML file for each image."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from leafjax.io.annotations.marks import Annotated, centre, stated_size

ROOT = "annotation"
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read(root: Element, name: str) -> Iterator[Annotated]:
    marks = [
        centre(
            [thing.findtext(f"bndbox/{corner}", "") for corner in _CORNERS],
            thing.findtext("name", "").strip(),
        )
        for thing in root.findall("object")
    ]
    yield Annotated(
        root.findtext("filename", "").strip() or name,
        marks,
        # So CVAT signs its files, and it writes one for a photo that nobody opened too.
        is_finished=root.findtext("source/annotation") != "Unknown",
        size=stated_size(root.findtext("size/width"), root.findtext("size/height")),
        is_sidecar=True,
    )
