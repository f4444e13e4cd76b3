"""Which counts are of one plant. A name alone does not say so."""

import collections
import itertools
import logging
import re
import statistics
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from leafjax.data.tables import NO_VALUE, Row
from leafjax.errors import LeafjaxError
from leafjax.series.dates import MONTH
from leafjax.series.times import UNIT

log = logging.getLogger(__name__)

TRAYS = ("experiment", "field", "plate", "tray")
GROUPS = ("group", "genotype", "accession", "variety", "treatment")
CAMERAS = ("camera", "view", "shot")
FIELDS = ("plant", "row", "col", "plot", *TRAYS, *GROUPS, *CAMERAS)
SKIPPED = "skipped_text"
"""The cell for what the pattern's stars passed over. No column has an underscore."""

_HOURS_APART = 0.25
_FEWEST_FOR_A_SERIES = 3
_TIME_IN_FOLDER = re.compile(
    rf"(?<![a-z])(?:{UNIT}[-_ ]?\d+(?:-\d+)?|\d+[-_ ]?{UNIT}|{MONTH})(?![a-z])"
    r"|(?:\d\d?[-_.]){0,2}20\d\d(?:[-_./]?\d\d?){0,2}|^\d{3}(?=canon|nikon|apple|_\w{4}$)",
    re.IGNORECASE,
)
"""The last is how cameras number their folders."""
_SAY_WHICH = (
    "If they are different, name the tray or field in a tray column or with {tray} in the pattern."
)
_SAY_CAMERA = "If they are the same, tell the photos apart by a camera column or with {camera}."


class Identity(NamedTuple):
    plant: str
    group: str
    tray: str
    """Or field. Empty if it has no name."""
    pot: tuple[int, int] | None


class _Photo(NamedTuple):
    time: float
    row: Row
    is_named: bool
    """Whether the user said what the photo shows: its one plant, or its tray or field."""


def has_identity(row: Row) -> bool:
    return bool(row.text("plant") or _place(row))


def position(row: Row, column: str) -> str:
    """A row or column: a number however it is written, or a letter as on a well plate."""
    if (text := row.text(column)) is None:
        return ""
    if any(map(str.isalpha, text[:1] + text[-1:])) and text.lower() not in NO_VALUE:
        return text
    number = row.whole_number(column)
    return "" if number is None else str(number)


def pot_of(row: Row) -> tuple[int, int] | None:
    line, column = position(row, "row"), position(row, "col")
    return (int(line), int(column)) if line.isdecimal() and column.isdecimal() else None


def _place(row: Row) -> str:
    line, column = position(row, "row"), position(row, "col")
    return row.text("plot") or (f"r{line}c{column}" if line and column else "")


def identify(rows: Sequence[Row], times: Sequence[float], pattern: str | None) -> list[Identity]:
    found = _with_groups(_plants(rows), rows, times)
    for what, names in ("plants", {i.plant for i in found}), ("groups", {i.group for i in found}):
        for first, second in itertools.pairwise(sorted(names, key=lambda n: (n.casefold(), n))):
            if first.casefold() == second.casefold():
                log.warning("%s and %s differ only in case, and are two %s", first, second, what)
                break
    photos = collections.defaultdict(list)
    for each, time, row in zip(found, times, rows, strict=True):
        is_named = bool(each.tray) or not _place(row)
        photos[each.plant, each.group].append(_Photo(time, row, is_named))
    depth = len(re.findall(r"[/\\]", pattern or ""))
    # The pots of a tray share their photos, which need checking only once.
    checked, repeats = set(), {}
    for (plant, _), own in photos.items():
        own.sort(key=lambda photo: photo.time)
        views = _split(own, lambda row: _joined(row, CAMERAS))
        for view in views.values():
            if (key := tuple((p.time, p.row.cells["image"]) for p in view)) not in checked:
                checked.add(key)
                _check_folders(plant, view, depth)
                _check_skipped(plant, view)
            if pairs := _simultaneous(view):
                repeats[plant] = pairs
    _check_repeats(repeats)
    return found


def _joined(row: Row, columns: Iterable[str], between: str = " ") -> str:
    return unicodedata.normalize("NFC", between.join(filter(None, map(row.text, columns))))


