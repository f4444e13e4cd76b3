"""ImageJ and Fiji: the Cell Counter's XML and the Results table. Both ignore EXIF rotation."""

import collections
import logging
import re
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from leafjax.io.annotations.marks import Annotated, Mark, dot
from leafjax.io.images import IMAGE_SUFFIXES
from leafjax.io.tables import Row

log = logging.getLogger(__name__)

ROOT = "CellCounter_Marker_File"
_OWN_COLUMNS = {"", "area", "mean", "slice", "counter"}
_SUMMARY = ("Mean", "SD", "Min", "Max")
_SUFFIXES = "|".join(map(re.escape, IMAGE_SUFFIXES))
_TITLE = re.compile(rf"(.*?(?:{_SUFFIXES}))(?::.*)?|([^:]+):\d+-\d+.*", re.IGNORECASE)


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
    title = root.findtext("Image_Properties/Image_Filename", "").strip()
    image = title.removeprefix("Counter Window - ") or name
    slices = len({z.text for z in root.iter("MarkerZ")})
    yield Annotated(image, marks, is_finished=True, frame="stored", slices=slices)


def is_results(rows: Sequence[Row]) -> bool:
    """Of a table with x and y. The unnamed column numbers the rows."""
    first = rows[0].cells
    is_titled = bool(_TITLE.fullmatch(first.get("label", "")))
    is_summarised = rows[-1].cells.get("label") == _SUMMARY[-1]
    return is_titled or is_summarised or bool(_OWN_COLUMNS & first.keys())


def read_results(rows: Sequence[Row], name: str) -> Iterator[Annotated]:
    measured = [row for row in rows if row.cells.get("label") not in _SUMMARY]
    if len(measured) < len(rows):
        log.info("%s: passed over the rows %s of Summarize", name, ", ".join(_SUMMARY))
    found: dict[str, list[tuple[Mark, str]]] = collections.defaultdict(list)
    for row in measured:
        titled = _TITLE.fullmatch(row.text("label") or "")
        label = row.text("class") or row.text("counter") or (None if titled else row.text("label"))
        if point := row.point("x", "y"):
            image = (titled[1] or titled[2]) if titled else name
            page = f"{row.text('slice')} {row.text('frame')}"
            found[image].append((dot(*point, label or ""), page))
    for image, entries in found.items():
        # Each press of Measure lists all the points again.
        once = dict.fromkeys(entries)
        if again := len(entries) - len(once):
            log.warning("%s: %d points were measured again, and count once", image, again)
        marks, slices = [mark for mark, _ in once], len({page for _, page in once})
        yield Annotated(image, marks, True, unit="imagej", frame="stored", slices=slices)
