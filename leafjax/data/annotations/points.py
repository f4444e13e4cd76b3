"""From any annotation files to one set of points for each image."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from leafjax.data.annotations import placing
from leafjax.data.annotations.marks import Annotated
from leafjax.data.annotations.objects import objects_of
from leafjax.data.names import Mention, PhotoTree, find_named, photo_by_mention
from leafjax.data.sample import Points
from leafjax.errors import LeafjaxError, raise_if_any

log = logging.getLogger(__name__)

Found = Mapping[Path, Sequence[Annotated]]
"""By annotation file."""

_MOST_IMAGES_NAMED = 10


class _Entry(NamedTuple):
    mention: Mention
    annotated: Annotated
    photo: Path | None


def named_photos(found: Found, tree: PhotoTree) -> dict[Mention, Path]:
    """The photo for each name that the annotations use. Only a marked one must exist."""
    entries = [(Mention(file, each.image), each) for file in found for each in found[file]]
    # An empty text file may be anything.
    needed = {m for m, e in entries if e.marks or (e.is_finished and e.unit != "fraction")}
    others = (
        find_named([mention for mention, _ in entries], tree) if len(needed) < len(entries) else {}
    )
    photos = photo_by_mention({m: str(m.file) for m, _ in entries if m in needed}, tree)
    return {mention: each[0] for mention, each in others.items() if len(each) == 1} | photos


def points_by_mention(
    found: Found, photos: Mapping[Mention, Path], only_class: str | None = None
) -> dict[Mention, Points]:
    """In pixels of the upright photo, where `photos` has it. Images whose count is not known are
    left out, and named in the log."""
    entries = [
        _Entry(mention := Mention(file, each.image), each, photos.get(mention))
        for file in found
        for each in found[file]
    ]
    entries = [e for e in entries if e.photo or e.annotated.marks or e.annotated.unit != "fraction"]
    _refuse_repeats(entries)
    objects = objects_of([entry.annotated for entry in entries], only_class)
    uses_dots = any(mark.is_dot for marks in objects for mark in marks)
    known, unknown, crowded, shapes = [], [], [], 0
    for entry, marks in zip(entries, objects, strict=True):
        kept = [mark for mark in marks if mark.is_dot == uses_dots]
        shapes += len(marks) - len(kept)
        if any(mark.is_crowd for mark in kept):
            crowded.append(entry)
        # An image that has only boxes, among dotted ones, is not empty.
        elif kept or (not marks and _was_looked_at(entry.annotated)):
            known.append((entry, np.reshape([mark[:2] for mark in kept], (-1, 2))))
        else:
            unknown.append(entry)
    if shapes:
        log.info("Used the dots, and left out %d boxes and other shapes", shapes)
    _name(crowded, "Left out %d images with a crowd region, whose number of objects is unknown: %s")
    _name(unknown, "Left out %d images that have no dots and may never have been opened: %s")
    blank = [e for e, _ in known if e.annotated.unit == "fraction" and not e.annotated.marks]
    _name(blank, "%d empty label files count as 0. Delete any whose photo was never opened: %s")
    return _placed(known)


def _was_looked_at(annotated: Annotated) -> bool:
    return bool(annotated.marks) or annotated.is_finished


def _name(entries: Sequence[_Entry], message: str) -> None:
    names = (
        e.mention.file.name if e.annotated.unit == "fraction" else e.mention.name for e in entries
    )
    if entries:
        log.warning(message, len(entries), listed(names))


def listed(names: Iterable[object]) -> str:
    texts = list(map(str, names))
    return ", ".join(texts[:_MOST_IMAGES_NAMED] + ["..."] * (len(texts) > _MOST_IMAGES_NAMED))


def _placed(known: Sequence[tuple[_Entry, Points]]) -> dict[Mention, Points]:
    headers = {
        entry.mention: placing.read_header(entry.photo)
        for entry, points in known
        if entry.photo and len(points) and placing.needs_header(entry.annotated)
    }
    sized = [(entry, headers[entry.mention]) for entry, _ in known if entry.mention in headers]
    # A photo that is upside down has the same size both ways, but its neighbours may tell.
    frames = {placing.shows_stored_frame(entry.annotated, header) for entry, header in sized}
    stored = frames - {None} == {True}
    placed, problems = {}, []
    for (mention, annotated, _), points in known:
        try:
            placed[mention] = placing.place(points, annotated, headers.get(mention), stored=stored)
        except LeafjaxError as error:
            problems.append(f"{mention.file}: {error}")
    raise_if_any(problems, "the annotations")
    resized = [entry for entry, header in sized if placing.is_resized(entry.annotated, header)]
    _name(resized, "%d images were marked at another size, so their dots were scaled: %s")
    stacks = [entry for entry, _ in known if entry.annotated.slices > 1]
    _name(stacks, "Pooled the dots of several slices in %d images: %s")
    return placed


def _refuse_repeats(entries: Iterable[_Entry]) -> None:
    """Two exports, uploads or annotators of one image would double its count."""
    first: dict[object, _Entry] = {}
    problems = []
    for entry in entries:
        mention, annotated, photo = entry
        if not _was_looked_at(annotated):
            continue
        name = annotated.original_name or annotated.image
        other = first.setdefault(photo or name, entry)
        if other is not entry and (annotated.marks or other.annotated.marks):
            places = " and in ".join(map(str, dict.fromkeys([other.mention.file, mention.file])))
            problems.append(
                f"{photo.name if photo else name} is annotated twice, in {places}. Keep one "
                "annotator's or upload's marks, or give different photos different names"
            )
    raise_if_any(problems, "the annotations")
