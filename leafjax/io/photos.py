"""The photos among whatever files, folders and arrays a user names."""

import collections
import contextlib
import dataclasses
import functools
import glob
import hashlib
import logging
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageOps

from leafjax.errors import LeafjaxError, raise_if_any
from leafjax.io import images
from leafjax.io.arrays import Image
from leafjax.io.files import file_digest
from leafjax.io.images import as_rgb, is_image, read_image
from leafjax.io.run_record import read_json, read_record
from leafjax.iteration import in_threads

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Page:
    """One photo of a stack."""

    file: Path
    index: int

    def __fspath__(self) -> str:
        return str(self.file)


Photo = Path | Page | np.ndarray
Source = str | os.PathLike[str] | np.ndarray | PIL.Image.Image
LeftOut = dict[str, list[Path]]
"""Files that may be photos and get no row, by the message that says why."""

PICTURES_FOLDER = "leafjax_pictures"
"""Where a large report keeps its pictures, which are no photos to count."""
MASKS_FOLDER = "masks"
"""Where AutoCount writes its instance masks, which are no photos either."""
_SECONDS_TO_SETTLE = 5
_CHARTS = {"examples.png", "precision_recall.png", "groups.png"}
_SYSTEM_FOLDER = re.compile(
    rf"__macosx|@eadir|\$recycle\.bin|system volume information|{PICTURES_FOLDER}|"
    r"\.(git|venv|cache|leafjax|thumbnails|trash.*|ipynb_checkpoints|appledouble)"
)
_LCC_MASK = re.compile(r"(.*)_(centers|label|fg)")
_UNREAD_SUFFIXES = {
    *images.RAW_SUFFIXES,
    *(".jxl", ".jxr", ".psd", ".psb", ".xcf", ".exr", ".pfm", ".qoi", ".fit", ".fits", ".dcm"),
    *(".czi", ".lif", ".nd2", ".oib", ".oir", ".vsi", ".ecw", ".sid", ".bil", ".bip", ".bsq"),
    *(".hdr", ".img", ".vrt", ".fimg", ".pim", ".avi", ".mp4", ".mov", ".mkv", ".wmv"),
}
_NO_PHOTO_SUFFIXES = {".txt", ".csv", ".json", ".xml", ".ovr", ".msk", ".thm"}
_UNREAD = "whose format is not read. Export them as JPEG or TIFF"
_MISNAMED = "that are images without an image's suffix. Rename them to use them"
_HIDDEN = "that are hidden. Rename them or their folder to use them"
_LABELS = "in a folder of labels beside a folder of images. Name that folder to use them"
_MASKS = "as the masks of a photo named _rgb"


def find_photos(sources: Source | Iterable[Source]) -> dict[str, Photo]:
    """Each photo once, named by its path from the nearest folder that holds all the sources.

    The pages of a stack are named stack.tif#1, stack.tif#2 and so on.
    """
    given = list(map(plain_source, each_source(sources)))
    given = [match for source in given for match in _expanded(source)]
    # Not resolved, so that a link is named as the user sees it.
    items = [s if isinstance(s, np.ndarray) else Path(os.path.abspath(s)) for s in given]  # noqa: PTH100
    paths = [item for item in items if isinstance(item, Path)]
    raise_if_any([f"{path} does not exist" for path in paths if not path.exists()], "the input")
    roots = roots_of([path if path.is_dir() else path.parent for path in paths])

    photos: dict[str, Photo] = {}
    left_out: LeftOut = collections.defaultdict(list)
    named = set(_without_masks([path for path in paths if not path.is_dir()], left_out))
    for position, item in enumerate(items):
        if isinstance(item, np.ndarray):
            photos[f"array{position}"] = item
            continue
        root, prefix = roots[item.anchor.lower()]
        for file in _walk(item, frozenset(), left_out) if item.is_dir() else named & {item}:
            name = os.fsencode((prefix / file.relative_to(root)).as_posix())
            photos |= _pages(name.decode(errors="backslashreplace"), file)
    _report(left_out)
    if not photos:
        where = ", ".join(map(str, paths)) or "an empty list"
        raise LeafjaxError(f"Found no JPEG, PNG, TIFF or other readable photos in {where}.")
    return photos


