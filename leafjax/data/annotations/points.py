"""From any annotation files to one set of points for each image."""

import collections
import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from leafjax.data.annotations import formats
from leafjax.data.annotations.marks import Annotated
from leafjax.data.images import open_upright
from leafjax.data.names import rows_by_image
from leafjax.data.photos import is_our_output
from leafjax.data.sample import Points
from leafjax.data.tables import Row
from leafjax.errors import LeafjaxError

log = logging.getLogger(__name__)

Found = Mapping[Path, Sequence[Annotated]]
"""By annotation file."""

_MOST_CLASSES_NAMED = 12


def read_annotations(source: Path) -> Found:
    """One file, or every file below a folder that is in a known format."""
    if not source.exists():
        raise LeafjaxError(f"{source} does not exist.")
    read = {file: formats.read_file(file) for file in annotation_files(source)}
    return {file: images for file, images in read.items() if images is not None}


def annotation_files(source: Path) -> list[Path]:
    """Subfolders of leafjax's own results are passed over."""
    if not source.is_dir():
        return [source]
    files = []
    for path in sorted(p for p in source.iterdir() if not p.name.startswith((".", "__MACOSX"))):
        if path.is_file() and path.suffix.lower() in formats.SUFFIXES:
            files.append(path)
        elif path.is_dir() and not path.is_symlink() and not is_our_output(path):
            files += annotation_files(path)
    return files


def named_files(found: Found, photos: Sequence[Path], folder: Path) -> dict[str, Path]:
    """The photo below `folder` for each name that the annotations use."""
    named = {
        each.image: file for file in found for each in found[file] if each.marks or each.is_finished
    }
    rows = [Row(str(file), {"image": name}) for name, file in named.items()]
    matched = rows_by_image(rows, list(photos), folder)
    return {row.cells["image"]: photo for photo in matched for row in matched[photo]}


def points_by_image(
    found: Found, files: Mapping[str, Path], only_class: str | None = None
) -> dict[str, Points]:
    """Images that may never have been annotated are left out. `files` need not know every name."""
    entries = [each for images in found.values() for each in images]
    _refuse_repeats(found, files)
    wanted = _classes(entries, only_class)
    uses_dots = any(m.is_dot for each in entries for m in each.marks if m.label in wanted)
    marks, looked_at, shapes = collections.defaultdict(list), set(), collections.Counter[str]()
    for each in entries:
        own = [mark for mark in each.marks if mark.label in wanted]
        kept = np.reshape([m[:2] for m in own if m.is_dot == uses_dots], (-1, 2))
        marks[each.image].append(kept * [_size(each, files)] if each.in_fractions and own else kept)
        shapes[each.image] += len(own) - len(kept)
        if each.marks or each.is_finished:
            looked_at.add(each.image)
    points = {name: np.concatenate(parts) for name, parts in marks.items()}
    # An image that has only boxes, among dotted ones, is not empty.
    known = {n: p for n, p in points.items() if len(p) or (n in looked_at and not shapes[n])}
    if shapes.total():
        log.info("Used the dots, and left out %d boxes and other shapes", shapes.total())
    if unknown := [name for name in points if name not in known]:
        log.info(
            "Left out %d images that may not be annotated, such as %s", len(unknown), unknown[0]
        )
    return known


def _classes(entries: Iterable[Annotated], only_class: str | None) -> set[str]:
    numbers = collections.Counter(mark.label for each in entries for mark in each.marks)
    listed = ", ".join(
        f"{name or '(none)'} ({n})" for name, n in numbers.most_common(_MOST_CLASSES_NAMED)
    )
    if only_class is None:
        if len(numbers) > 1:
            log.warning("Pooled %d classes: %s. --class picks one.", len(numbers), listed)
        return set(numbers)
    if not (wanted := {name for name in numbers if str(name).casefold() == only_class.casefold()}):
        raise LeafjaxError(f"There is no class {only_class}. The classes are: {listed}.")
    return wanted


def _refuse_repeats(found: Found, files: Mapping[str, Path]) -> None:
    """Two exports of one image would double its count."""
    first: dict[object, tuple[Path, str]] = {}
    for file, images in found.items():
        for each in images:
            here = file, each.image
            if (
                each.marks
                and (other := first.setdefault(files.get(each.image, each.image), here)) != here
            ):
                raise LeafjaxError(
                    f"{each.image} is annotated twice, in {other[0]} and in {file}. Keep one."
                )


def _size(annotated: Annotated, files: Mapping[str, Path]) -> tuple[int, int]:
    if annotated.image not in files:
        raise LeafjaxError(
            f"The boxes of {annotated.image} are fractions of its size. Give --images DIR."
        )
    return open_upright(files[annotated.image]).size
