"""Photos with a table of counts, with dots from any annotation tool, or with masks in `labels/`."""

import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np

from leafjax.data import masks
from leafjax.data.annotations.points import (
    annotation_files,
    named_files,
    points_by_image,
    read_annotations,
)
from leafjax.data.names import files_by_lower_name, row_by_image
from leafjax.data.photos import is_our_output, photos_below
from leafjax.data.sample import Points, Sample
from leafjax.data.tables import Row, find_table, read_table
from leafjax.errors import LeafjaxError

log = logging.getLogger(__name__)

_COUNT_COLUMNS = ("image", "count")
_SPLITS = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
    "testing": "test",
}


class Parts(NamedTuple):
    """Where the pieces of one set lie."""

    folder: Path
    images: Path
    annotations: Path


def holds_set(folder: Path) -> bool:
    return _images_in(folder) != folder


def parts_of(data: Path, images: Path | None = None) -> Parts:
    """Of a folder, or of one annotation file among or beside its photos."""
    folder = data if data.is_dir() else data.parent
    return Parts(folder, images or _images_in(folder), data)


def _images_in(folder: Path) -> Path:
    images = files_by_lower_name(folder).get("images")
    return images if images is not None and images.is_dir() else folder


def read_set(parts: Parts, root: Path, only_class: str | None = None) -> list[Sample]:
    folder, image_folder, _ = parts
    images = sorted(photos_below(image_folder))
    counts, dots = _counts(parts, images), _dots(parts, images, only_class)
    if counts and (unlisted := sorted(dots.keys() - counts.keys())):
        log.warning(
            "%s: left out %d images that have dots but no row in the table of counts, such as %s",
            *(folder, len(unlisted), unlisted[0].name),
        )
        dots = {image: points for image, points in dots.items() if image in counts}

    samples, mask_folder = [], files_by_lower_name(folder).get("labels", folder / "labels")
    for image in images:
        name = image.relative_to(image_folder)
        row, points = counts.get(image, Row("", {})), dots.get(image)
        count = row.whole_number("count")
        mask = mask_folder / name.with_suffix(".png")
        labels = masks.read_labels(mask) if mask.is_file() else None
        if not dots and labels is not None and (image in counts or not counts):
            points = masks.centres_of_labels(labels)
        if points is not None and (count is None or only_class or is_our_output(folder)):
            count = len(points)
        path = folder.relative_to(root) / name
        samples.append(
            Sample(
                name=path.as_posix(),
                file=image,
                set_name=folder.name,
                count=count,
                points=np.zeros((0, 2)) if count == 0 and points is None else points,
                plant_side=None if labels is None else masks.longer_side(labels),
                plant=row.text("plant"),
                fold=row.whole_number("fold"),
                split=_split(row, path),
            )
        )
    return samples


def _counts(parts: Parts, images: list[Path]) -> dict[Path, Row]:
    """From `counts.csv`, or else from the one table that has its columns."""
    named = files_by_lower_name(parts.folder).get("counts.csv")
    if parts.annotations.is_file() and _holds_counts(parts.annotations):
        named = parts.annotations
    others = [] if named else filter(_holds_counts, annotation_files(parts.annotations))
    tables = [named] if named else list(others)
    if len(tables) > 1:
        raise LeafjaxError(f"{tables[0]} and {tables[1]} both hold counts. Keep one.")
    rows = [row for table in tables for row in read_table(table, _COUNT_COLUMNS)]
    return row_by_image(rows, images, parts.images)


def _holds_counts(file: Path) -> bool:
    is_table = file.suffix.lower() in (".csv", ".tsv", ".txt") and file.stat().st_size > 0
    return is_table and find_table(file, [("x", "y"), _COUNT_COLUMNS])[0] == _COUNT_COLUMNS


def _dots(parts: Parts, images: list[Path], only_class: str | None) -> dict[Path, Points]:
    """From the file that was named, or `points.csv`, or else all annotation files."""
    own = files_by_lower_name(parts.folder).get("points.csv")
    source = own if own and parts.annotations.is_dir() else parts.annotations
    found = read_annotations(source)
    if source == own and not found:
        read_table(source, ["image", "x", "y"])  # names what is missing
    if found:
        first, *others = found
        log.info("Dots from %s%s", first, f" and {len(others)} more files" if others else "")
    files = named_files(found, images, parts.images)
    return {files[name]: dots for name, dots in points_by_image(found, files, only_class).items()}


def _split(row: Row, path: Path) -> str | None:
    """From the table, or else from folders named as YOLO and Roboflow name them."""
    if (text := row.text("split")) is None:
        return next((_SPLITS[p.lower()] for p in path.parent.parts if p.lower() in _SPLITS), None)
    if text.lower() not in _SPLITS:
        raise row.fault("split", "is none of train, validation and test")
    return _SPLITS[text.lower()]
