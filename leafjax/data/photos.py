"""The photos among whatever files, folders and arrays a user names."""

import hashlib
import logging
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from leafjax.data.images import as_rgb, is_image, read_image
from leafjax.data.sample import Image
from leafjax.errors import LeafjaxError, raise_if_any

log = logging.getLogger(__name__)

Photo = Path | np.ndarray
Source = str | os.PathLike[str] | np.ndarray

PICTURES_FOLDER = "leafjax_pictures"
"""Where a large report keeps its pictures, which are no photos to count."""
MASKS_FOLDER = "masks"
"""Where AutoCount writes its instance masks, which are no photos either."""
_CHARTS = {"examples.png", "precision_recall.png", "groups.png"}
_SYSTEM_FOLDERS = {"__macosx", "@eadir", "$recycle.bin", PICTURES_FOLDER}
_LCC_MASK = re.compile(r"(.*)_(centers|label|fg)")
_OTHER_PHOTO_SUFFIXES = {".heic", ".heif", ".avif", ".gif", ".dng", ".cr2", ".cr3", ".nef", ".arw"}


def find_photos(sources: Source | Iterable[Source]) -> dict[str, Photo]:
    """Each photo once, named by its path from the nearest folder that holds all the sources."""
    alone = isinstance(sources, str | os.PathLike) or getattr(sources, "ndim", 4) < 4
    given: list[Source] = [sources] if alone else list(sources)  # type: ignore[list-item, arg-type]
    if strange := [s for s in given if not isinstance(s, str | os.PathLike | np.ndarray)]:
        raise LeafjaxError(f"Expected files, folders or arrays, not {type(strange[0]).__name__}.")
    # Not resolved, so that a link is named as the user sees it.
    items = [s if isinstance(s, np.ndarray) else Path(os.path.abspath(s)) for s in given]  # noqa: PTH100
    paths = [item for item in items if isinstance(item, Path)]
    raise_if_any([f"{path} does not exist" for path in paths if not path.exists()], "the input")
    root = os.path.commonpath(
        [path if path.is_dir() else path.parent for path in paths] or [Path()]
    )

    photos: dict[str, Photo] = {}
    named = set(_without_masks([path for path in paths if not path.is_dir()]))
    for position, item in enumerate(items):
        if isinstance(item, np.ndarray):
            photos[f"array{position}"] = item
            continue
        for file in photos_below(item) if item.is_dir() else named & {item}:
            name = os.fsencode(file.relative_to(root).as_posix())
            photos[name.decode(errors="backslashreplace")] = file
    if not photos:
        where = ", ".join(map(str, paths)) or "an empty list"
        raise LeafjaxError(f"Found no JPEG, PNG, TIFF, WebP or BMP photos in {where}.")
    return photos


def pixels_of(photo: Photo) -> Image:
    return read_image(photo) if isinstance(photo, Path) else as_rgb(photo)


def digest_of(photo: Photo) -> bytes:
    """Changes with the photo's content, and takes no decoding."""
    if isinstance(photo, np.ndarray):
        return hashlib.sha256(repr((photo.shape, photo.dtype)).encode() + photo.tobytes()).digest()
    try:
        with photo.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise LeafjaxError(f"cannot read {photo}: {error.strerror}") from error


def photos_below(folder: Path) -> Iterator[Path]:
    return _walk(folder, frozenset())


def is_our_output(folder: Path) -> bool:
    """Whether it holds results or a model, whose tables are predictions and no labels."""
    return any((folder / name).exists() for name in ("run.json", "model.json", "experiment.json"))


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    if folder.resolve() in above:  # a link that leads in a circle
        return
    entries = sorted(
        (p for p in folder.iterdir() if not p.name.startswith(".")), key=_natural_order
    )
    folders = {path for path in entries if path.is_dir()}
    files = [path for path in entries if path not in folders]
    if others := [path for path in files if path.suffix.lower() in _OTHER_PHOTO_SUFFIXES]:
        log.warning("Left out %d files like %s. Export them as JPEG.", len(others), others[0])
    ours = {MASKS_FOLDER, *_CHARTS} if is_our_output(folder) else set()
    files = [path for path in files if path.name not in ours]
    yield from _without_masks(list(filter(is_image, files)))
    has_masks = any(path.name.lower() == "images" for path in folders)
    skipped = _SYSTEM_FOLDERS | ({"labels"} if has_masks else set()) | ours
    for path in entries:
        if path in folders and path.name.lower() not in skipped:
            yield from _walk(path, above | {folder.resolve()})


def _without_masks(files: list[Path]) -> list[Path]:
    """`plant001_fg.png` is a mask if `plant001_rgb.png` lies beside it."""
    stems = {(file.parent, file.stem.lower()) for file in files}

    def is_mask(file: Path) -> bool:
        match = _LCC_MASK.fullmatch(file.stem.lower())
        return match is not None and (file.parent, f"{match[1]}_rgb") in stems

    return [file for file in files if not is_mask(file)]


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    """day2 comes before day10."""
    parts = re.split(r"([0-9]+)", path.name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name
