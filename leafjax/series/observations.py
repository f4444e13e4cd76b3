"""Counts with their plant, time and group, from tables, file names and EXIF."""

import collections
import dataclasses
import itertools
import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import PIL.ExifTags
import PIL.Image

from leafjax.data.names import name_matcher
from leafjax.data.tables import Row, column_name, find_table, read_table
from leafjax.errors import LeafjaxError, raise_if_any
from leafjax.series.times import DateOrder, in_days, read_times

log = logging.getLogger(__name__)

_CLOCKS = {"time", "timeofday"}
_DATES = ("datetime", "timestamp", "date")
_UNITS = dict.fromkeys(("day", "days", "das", "dap", "dat", "dag", "time"), "day") | {
    "hour": "hour",
    "hours": "hour",
    "week": "week",
    "frame": "frame",
}
_DAYS = {"hour": 1 / 24, "week": 7.0}
_GROUPS = ("group", "genotype", "accession", "variety", "treatment")
_MEASURED = ("image", "count", "low", "high", "flag")
_PLACES = ("tray", "row", "col", "plot")
_LEAST_DAYS_BETWEEN_TRAY_PHOTOS = 0.25


@dataclasses.dataclass(frozen=True, slots=True)
class Observation:
    image: str
    plant: str
    group: str
    time: float
    count: int | None
    low: int | None
    high: int | None
    flag: str


class Series(NamedTuple):
    observations: list[Observation]
    unit: str
    """Of time: day or frame."""


def read_series(
    counts: Path,
    *,
    metadata: Path | None,
    pattern: str | None,
    images: Path | None,
    date_order: DateOrder | None,
) -> Series:
    """The metadata overrules the pattern, and that the counts' own columns."""
    rows = read_table(counts, ["image", "count"])
    if not rows:
        raise LeafjaxError(f"{counts} has no rows.")
    if pattern is not None:
        rows = _with_pattern(rows, pattern)
    if metadata is not None:
        rows = _with_metadata(rows, metadata)
    column = next((c for c in (*_DATES, *_UNITS) if any(row.text(c) for row in rows)), None)
    if column is None and images is None:
        raise LeafjaxError(
            "Nothing says when the photos were taken. Give --metadata with a date or day column, "
            "a --pattern with {date} or {day}, or --images for their EXIF."
        )
    texts = [_time(row, column) for row in rows] if column else _exif_times(rows, images or Path())
    wheres = {text: row.where for text, row in zip(texts[::-1], rows[::-1], strict=True)}
    parsed = read_times({text: wheres[text] for text in texts}, date_order)
    unit = _UNITS.get(column or "", "day")
    times = [time * _DAYS.get(unit, 1) for time in in_days([parsed[text] for text in texts])]

    if column in _DATES:  # a spreadsheet may have saved them as its own day numbers
        first = min(times)
        times = [time - first for time in times]

    plants = _plants(rows, times)
    observations = [
        Observation(
            row.cells["image"],
            plant,
            " / ".join(filter(None, map(row.text, _GROUPS))) or "all",
            time,
            row.whole_number("count"),
            row.whole_number("low"),
            row.whole_number("high"),
            row.text("flag") or "",
        )
        for row, plant, time in zip(rows, plants, times, strict=True)
    ]
    return Series(_with_one_name_each(observations), "frame" if unit == "frame" else "day")


def _merged(row: Row, cells: Mapping[str, str], where: str | None = None) -> Row:
    given = {name: text for name, text in cells.items() if text and name not in _MEASURED}
    return dataclasses.replace(row, where=where or row.where, cells=row.cells | given)


def _with_pattern(rows: Sequence[Row], pattern: str) -> list[Row]:
    """`{name}` takes any text within one folder or file name, and `*` skips some."""
    names, parts = [], []
    for piece in re.split(r"(\{\w+\}|\*)", pattern.replace("\\", "/")):
        if piece.startswith("{") and piece.endswith("}"):
            names.append(column_name(piece[1:-1]))
            parts.append(_piece_for(names[-1]))
        else:
            parts.append("[^/]*?" if piece == "*" else re.escape(piece))
    known = {"plant", *_PLACES, *_DATES, *_UNITS, *_GROUPS}
    if unknown := [name for name in names if name not in known] or ([] if names else [pattern]):
        raise LeafjaxError(f"A pattern cannot use {unknown[0]}. Try {{plant}}_{{date}}.jpg.")
    expression = re.compile(rf"(?:.*/)?{''.join(parts)}(?:\.[a-z]+)?", re.IGNORECASE | re.DOTALL)
    matches = [expression.fullmatch(row.cells["image"]) for row in rows]
    unmatched = {row.cells["image"] for row, m in zip(rows, matches, strict=True) if m is None}
    raise_if_any(
        [f"{name} does not fit it" for name in sorted(unmatched)], f"the pattern {pattern}"
    )
    return [
        _merged(row, dict(zip(names, match.groups(), strict=True)), row.cells["image"])
        for row, match in zip(rows, filter(None, matches), strict=True)
    ]


def _piece_for(name: str) -> str:
    """A time has its own shape, so that names around it may hold the separator too."""
    if name in _DATES:
        date = r"\d{1,4}[-._ ](?:\d\d?|[a-z]{3,9})[-._ ]\d{1,4}|\d{6,8}"
        return rf"((?:{date})(?:[T _-]?\d\d[-.:_h]?\d\d(?:[-.:_]?\d\d)?)??)"
    if name in _UNITS and name not in _CLOCKS:
        return r"([a-z]{0,5}?\d+(?:\.\d+)?)"
    return r"([^/]+?)"


