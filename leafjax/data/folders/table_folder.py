"""Photos with a table of counts, with dots from any annotation tool, or with masks in `labels/`."""

import logging
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

from leafjax.data.dataset import Sample
from leafjax.data.folders import label_files
from leafjax.errors import LeafjaxError, listed
from leafjax.io import masks
from leafjax.io.annotations import alignment
from leafjax.io.annotations.formats import read_mask
from leafjax.io.annotations.marks import Annotated
from leafjax.io.annotations.points import Found, named_photos, points_by_mention
from leafjax.io.arrays import Points
from leafjax.io.images import is_image
from leafjax.io.names import PhotoTree, files_by_lower_name, row_by_image
from leafjax.io.photos import photos_below
from leafjax.io.tables import Row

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
    return _images_in(folder) != folder


def is_split(folder: Path) -> bool:
    return folder.name.lower() in _SPLITS


def _images_in(folder: Path) -> Path:
    images = files_by_lower_name(folder).get("images")
    return images if images is not None and images.is_dir() else folder


def _photos_in(folder: Path) -> Iterator[Path]:
    """Beside `images`, the pictures in `labels` are masks, which are read and not left out."""
    if not holds_set(folder):
        yield from photos_below(folder)
        return
    for path in folder.iterdir():
        if not path.is_dir():
            yield from filter(is_image, [path])
        elif path.name.lower() != "labels" and not path.name.startswith("."):
            yield from photos_below(path)


def read_set(
    data: Path,
    root: Path,
    *,
    images: Path | None = None,
    only_class: str | None = None,
    may_lack_class: bool = False,
    without: Collection[Path] = (),
) -> list[Sample]:
    """Of a folder, less the folders `without`, or of one label file among or beside its photos."""
    folder = data if data.is_dir() else data.parent

    def is_own(path: Path) -> bool:
        return not any(map(path.is_relative_to, without))

    photos = sorted(filter(is_own, photos_below(images) if images else _photos_in(folder)))
    tree = PhotoTree(images or _images_in(folder), photos)
    if data.is_dir():
        files = filter(is_own, label_files.files_below(data))
        labels = label_files.of_folder(label_files.read_label_files(files))
    else:
        labels = label_files.of_file(data)
    counts = row_by_image(labels.counts, tree)
    dots = _dots(labels.dots, tree, only_class, may_lack_class)
    if labels.are_corrections:
        _refuse_differences(counts, dots)
    dots = _listed_only(dots, counts, labels.counts.keys(), tree)

    # Beside an `images` folder, other pictures are part of the set only if they have labels.
    outside = {photo for photo in (*counts, *dots) if not photo.is_relative_to(tree.folder)}
    samples = []
    for photo in (p for p in photos if p in outside or p.is_relative_to(tree.folder)):
        row, points = counts.get(photo, Row("", {})), dots.get(photo)
        count, mask = row.whole_number("count"), _mask_file(photo, tree.folder, folder)
        plant_side = None
        if mask is not None:
            leaves, header = masks.read_labels(mask), alignment.read_header(photo)
            if side := masks.longer_side(leaves):
                plant_side = side * max(header.stored) / max(leaves.shape)
            if not dots and (photo in counts or not counts):
                points = _centres(read_mask(leaves, str(mask)), header)
        if points is not None and (count is None or only_class):
            count = len(points)
        path = folder.relative_to(root) / photo.relative_to(folder if outside else tree.folder)
        samples.append(
            Sample(
                name=path.as_posix(),
                file=photo,
                set_name=folder.name,
                count=count,
                points=np.zeros((0, 2)) if count == 0 and points is None else points,
                mask=mask,
                plant_side=plant_side,
                plant=row.text("plant"),
                fold=row.whole_number("fold"),
                split=_split(row, path),
            )
        )
    return samples


def _dots(
    found: Found, tree: PhotoTree, only_class: str | None, may_lack_class: bool
) -> dict[Path, Points]:
    if found:
        first, *others = found
        log.info("Dots from %s%s", first, f" and {len(others)} more files" if others else "")
    photos = named_photos(found, tree)
    points = points_by_mention(found, photos, only_class, may_lack_class=may_lack_class)
    if only_class is not None and not any(each.marks for file in found for each in found[file]):
        log.warning("The labels in %s have no classes, so all are used", tree.folder)
    return {photos[mention]: each for mention, each in points.items()}


def _refuse_differences(counts: dict[Path, Row], dots: dict[Path, Points]) -> None:
    both = (photo for photo in dots if photo in counts)
    if differing := [p.name for p in both if counts[p].whole_number("count") != len(dots[p])]:
        raise LeafjaxError(
            f"Both counts.csv and points.csv were edited, and they differ on {listed(differing)}. "
            "Name the right one instead of its folder."
        )


def _listed_only(
    dots: dict[Path, Points], counts: dict[Path, Row], tables: Collection[Path], tree: PhotoTree
) -> dict[Path, Points]:
    """A table of counts chooses among the photos below it, or among all if they lie elsewhere."""
    homes = {table.parent for table in tables} & {f for photo in counts for f in photo.parents}
    unlisted = {
        p for p in dots if p not in counts and counts and (not homes or homes & {*p.parents})
    }
    if unlisted:
        log.warning(
            "%s: left out %d images that have dots but no row in the table of counts: %s",
            *(tree.folder, len(unlisted), listed(sorted(photo.name for photo in unlisted))),
        )
    return {photo: points for photo, points in dots.items() if photo not in unlisted}


def _mask_file(photo: Path, images: Path, folder: Path) -> Path | None:
    """In the `labels` beside the photo's `images` folder, or in that of the set."""
    parallel = [
        (f, f.parent) for f in photo.parents if f.name.lower() == "images" and folder in f.parents
    ]
    for top, home in (*parallel, (images, folder)):
        for name in ("labels", "Labels", "LABELS") if photo.is_relative_to(top) else ():
            if (mask := home / name / photo.relative_to(top).with_suffix(".png")).is_file():
                return mask
    return None


def _centres(mask: Annotated, header: alignment.Header) -> Points:
    centres = np.reshape([mark[:2] for mark in mask.marks], (-1, 2))
    return alignment.place(centres, mask, header, stored=False)


def _split(row: Row, path: Path) -> str | None:
    """From the table, or else from folders named as YOLO and Roboflow name them."""
    if (text := row.text("split")) is None:
        return next((_SPLITS[p.lower()] for p in path.parent.parts if p.lower() in _SPLITS), None)
    if text.lower() not in _SPLITS:
        raise row.fault("split", "is none of train, validation and test")
    return _SPLITS[text.lower()]
