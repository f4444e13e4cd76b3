"""Signs that one name stands for two plants, or two names for one."""

import collections
import itertools
import logging
import re
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from leafjax.errors import LeafjaxError
from leafjax.io.tables import Row
from leafjax.iteration import grouped
from leafjax.series.dates import MONTH
from leafjax.series.identity import (
    CAMERAS,
    NAME_COLUMNS,
    OUR_COLUMNS,
    SKIPPED,
    TRAYS,
    UNUSED,
    Identity,
    joined,
    loose,
    place_of,
)
from leafjax.series.patterns import placeholders_of
from leafjax.series.times import UNIT, kind_of

log = logging.getLogger(__name__)

_HOURS_APART = 0.25
_FEWEST_FOR_A_SERIES = 3
_TIME_IN_NAME = re.compile(
    rf"(?<![a-z])(?:{UNIT}[-_ ]?\d+(?:-\d+)?|\d+[-_ ]?{UNIT}(?!\d)|{MONTH})(?![a-z])"
    r"|(?:\d\d?[-_.]){0,2}20\d\d(?:[-_./]?\d\d?){0,2}|^\d{3}(?=canon|nikon|apple|_\w{4}$)",
    re.IGNORECASE,
)
"""The last is how cameras number their folders."""
_SAY_WHICH = (
    "If they are different, name the tray or field in a tray column or with {tray} in the pattern."
)
_SAY_ONE = "If they are the same, as in a time-lapse, give that one a name in the same way."
_SAY_CAMERA = (
    "If they are the same, tell the photos apart by a time or camera column, or with {time} or "
    "{camera}."
)


class _Photo(NamedTuple):
    time: float
    row: Row
    is_named: bool
    """Whether the user said what the photo shows: its one plant, or its tray or field."""
    camera: str


def check_names(
    rows: Sequence[Row], identities: Sequence[Identity], times: Sequence[float], pattern: str
) -> None:
    photos = collections.defaultdict(list)
    cameras = joined(rows, CAMERAS)
    for each, time, row, camera in zip(identities, times, rows, cameras, strict=True):
        photos[each.plant, each.group].append(
            _Photo(time, row, bool(each.tray) or not place_of(row), camera)
        )
    for own in photos.values():
        own.sort(key=lambda photo: photo.time)
    _check_spellings(photos)
    _check_resown(
        [own for own in photos.values() if not own[0].is_named and own[0].row.text("col")]
    )
    if not set(TRAYS) & set(placeholders_of(pattern)):
        _check_moves(photos)
    depth = len(re.findall(r"[/\\]", pattern))
    # The pots of a tray share their photos, which need checking only once.
    checked, repeats = set(), {}
    for (plant, _), own in photos.items():
        for view in grouped((photo.camera, photo) for photo in own).values():
            if (key := tuple((p.time, p.row.cells["image"]) for p in view)) not in checked:
                checked.add(key)
                _check_folders(plant, view, depth)
                _check_skipped(plant, view)
            if pairs := _simultaneous(view):
                _check_unused(plant, pairs)
                repeats[plant] = pairs
    _check_repeats(repeats)


def _check_spellings(photos: dict[tuple[str, str], list[_Photo]]) -> None:
    """Two plants p1 and P01 would be photographed on the same days."""
    seen: dict[tuple[str, str], str] = {}
    for (plant, group), own in photos.items():
        first = seen.setdefault((loose(plant), group), plant)
        if first != plant and not _days(own) & _days(photos[first, group]):
            raise LeafjaxError(
                f"There is a plant {first!r} on some days and {plant!r} on others. "
                "Spell one plant one way, or give two plants two unlike names."
            )


def _days(photos: Sequence[_Photo]) -> set[int]:
    return {round(photo.time) for photo in photos}