def _with_metadata(rows: Sequence[Row], path: Path) -> list[Row]:
    """Its rows are found by the columns that name a photo or a pot, or else by the plant."""
    found, table = find_table(path, [("image",), ("row", "col"), ("plot",), ("plant",), ("tray",)])
    if found is None or not table:
        raise LeafjaxError(f"{path} needs rows under a column image, plant, plot, or row and col.")
    keys = [k for k in ("image", *_PLACES) if k in table[0].cells and k in rows[0].cells]
    keys = keys if "image" in keys or "plant" not in rows[0].cells.keys() & table[0].cells else []
    keys = keys or ["plant"]
    candidates = name_matcher(row.cells["image"] for row in rows)

    def key(row: Row, image: str) -> tuple[str, ...]:
        return tuple(image if k == "image" else _canonical(row.cells.get(k, "")) for k in keys)

    facts: dict[tuple[str, ...], Row] = {}
    for line in table:
        images = candidates(line.cells.get("image", "")) if "image" in keys else [""]
        if len(images) > 1:
            raise line.fault("image", "fits several counted photos")
        if images and facts.setdefault(key(line, images[0]), line).cells != line.cells:
            raise LeafjaxError(f"{line.where}: its {', '.join(keys)} is listed before, otherwise.")
    lines = [facts.get(key(row, row.cells["image"])) for row in rows]
    absent = [row for row, line in zip(rows, lines, strict=True) if line is None]
    if len(absent) == len(rows):
        raise LeafjaxError(f"No row of {path} has the {', '.join(keys)} of a counted photo.")
    if absent:
        name = absent[0].cells["image"]
        log.warning("Left out %d counts that %s does not list, such as %s", len(absent), path, name)
    pairs = zip(rows, lines, strict=True)
    return [_merged(row, line.cells, line.where) for row, line in pairs if line is not None]


def _canonical(text: str) -> str:
    return str(int(float(text))) if re.fullmatch(r"\d{1,12}(\.0+)?", text) else text.casefold()


def _time(row: Row, column: str) -> str:
    if (text := row.text(column)) is None:
        raise row.fault(column, "is missing")
    clock = next(filter(None, map(row.text, _CLOCKS)), None) if column == "date" else None
    return f"{text} {clock}" if clock else text


def _exif_times(rows: Sequence[Row], folder: Path) -> list[str]:
    times = {}
    for name in {row.cells["image"] for row in rows}:
        with PIL.Image.open(folder / name) as picture:
            # The plain DateTime tag is that of the last edit.
            taken = picture.getexif().get_ifd(PIL.ExifTags.IFD.Exif)
            times[name] = str(taken.get(PIL.ExifTags.Base.DateTimeOriginal, "")).strip("\0 ")
    raise_if_any([f"{name} has no EXIF time" for name in sorted(times) if not times[name]], folder)
    return [times[row.cells["image"]] for row in rows]


def _plants(rows: Sequence[Row], times: Sequence[float]) -> list[str]:
    """In a tray, a name that several pots of one photo share is the tray's."""
    named = collections.Counter((row.cells["image"], row.text("plant")) for row in rows)
    is_of_tray = "col" in rows[0].cells and max(named.values()) > 1

    def plant(row: Row) -> str:
        if (name := row.text("plant")) and not is_of_tray:
            return name
        pot = (
            f"r{row.text('row')}c{row.text('col')}" if row.text("row") and row.text("col") else None
        )
        if (place := row.text("plot") or pot) is None:
            raise LeafjaxError(
                f"{row.where}: nothing says which plant this is. "
                "Give --metadata with a plant column, or a --pattern with {plant}."
            )
        return " ".join(filter(None, [row.text("tray") or name, place]))

    plants = list(map(plant, rows))
    if not any(row.text(name) for row in rows for name in ("plant", "tray", "plot")):
        photos = {row.cells["image"]: time for row, time in zip(rows, times, strict=True)}
        _refuse_several_trays(photos)
    return plants


def _refuse_several_trays(photos: Mapping[str, float]) -> None:
    for first, second in itertools.pairwise(sorted(photos, key=photos.__getitem__)):
        if photos[second] - photos[first] < _LEAST_DAYS_BETWEEN_TRAY_PHOTOS:
            raise LeafjaxError(
                f"{first} and {second} are hours apart at most, so they may show two trays. "
                "Name the tray in a tray column or with {tray} in the pattern."
            )
    log.info("All photos are taken to show one tray")


def _with_one_name_each(observations: Iterable[Observation]) -> list[Observation]:
    """Letter case makes no second plant or group. A plant 1 in each of two groups is two plants."""
    spelling: dict[str, str] = {}
    plain = [
        dataclasses.replace(
            each,
            plant=spelling.setdefault(f"plant {each.plant.casefold()}", each.plant),
            group=spelling.setdefault(f"group {each.group.casefold()}", each.group),
        )
        for each in observations
    ]
    groups = collections.defaultdict(set)
    for each in plain:
        groups[each.plant].add(each.group)
    if shared := [plant for plant, found in groups.items() if len(found) > 1]:
        log.warning("%s is in several groups, so it is taken as a plant in each", shared[0])
    return plain
