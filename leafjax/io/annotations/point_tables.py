"""Tables with an object in each row: leafjax's own, and DeepForest's points, boxes and outlines."""

import collections
import logging
import re
from collections.abc import Callable, Iterator, Sequence

from leafjax.io.annotations import imagej
from leafjax.io.annotations.marks import Annotated, Mark, Size, centre, dot, joined, stated_size
from leafjax.io.tables import Row, names_an_image

log = logging.getLogger(__name__)

POINT_COLUMNS = ("x", "y")
BOX_COLUMNS = ("xmin", "ymin", "xmax", "ymax")
OUTLINE_COLUMNS = (("imagepath", "geometry"), ("imagepath", "polygon"))
_IMAGE_COLUMNS = ("image", "imagepath", "imageid", "filepath", "photo", "picture", "img")
_PEOPLE = ("annotator", "labeller", "labeler", "observer", "rater", "user")
_FOLDERS = ("folder", "subfolder", "directory")
_MOST_OBJECTS_IN_A_DOT = 1000
_OUTER_RING = re.compile(r"\(\s*\(([^()]*)\)")


def read_points(rows: Sequence[Row], name: str) -> Iterator[Annotated]:
    if _image_column(rows) is None and imagej.is_results(rows):
        return imagej.read_results(rows, name)
    return _read(rows, name, lambda row: dot(*p) if (p := row.point(*POINT_COLUMNS)) else None)


def read_boxes(rows: Sequence[Row], name: str) -> Iterator[Annotated]:
    return _read(rows, name, _box)


def read_outlines(rows: Sequence[Row], name: str) -> Iterator[Annotated]:
    return _read(rows, name, _outline)


def _read(
    rows: Sequence[Row], name: str, position: Callable[[Row], Mark | None]
) -> Iterator[Annotated]:
    """A table that names no image is of the image that it is named after."""
    column = _image_column(rows)
    groups: dict[tuple[str, ...], list[Row]] = collections.defaultdict(list)
    # Rows of one name that differ in these are not added up.
    apart = [each for each in (*_PEOPLE, *_FOLDERS) if each in rows[0].headers]
    has_suffixes = any(names_an_image(row.cells.get(column or "", "")) for row in rows)
    for row in rows:
        image = name if column is None else row.text(column)
        if image and has_suffixes and not names_an_image(image) and position(row) is None:
            log.warning("%s: passed over %r, which names no image file", row.where, image)
        elif image:
            groups[image, *(row.cells.get(each, "") for each in apart)].append(row)
        elif any(cell.strip("-") for cell in row.cells.values()):
            raise row.fault(column or "image", "is missing")
    scores = [row.text("score") for row in rows]
    has_scores = any(scores)
    # A person's scores, as of a disease, are whole numbers or words.
    is_predicted = all(scores) and any(re.fullmatch(r"\d[.,]\d+", s or "") for s in scores)
    is_deepforest = column == "imagepath" and "label" in rows[0].cells  # it ignores EXIF rotation
    for (image, *_), listed in groups.items():
        # A model may put two objects in one place.
        once = listed if has_scores else list({(*r.cells.items(),): r for r in listed}.values())
        if again := len(listed) - len(once):
            log.warning("%s: %d rows of %s repeat others, and count once", name, again, image)
        found = (
            (position(row), row.text("class") or row.text("label") or "")
            for row in once
            for _ in range(_objects(row) if "score" in row.cells else 1)
        )
        yield Annotated(
            image,
            [mark._replace(label=label) if label else mark for mark, label in found if mark],
            is_finished=True,
            size=_size(once),
            frame="stored" if is_deepforest else None,
            is_predicted=is_predicted,
        )


def _objects(row: Row) -> int:
    """In leafjax's own table, one dot may stand for objects that the model could not part."""
    number = row.whole_number("objects")
    if number is not None and number > _MOST_OBJECTS_IN_A_DOT:
        raise row.fault("objects", "is too many for one dot")
    return 1 if number is None else number


def _image_column(rows: Sequence[Row]) -> str | None:
    """By its heading, or else by the file names in it. ImageJ's `Label` holds more than a name."""
    first = rows[0].cells
    if headed := [column for column in _IMAGE_COLUMNS if column in first]:
        return headed[0]
    named = [c for c in first if c != "label" and names_an_image(first[c])]
    if len(named) > 1:
        raise ValueError(f"both {named[0]} and {named[1]} name images; head the right one `image`")
    return named[0] if named else None


def _size(rows: Sequence[Row]) -> Size | None:
    """A bare `width` and `height` are the image's only beside boxes whose own sizes differ."""
    first = rows[0]
    if {"imagewidth", "imageheight"} <= first.cells.keys():
        return stated_size(first.number("imagewidth"), first.number("imageheight"))
    if not {"width", "height", *BOX_COLUMNS} <= first.cells.keys():
        return None
    width, left, right = (first.number(column) or 0 for column in ("width", "xmin", "xmax"))
    return None if abs(right - left - width) <= 1 else stated_size(width, first.number("height"))


def _box(row: Row) -> Mark | None:
    first, second = row.point("xmin", "ymin"), row.point("xmax", "ymax")
    if (first is None) != (second is None):
        raise row.fault("xmax" if first else "xmin", "is missing")
    # A box of zeros is DeepForest's sign for an empty image.
    return centre([first, second]) if first and second and any(first + second) else None


def _outline(row: Row) -> Mark | None:
    """From well-known text."""
    if (text := row.text("geometry") or row.text("polygon")) is None:
        return None
    if point := re.fullmatch(r"POINT\s*\(\s*(\S+)\s+(\S+?)\s*\)", text):
        return dot(point[1], point[2])
    if "POLYGON" not in text or not (rings := _OUTER_RING.findall(text)):
        raise ValueError(f"{row.where} has neither a POINT nor a POLYGON")
    mark = joined([centre([pair.split()[:2] for pair in ring.split(",")]) for ring in rings])
    return mark if mark.x or mark.y else None
