"""The layout of the Leaf Counting Challenge: `plant001_rgb.png` beside its annotation images."""

import dataclasses
import logging
import re
from pathlib import Path

import numpy as np

from leafjax.data.dataset import Sample
from leafjax.data.folders import label_files
from leafjax.errors import LeafjaxError, listed
from leafjax.io import masks
from leafjax.io.images import is_image, read_image
from leafjax.io.names import PhotoTree, files_by_lower_name, row_by_image
from leafjax.io.tables import Row, read_headerless_counts

log = logging.getLogger(__name__)

_A4_PHOTO = re.compile(r"plant(\d{4})_rgb")
_A4_POTS_PER_FRAME = 20
_PHOTOS_THAT_SETTLE_AXES = 32


def holds_set(folder: Path) -> bool:
    """Whether the folder as a whole has the challenge's layout; a photo's name is not enough."""
    if not (photos := _photos(folder)):
        return False
    files = files_by_lower_name(folder)
    total = len(photos) + sum(image.parent == folder for image in _other_images(folder))
    if 2 * sum(any(_companions(photo, files)) for photo in photos) > total:
        return True
    others = label_files.read_label_files(label_files.files_below(folder))
    has_others = any(file.origin != "predicted" and file.has_labels for file in others)
    return not has_others and (2 * len(photos) > total or is_labelled(folder))


def is_labelled(folder: Path) -> bool:
    files = files_by_lower_name(folder)
    has_masks = any(any(_companions(photo, files)) for photo in _photos(folder))
    return has_masks or bool(_tables(folder))


def read_set(folder: Path, root: Path) -> list[Sample]:
    files, photos = files_by_lower_name(folder), _photos(folder)
    rows = _count_rows(folder, photos)
    if strays := _other_images(folder):
        log.warning("Left out %d images that are not named *_rgb: %s", len(strays), listed(strays))
    samples, marked = [], []
    for photo in photos:
        centres, leaves, plant = _companions(photo, files)
        count = rows[photo].whole_number("count") if photo in rows else None
        labels = masks.read_labels(mask) if (mask := leaves or plant) else None
        points = np.zeros((0, 2)) if count == 0 else None
        if centres:
            points = masks.centres_of_marks(masks.read_marks(centres), count)
        elif leaves and labels is not None:
            points = masks.centres_of_labels(labels)
        sample = Sample(
            name=photo.relative_to(root).as_posix(),
            file=photo,
            set_name=folder.name,
            count=len(points) if count is None and points is not None else count,
            points=points,
            mask=mask,
            plant_side=None if labels is None else masks.longer_side(labels),
            plant=_a4_plant(photo) if folder.name.upper() == "A4" else None,
        )
        samples.append(sample)
        if centres:
            marked.append((sample, mask))
    if not marked or not _centres_are_transposed(folder, marked):
        return samples
    swapped = {
        sample: dataclasses.replace(sample, points=np.flip(sample.points, axis=1))
        for sample, _ in marked
        if sample.points is not None
    }
    return [swapped.get(sample, sample) for sample in samples]


def _photos(folder: Path) -> list[Path]:
    images = filter(is_image, sorted(folder.iterdir()))
    return [path for path in images if path.stem.lower().endswith("_rgb")]


def _other_images(folder: Path) -> list[Path]:
    """Below the folder, all but its photos and their annotation images."""
    files, photos = files_by_lower_name(folder), _photos(folder)
    own = {*photos, *(file for photo in photos for file in _companions(photo, files))}
    return sorted(path for path in folder.rglob("*") if is_image(path) and path not in own)


def _companions(photo: Path, files: dict[str, Path]) -> list[Path | None]:
    stem = photo.stem.lower().removesuffix("_rgb")
    return [files.get(f"{stem}_{kind}.png") for kind in ("centers", "label", "fg")]


def _tables(folder: Path) -> list[Path]:
    """The one that is named after the folder, or else all but dots and leafjax's own."""
    files = files_by_lower_name(folder)
    if own := files.get(f"{folder.name.lower()}.csv"):
        tables = [own]
    else:
        tables = [files[name] for name in files if name.endswith(".csv") and name[0] != "."]
    read = label_files.read_label_files(tables)
    others = {file.path for file in read if file.origin != "user" or file.dots is not None}
    return [table for table in tables if table not in others]


def _count_rows(folder: Path, photos: list[Path]) -> dict[Path, Row]:
    if len(tables := _tables(folder)) > 1:
        raise LeafjaxError(f"{folder} has several tables. Name the right one {folder.name}.csv.")
    rows = {table: read_headerless_counts(table) for table in tables}
    return row_by_image(rows, PhotoTree(folder, photos))


def _a4_plant(photo: Path) -> str | None:
    """A4's files run through the same pots frame after frame."""
    match = _A4_PHOTO.fullmatch(photo.stem.lower())
    return str((int(match[1]) - 1) % _A4_POTS_PER_FRAME) if match else None


def _centres_are_transposed(folder: Path, marked: list[tuple[Sample, Path | None]]) -> bool:
    """Whether the folder's dots lie on the plants more often with x and y swapped."""
    hits, dots = np.zeros(2), 0
    for sample, mask in marked[:: max(1, len(marked) // _PHOTOS_THAT_SETTLE_AXES)]:
        plant = masks.read_labels(mask) > 0 if mask else _green(read_image(sample.file))
        cells = np.asarray(sample.points, int)
        for swap, (x, y) in enumerate((cells.T, cells.T[::-1])):
            inside = (y < plant.shape[0]) & (x < plant.shape[1])
            hits[swap] += plant[y[inside], x[inside]].sum()
        dots += len(cells)
    transposed = bool(hits[1] > hits[0])
    log.info(
        "%s: the centre images are %s (%.0f%% of dots lie on a plant as stored, %.0f%% swapped)",
        folder,
        "transposed, so x and y are swapped back" if transposed else "not transposed",
        *(100 * hits / max(dots, 1)),
    )
    return transposed


def _green(image: np.ndarray) -> np.ndarray:
    red, green, blue = np.moveaxis(image.astype(np.int16), -1, 0)
    return 2 * green - red - blue > 20