def _plants(rows: Sequence[Row]) -> list[Identity]:
    """A name that several pots or plots of one photo share is no plant's."""
    places, sharers = [], collections.defaultdict(set)
    names, pots = [_joined(row, ["plant"]) for row in rows], list(map(pot_of, rows))
    for row, name in zip(rows, names, strict=True):
        places.append(_place(row))
        if not name and not places[-1]:
            raise LeafjaxError(
                f"{row.where}: nothing says which plant this is. "
                "Give --metadata with a plant column, or a --pattern with {plant}."
            )
        sharers[row.cells["image"], name].add(places[-1])
    shared = {name for (_, name), own in sharers.items() if len(own) > 1}
    in_photo = collections.Counter(image for image, _ in sharers)
    trays, homes = [_joined(row, TRAYS) for row in rows], collections.defaultdict(set)
    for name, tray in zip(names, trays, strict=True):
        homes[name].add(tray)
    if twice := [name for name, own in homes.items() if name and len(own) > 1]:
        log.warning("%s is in several trays, so it is taken as a plant in each", twice[0])

    found = []
    for row, name, place, tray, pot in zip(rows, names, places, trays, pots, strict=True):
        if name and name not in shared:
            parts = [tray if len(homes[name]) > 1 else "", name]
        else:
            parts = [tray, name, place]
        if in_photo[row.cells["image"]] == 1 and place:
            tray = f"{tray} {name}".strip()
        found.append(Identity(" ".join(filter(None, parts)), "", tray, pot))
    return found


def _with_groups(
    plants: Sequence[Identity], rows: Sequence[Row], times: Sequence[float]
) -> list[Identity]:
    """A plant 1 in each of two groups is two plants. A group need be typed only once a plant."""
    groups = [_joined(row, GROUPS, " / ") for row in rows]
    seen: dict[str, dict[str, set[float]]] = collections.defaultdict(dict)
    for each, group, time in zip(plants, groups, times, strict=True):
        seen[each.plant].setdefault(group, set()).add(time)
    only = {}
    for plant, own in seen.items():
        if len(own) == 2 and "" in own and not set.intersection(*own.values()):
            only[plant] = max(own)
        for first, second in itertools.combinations(own, 2):
            days = [{round(time) for time in own[group]} for group in (first, second)]
            if first and _letters(first) == _letters(second) and not days[0] & days[1]:
                raise LeafjaxError(
                    f"{plant} is in the group {first!r} on some days and {second!r} on others. "
                    "Spell it one way, or give two plants two names."
                )
    if twice := [plant for plant, own in seen.items() if len(own) > 1 and plant not in only]:
        log.warning("%s is in several groups, so it is taken as a plant in each", twice[0])
    rest = "no group" if any(groups) else "all"
    return [
        each._replace(group=group or only.get(each.plant, rest))
        for each, group in zip(plants, groups, strict=True)
    ]


def _letters(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().replace(" ", "").rstrip(".")


def _split(photos: Sequence[_Photo], key: Callable[[Row], str]) -> dict[str, list[_Photo]]:
    parts = collections.defaultdict(list)
    for photo in photos:
        parts[key(photo.row)].append(photo)
    return parts


def _overlap(parts: Iterable[Sequence[_Photo]]) -> tuple[_Photo, _Photo] | None:
    """Photos of two parts, if one begins before the other has ended."""
    pairs = itertools.pairwise(parts)
    return next(((a[0], b[0]) for a, b in pairs if b[0].time <= a[-1].time), None)


def _folders(row: Row) -> list[str]:
    return re.split(r"[/\\]", row.cells["image"])[:-1]


def _check_folders(plant: str, photos: Sequence[_Photo], depth: int) -> None:
    """Folders may divide a plant's photos by time. The last `depth` are in the pattern."""
    levels = max(len(_folders(photo.row)) for photo in photos)
    for level in range(levels):

        def folder(row: Row, level: int = level) -> str:
            *above, name = (_folders(row) + [""] * levels)[: level + 1]
            return "/".join([*above, name]) if name.isdecimal() else name  # as in 2024/03/15

        if len(parts := _split(photos, folder)) == 1:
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
    wait = max(b.time - a.time for own in parts for a, b in itertools.pairwise(own))
    pause = max(b[0].time - a[-1].time for a, b in itertools.pairwise(parts))
    rests = {_TIME_IN_FOLDER.sub("", name).strip("-_. ") for name in folders}
    return len(rests) == 1 and pause <= max(3 * wait, 7)


def _check_skipped(plant: str, photos: Sequence[_Photo]) -> None:
    """Text of the file names that nothing reads may tell two series apart."""

    def unread(row: Row) -> str:
        if SKIPPED in row.cells or photos[0].is_named:
            return row.cells.get(SKIPPED, "")
        return re.split(r"[-_ .]", re.split(r"[/\\]", row.cells["image"])[-1])[0]

    parts = _split(photos, unread)
    series = (own for text, own in parts.items() if text and len(own) >= _FEWEST_FOR_A_SERIES)
    if pair := _overlap(series):
        raise _doubt(plant, pair, "begin two series of names", _SAY_CAMERA)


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
            if not a.is_named or _folders(a.row) != _folders(b.row):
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