def each_source(sources: Any) -> Iterable[Any]:
    """A batch has four axes."""
    is_one = isinstance(sources, str | bytes) or getattr(sources, "ndim", 4) < 4
    return [sources] if is_one or not isinstance(sources, Iterable) else sources


def plain_source(source: object) -> str | os.PathLike[str] | np.ndarray:
    """An image in memory becomes NumPy's."""
    if isinstance(source, PIL.Image.Image):
        return images.from_pillow(PIL.ImageOps.exif_transpose(source))
    if hasattr(source, "__array__"):
        return np.asarray(source)
    if not isinstance(source, str | os.PathLike):
        raise LeafjaxError(f"Expected files, folders or arrays, not {type(source).__name__}.")
    return source


def _expanded[T](source: T) -> list[T | str]:
    """Windows' shells leave *.jpg to the program."""
    if isinstance(source, str) and not os.path.lexists(source):
        return [*sorted(glob.glob(source))] or [source]  # noqa: PTH207
    return [source]


def roots_of(folders: Sequence[PurePath]) -> dict[str, tuple[PurePath, PurePath]]:
    """For each drive in lower case: the folder that names start from, and what precedes them.

    No folder holds two Windows drives, so D:/trial/day1 and E:/day2 become D/day1 and E/day2.
    """
    roots: dict[str, PurePath] = {}
    for folder in dict.fromkeys(folders):
        root = roots.get(folder.anchor.lower(), folder)
        roots[folder.anchor.lower()] = next(filter(folder.is_relative_to, [root, *root.parents]))
    found, taken = {}, set()
    for anchor, root in sorted(roots.items()):
        drive = "_".join(re.findall(r"\w+", root.anchor))
        while drive.lower() in taken:
            drive += "_"
        taken.add(drive.lower())
        found[anchor] = root, type(root)(drive, root.name) if len(roots) > 1 else type(root)()
    return found


def pixels_of(photo: Photo) -> Image:
    if isinstance(photo, Page):
        return images.read_page(photo.file, photo.index)
    return read_image(photo) if isinstance(photo, Path) else as_rgb(photo)


def digest_of(photo: Photo) -> bytes:
    """Changes with the photo's content, and takes no decoding."""
    if isinstance(photo, np.ndarray):
        return hashlib.sha256(repr((photo.shape, photo.dtype)).encode() + photo.tobytes()).digest()
    try:
        if isinstance(photo, Path):
            return _file_digest(photo)
        whole = _version_digest(images.version_of(photo.file))
        return hashlib.sha256(whole + b"%d" % photo.index).digest()
    except OSError as error:
        raise LeafjaxError(f"cannot read {os.fspath(photo)}: {error.strerror}") from error


def content_digests(photos: Mapping[str, Photo]) -> dict[str, bytes]:
    """Empty for a photo that cannot be read."""

    def digest(photo: Photo) -> bytes:
        with contextlib.suppress(LeafjaxError):
            return digest_of(photo)
        return b""

    return dict(zip(photos, in_threads(digest, photos.values()), strict=True))


def short(digest: bytes) -> str:
    return digest.hex()[:12]


def short_digests(photos: Mapping[str, Photo]) -> dict[str, str]:
    return {name: short(digest) for name, digest in content_digests(photos).items()}


def photos_below(folder: Path) -> Iterator[Path]:
    left_out: LeftOut = collections.defaultdict(list)
    yield from _walk(folder, frozenset(), left_out)
    _report(left_out)


def is_our_output(folder: Path) -> bool:
    """Whether it holds results or a model, whose tables are predictions and no labels."""
    return (
        read_record(folder) is not None
        or {"format_version", "config"} <= read_json(folder / "model.json").keys()
        or {"format_version", "data_digest"} <= read_json(folder / "experiment.json").keys()
    )


