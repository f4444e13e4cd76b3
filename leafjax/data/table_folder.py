"""The layout `images/` with `counts.csv`, `points.csv` or both, and optional masks in `labels/`."""

import logging
from pathlib import Path

import numpy as np

from leafjax.data import masks
from leafjax.data.images import is_image
from leafjax.data.names import files_by_lower_name, row_by_image, rows_by_image
from leafjax.data.sample import Points, Sample
from leafjax.data.tables import Row, read_table

log = logging.getLogger(__name__)

_SPLITS = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
    "testing": "test",
}


def holds_set(folder: Path) -> bool:
    images = files_by_lower_name(folder).get("images")
    return images is not None and images.is_dir()


def read_set(folder: Path, root: Path) -> list[Sample]:
    files = files_by_lower_name(folder)
    image_folder = files["images"]
    images = sorted(filter(is_image, image_folder.rglob("*")))
    counts, dots = {}, {}
    if table := files.get("counts.csv"):
        counts = row_by_image(read_table(table, ["image", "count"]), images, image_folder)
    if table := files.get("points.csv"):
        dots = rows_by_image(read_table(table, ["image", "x", "y"]), images, image_folder)
    if counts and (unlisted := sorted(dots.keys() - counts.keys())):
        log.warning(
            "%s: left out %d images that have dots but no row in counts.csv, such as %s",
            *(folder, len(unlisted), unlisted[0].name),
        )
        dots = {image: rows for image, rows in dots.items() if image in counts}

    samples = []
    for image in images:
        name = image.relative_to(image_folder)
        row = counts.get(image, Row("", {}))
        count = row.whole_number("count")
        points = _points(dots[image]) if image in dots else None
        mask = files.get("labels", folder / "labels") / name.with_suffix(".png")
        labels = masks.read_labels(mask) if mask.is_file() else None
        if not dots and labels is not None and (image in counts or not counts):
            points = masks.centres_of_labels(labels)
        if count is None and points is not None:
            count = len(points)
        samples.append(
            Sample(
                name=(folder.relative_to(root) / name).as_posix(),
                file=image,
                set_name=folder.name,
                count=count,
                points=np.zeros((0, 2)) if count == 0 and points is None else points,
                plant_side=None if labels is None else masks.longer_side(labels),
                plant=row.text("plant"),
                fold=row.whole_number("fold"),
                split=_split(row),
            )
        )
    return samples


def _points(rows: list[Row]) -> Points:
    """A row with neither x nor y names an image that was looked at and has no dots."""
    points = [point for row in rows if (point := row.point("x", "y"))]
    return np.array(points, float).reshape(-1, 2)


def _split(row: Row) -> str | None:
    if (text := row.text("split")) is None:
        return None
    if text.lower() not in _SPLITS:
        raise row.fault("split", "is none of train, validation and test")
    return _SPLITS[text.lower()]