def _check_moves(photos: dict[tuple[str, str], list[_Photo]]) -> None:
    """A name that leaves one tray and comes up in another, no smaller, may be a moved plant."""
    namesakes = collections.defaultdict(list)
    for (_, group), own in photos.items():
        name, *site = map(own[0].row.text, ("plant", "experiment", "field"))
        if name:
            namesakes[name, group, *site].append(own)
    for (name, *_), parts in namesakes.items():
        parts.sort(key=lambda own: own[0].time)
        if len(parts) == 1 or _overlap(parts):
            continue
        last, first = parts[0][-1].row, parts[1][0].row
        if _goes_on(parts[0], parts[1]):
            raise LeafjaxError(
                f"{name} is in one tray until {last.cells['image']} and in another from "
                f"{first.cells['image']}. If the plant was moved, give the trays' column another "
                "name, such as position. If these are two plants, call that column experiment."
            )


def _goes_on(earlier: Sequence[_Photo], later: Sequence[_Photo]) -> bool:
    """Whether the later counts begin where the earlier ones end, give or take a leaf, or above."""
    before, after = (
        [count for photo in own if (count := photo.row.whole_number("count"))]
        for own in (earlier, later)
    )
    return bool(before and after) and after[0] + 1 >= before[-1]


def _restart(parts: Sequence[Sequence[_Photo]]) -> tuple[_Photo, _Photo] | None:
    """Photos of two parts in a row, if a pause and then smaller counts suggest a new sowing."""
    wait = max((b.time - a.time for own in parts for a, b in itertools.pairwise(own)), default=0)
    for earlier, later in itertools.pairwise(parts):
        if later[0].time - earlier[-1].time > max(3 * wait, 7) and not _goes_on(earlier, later):
            return earlier[0], later[0]
    return None


def _check_resown(pots: Sequence[Sequence[_Photo]]) -> None:
    """Most pots of an unnamed tray start again after its longest pause, if it is another tray."""
    restarts = []
    for own in pots:
        if len(grown := [photo for photo in own if photo.row.whole_number("count")]) > 1:
            at = max(range(1, len(grown)), key=lambda n: grown[n].time - grown[n - 1].time)
            restarts.append(_restart([grown[:at], grown[at:]]))
    if 2 * len(pairs := list(filter(None, restarts))) > len(restarts):
        raise _doubt("", pairs[0], "begin two series, and the counts start again", _SAY_ONE)


def _overlap(parts: Iterable[Sequence[_Photo]]) -> tuple[_Photo, _Photo] | None:
    """Photos of two parts, if one begins before the other has ended."""
    pairs = itertools.pairwise(parts)
    return next(((a[0], b[0]) for a, b in pairs if b[0].time <= a[-1].time), None)


def _folders(row: Row) -> list[str]:
    return row.cells["image"].replace("\\", "/").split("/")[:-1]


def _check_folders(plant: str, photos: Sequence[_Photo], depth: int) -> None:
    """Folders may divide a plant's photos by time. The last `depth` are in the pattern."""
    paths = [_folders(photo.row) for photo in photos]
    if paths.count(paths[0]) == len(paths):
        return
    levels = max(map(len, paths))
    for level in range(levels):
        names = []
        for path in paths:
            *above, name = (path + [""] * levels)[: level + 1]
            names.append("/".join([*above, name]) if name.isdecimal() else name)  # as in 2024/03/15
        if len(parts := grouped(zip(names, photos, strict=True))) == 1:
            continue
        if pair := _overlap(parts.values()):
            raise _doubt(plant, pair, "lie in different folders", _SAY_CAMERA)
        if level < levels - depth and not _are_periods(parts):
            first, second, *_ = parts.values()
            stars = "*/" * (levels - depth - level)
            mend = f"If they are the same, begin the pattern with {stars} or make it {stars}*."
            raise _doubt(plant, (first[0], second[0]), "lie in different folders", mend)


def _are_periods(folders: dict[str, list[_Photo]]) -> bool:
    """Whether each is of one day, or is named for its week or month and leads on to the next."""
    parts = list(folders.values())
    if all(own[-1].time - own[0].time < 1 for own in parts):
        return True
    rests = {_TIME_IN_NAME.sub("", name).strip("-_. ") for name in folders}
    return len(rests) == 1 and not _restart(parts)