def _file_digest(path: Path) -> bytes:
    """A review counts the same photos again and again. A new file's time may not show a change."""
    version = images.version_of(path)
    is_settled = time.time() - version.modified / 1e9 > _SECONDS_TO_SETTLE
    return _version_digest(version) if is_settled else file_digest(path)


@functools.lru_cache(2**17)
def _version_digest(version: images.Version) -> bytes:
    return file_digest(version.path)


def _pages(name: str, file: Path) -> dict[str, Photo]:
    try:
        labels = [] if file.suffix.lower() in images.JPEG_SUFFIXES else images.page_labels(file)
    except LeafjaxError:
        labels = []  # reported in its row
    if len(labels) < 2:
        return {name: file}
    return {f"{name}#{label}": Page(file, index) for index, label in enumerate(labels)}


def _walk(folder: Path, above: frozenset[Path], left_out: LeftOut) -> Iterator[Path]:
    if folder.resolve() in above:  # a link that leads in a circle
        return
    try:
        entries = sorted(folder.iterdir(), key=_natural_order)
        folders = dict.fromkeys(path for path in entries if path.is_dir())
    except OSError as error:
        log.warning("Left out the folder %s: %s.", folder, error.strerror)
        return
    ours = set(_CHARTS) if is_our_output(folder) else set()
    if ours and (record := read_record(folder)) and MASKS_FOLDER in record.files:
        ours.add(MASKS_FOLDER)
    files = [path for path in entries if path not in folders and path.name not in ours]
    for path in files:
        if not is_image(path) and (reason := _why_left_out(path)):
            left_out[reason].append(path)
    yield from _without_masks(list(filter(is_image, files)), left_out)
    has_labels = any(path.name.lower() == "images" for path in folders)
    for path in folders:
        name = path.name.lower()
        if name in ours or _SYSTEM_FOLDER.fullmatch(name):
            continue
        below = _walk(path, above | {folder.resolve()}, left_out)
        if name.startswith(".") or (has_labels and name == "labels"):
            left_out[_LABELS if name == "labels" else _HIDDEN] += list(below)
        else:
            yield from below


def _why_left_out(path: Path) -> str | None:
    """None for a file that is no photo."""
    suffix = path.suffix.lower()
    if path.name.startswith("._") or suffix in _NO_PHOTO_SUFFIXES or not path.is_file():
        return None
    if suffix in images.IMAGE_SUFFIXES:
        return _HIDDEN
    if suffix in _UNREAD_SUFFIXES:
        return _UNREAD
    try:
        with images.reading(path) as stream:
            if not images.is_tiff(stream):
                PIL.Image.open(stream, formats=("JPEG", "PNG"))
    except LeafjaxError:
        return None
    return _MISNAMED


def _report(left_out: LeftOut) -> None:
    for reason, files in left_out.items():
        # One of each suffix, so that a few HEIC photos do not hide behind many raw files.
        examples = list({file.suffix.lower(): str(file) for file in reversed(files)}.values())
        if files:
            level = logging.INFO if reason == _MASKS else logging.WARNING
            listed = ", ".join(sorted(examples)[:10])
            log.log(level, "Left out %d files (such as %s) %s.", len(files), listed, reason)


def _without_masks(files: list[Path], left_out: LeftOut) -> list[Path]:
    """`plant001_fg.png` is a mask if `plant001_rgb.png` lies beside it."""
    stems = {(file.parent, file.stem.lower()) for file in files}

    def is_mask(file: Path) -> bool:
        match = _LCC_MASK.fullmatch(file.stem.lower())
        return match is not None and (file.parent, f"{match[1]}_rgb") in stems

    left_out[_MASKS] += filter(is_mask, files)
    return [file for file in files if not is_mask(file)]


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    """day2 comes before day10."""
    parts = re.split(r"([0-9]+)", path.name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name
