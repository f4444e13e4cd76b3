"""From any annotation files to one set of points for each image."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from leafjax.errors import LeafjaxError, listed, raise_if_any
from leafjax.io.annotations import alignment
from leafjax.io.annotations.marks import Annotated
from leafjax.io.annotations.objects import objects_of
from leafjax.io.arrays import Points
from leafjax.io.names import Mention, PhotoTree, find_named, photo_by_mention
from leafjax.iteration import grouped

log = logging.getLogger(__name__)

Found = Mapping[Path, Sequence[Annotated]]
"""By annotation file."""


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
    renamed = _renamed([mention for mention, each in entries if each.is_sidecar], tree)
    places = {m: str(m.file) for m, _ in entries if m in needed and m not in renamed}
    photos = photo_by_mention(places, tree) | renamed
    return {mention: each[0] for mention, each in others.items() if len(each) == 1} | photos


def _renamed(sidecars: Iterable[Mention], tree: PhotoTree) -> dict[Mention, Path]:
    """A file that was renamed or copied for another photo still holds the old name."""

    def is_namesake(mention: Mention) -> bool:
        return PureWindowsPath(mention.name).stem == mention.file.stem

    # With its own name, a path into another folder says that the photo is not this one.
    doubted = (m for m in sidecars if not is_namesake(m) or PureWindowsPath(m.name).name == m.name)
    own = {m: Mention(m.file, m.file.stem) for m in doubted}
    found = find_named([*own, *own.values()], tree) if own else {}
    namesakes = {m: found[own[m]][0] for m in own if len(found[own[m]]) == 1}
    problems = [
        f"{m.file} is named after {photo.name}, but names the image {m.name} inside. Correct one"
        for m, photo in namesakes.items()
        if found[m] and photo not in found[m] and not is_namesake(m)
    ]
    raise_if_any(problems, "the annotations")
    renamed = {m: photo for m, photo in namesakes.items() if not found[m]}
    if renamed:
        log.warning(
            "%d files name an image that is missing, so each is of the photo with its own name: %s",
            *(len(renamed), listed(m.file.name for m in renamed)),
        )
    return renamed


def points_by_mention(
    found: Found,
    photos: Mapping[Mention, Path],
    only_class: str | None = None,
    *,
    may_lack_class: bool = False,
) -> dict[Mention, Points]:
    """In pixels of the upright photo, where `photos` has it. Images whose count is not known are
    left out, and named in the log."""
    entries = [
        _Entry(mention := Mention(file, each.image), each, photos.get(mention))
        for file in found
        for each in found[file]
    ]
    entries = [e for e in entries if e.photo or e.annotated.marks or e.annotated.unit != "fraction"]
    entries = _once_each(entries)
    annotated = [entry.annotated for entry in entries]
    objects = objects_of(annotated, only_class, may_lack_class=may_lack_class)
    uses_dots = any(mark.is_dot for marks in objects for mark in marks)
    known, unknown, crowded, shapes = [], [], [], 0
    for entry, marks in zip(entries, objects, strict=True):
        kept = [mark for mark in marks if mark.is_dot == uses_dots]
        shapes += len(marks) - len(kept)
        if any(mark.is_crowd for mark in kept):
            crowded.append(entry)
        # An image that has only boxes, among dotted ones, is not empty.
        elif kept or (not marks and _was_looked_at(entry.annotated)):
            known.append((entry, np.array([mark[:2] for mark in kept], float).reshape(-1, 2)))
        else:
            unknown.append(entry)
    if shapes:
        log.info("Used the dots, and left out %d boxes and other shapes", shapes)
    _name(crowded, "Left out %d images with a crowd region, whose number of objects is unknown: %s")
    _name(unknown, "Left out %d images that have no dots and may never have been opened: %s")
    blank = [e for e, _ in known if e.annotated.unit == "fraction" and not e.annotated.marks]
    _name(blank, "%d empty label files count as 0. Delete any whose photo was never opened: %s")
    _refuse_fractions(known)
    return _placed(known)


def _refuse_fractions(known: Sequence[tuple[_Entry, Points]]) -> None:
    by_file = grouped(
        (e.mention.file, points) for e, points in known if e.annotated.unit == "pixel"
    )
    for file, each in by_file.items():
        if ((points := np.concatenate(each)) <= 1).all() and (points % 1).any():
            raise LeafjaxError(
                f"All points in {file} lie within the first pixel, so they seem to be fractions of "
                "the photo's size. Give them in pixels."
            )


def _was_looked_at(annotated: Annotated) -> bool:
    return bool(annotated.marks) or annotated.is_finished


def _name(entries: Sequence[_Entry], message: str) -> None:
    names = (
        e.mention.file.name if e.annotated.unit == "fraction" else e.mention.name for e in entries
    )
    if entries:
        log.warning(message, len(entries), listed(names))


def _placed(known: Sequence[tuple[_Entry, Points]]) -> dict[Mention, Points]:
    headers = {
        entry.mention: alignment.read_header(entry.photo)
        for entry, points in known
        if entry.photo and len(points) and alignment.needs_header(entry.annotated)
    }
    sized = [(entry, headers[entry.mention]) for entry, _ in known if entry.mention in headers]
    # A photo that is upside down has the same size both ways, but its neighbours may tell.
    frames = {alignment.shows_stored_frame(entry.annotated, header) for entry, header in sized}
    stored = frames - {None} == {True}
    placed, problems = {}, []
    for (mention, annotated, _), points in known:
        try:
            placed[mention] = alignment.place(
                points, annotated, headers.get(mention), stored=stored
            )
        except LeafjaxError as error:
            problems.append(f"{mention.file}: {error}")
    raise_if_any(problems, "the annotations")
    resized = [entry for entry, header in sized if alignment.is_resized(entry.annotated, header)]
    _name(resized, "%d images were marked at another size, so their dots were scaled: %s")
    stacks = [entry for entry, _ in known if entry.annotated.slices > 1]
    _name(stacks, "Pooled the dots of several slices in %d images: %s")
    return placed


def _once_each(entries: Iterable[_Entry]) -> list[_Entry]:
    """Two exports, uploads or annotators of one image would double its count. A project and its
    export agree, so one of them stands for both."""
    first: dict[object, _Entry] = {}
    kept, problems = [], []
    for entry in entries:
        mention, annotated, photo = entry
        name = annotated.original_name or annotated.image
        other = first.setdefault(photo or name, entry) if _was_looked_at(annotated) else entry
        if other is entry or not (annotated.marks or other.annotated.marks):
            kept.append(entry)
        elif not photo or other.mention.file == mention.file or other.annotated != annotated:
            places = " and in ".join(map(str, dict.fromkeys([other.mention.file, mention.file])))
            if other.mention.name != mention.name:
                places += f", as {other.mention.name} and as {mention.name}"
            problems.append(
                f"{photo.name if photo else name} is annotated twice, in {places}. Keep one "
                "annotator's or upload's marks, or give different photos different names"
            )
    raise_if_any(problems, "the annotations")
    return kept