def _check_skipped(plant: str, photos: Sequence[_Photo]) -> None:
    """Text of the file names that nothing reads may tell two series apart."""

    def unread(row: Row) -> str:
        if SKIPPED in row.cells or photos[0].is_named:
            return row.cells.get(SKIPPED, "").casefold()
        name = re.split(r"[/\\]", row.cells["image"])[-1]
        before_time, *rest = _TIME_IN_NAME.split(name)
        return before_time if rest and before_time else re.split(r"[-_ .]", name)[0]

    series = _series(photos, [unread(photo.row) for photo in photos])
    if pair := _overlap(series):
        raise _doubt(plant, pair, "begin two series of names", _SAY_CAMERA)
    if pair := _restart(series):
        raise _doubt(plant, pair, "begin two series, and the counts start again", _SAY_CAMERA)


def _series(photos: Sequence[_Photo], texts: Sequence[str]) -> list[list[_Photo]]:
    parts = grouped(zip(texts, photos, strict=True)).items()
    return [own for text, own in parts if text and len(own) >= _FEWEST_FOR_A_SERIES]


def _check_unused(plant: str, pairs: Sequence[tuple[_Photo, _Photo]]) -> None:
    """A column such as block or line may be all that tells two plants of one name apart."""
    photos = list({id(photo): photo for pair in pairs for photo in pair}.values())
    for cell in photos[0].row.cells:
        column = cell.removeprefix(UNUSED)
        if column in (*OUR_COLUMNS, *NAME_COLUMNS) or "_" in column or kind_of(column):
            continue
        texts = [photo.row.cells.get(cell, "") for photo in photos]
        always_differs = all(a.row.text(cell) != b.row.text(cell) for a, b in pairs)
        if always_differs and (pair := _overlap(_series(photos, texts))):
            first, second = (photo.row.cells["image"] for photo in pair)
            raise LeafjaxError(
                f"{first} and {second} differ in {column}, so they may show two plants named "
                f"{plant}. If so, call that column group, treatment or tray; if not, camera."
            )


def _simultaneous(photos: Sequence[_Photo]) -> list[tuple[_Photo, _Photo]]:
    """Photos in a row that are of one round of photography, unlike those of a time-lapse."""
    pairs = [
        (a, b)
        for a, b in itertools.pairwise(photos)
        if a.row.cells["image"] != b.row.cells["image"]
    ]
    waits = sorted(b.time - a.time for a, b in pairs)
    least = _HOURS_APART
    if waits and (photos[0].is_named or photos[0].row.text("plant")):
        least = min(least, waits[len(waits) * 9 // 10] / 20)
    return [(a, b) for a, b in pairs if b.time - a.time < least or b.time == a.time]


def _check_repeats(repeats: dict[str, list[tuple[_Photo, _Photo]]]) -> None:
    """A named plant may be photographed twice, but its counts then agree."""
    gaps = {}
    for plant, pairs in repeats.items():
        for a, b in pairs:
            if not a.is_named:
                raise _doubt(plant, (a, b), "are hours apart at most", _SAY_ONE)
            if _folders(a.row) != _folders(b.row):
                raise _doubt(plant, (a, b), "are hours apart at most", _SAY_CAMERA)
        counts = [[photo.row.whole_number("count") for photo in pair] for pair in pairs]
        own = [abs(a - b) / max(1, (a + b) / 20) for a, b in counts if a and b]
        if len(own) > 1:
            gaps[plant] = statistics.mean(own)
    if gaps and (statistics.mean(gaps.values()) > 1 or max(gaps.values()) > 2.5):
        plant = max(gaps, key=gaps.__getitem__)
        raise _doubt(plant, repeats[plant][-1], "are of one time but disagree", _SAY_CAMERA)
    if repeats:
        plant, ((a, b), *_) = next(iter(repeats.items()))
        names = a.row.cells["image"], b.row.cells["image"]
        log.warning("%s and %s are of one time, and both are taken to show %s", *names, plant)


def _doubt(plant: str, pair: tuple[_Photo, _Photo], reason: str, mend: str) -> LeafjaxError:
    first, second = (photo.row.cells["image"] for photo in pair)
    row = pair[0].row
    what = "fields" if row.text("plot") else "trays" if row.text("col") else f"plants named {plant}"
    return LeafjaxError(
        f"{first} and {second} {reason}, so they may show two {what}. {_SAY_WHICH} {mend}"
    )
