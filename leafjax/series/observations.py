"""Counts with their plant, time and group, from tables, file names and EXIF."""

import collections
import dataclasses
import functools
import itertools
import logging
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.ExifTags
import PIL.Image

from leafjax.errors import LeafjaxError, listed, raise_if_any
from leafjax.io.run_record import TRAITS
from leafjax.io.tables import NO_VALUE, Row, column_name, read_table
from leafjax.iteration import grouped
from leafjax.models import flags
from leafjax.series.dates import DateOrder, time_of_day
from leafjax.series.identity import (
    CAMERAS,
    NAME_COLUMNS,
    NO_GROUP,
    OUR_COLUMNS,
    Identity,
    Levels,
    has_identity,
    identify,
    pot_of,
)
from leafjax.series.metadata import with_metadata
from leafjax.series.namesakes import check_names
from leafjax.series.patterns import placeholders_of, with_pattern
from leafjax.series.sowing import SOWING_COLUMNS, since_sowing
from leafjax.series.strays import find_strays
from leafjax.series.times import has_time, read_times, time_column
from leafjax.series.traits import Trait, with_traits
from leafjax.series.tray_turns import TrayPhoto, check_tray

log = logging.getLogger(__name__)

CORRECTED = "corrected by hand"
STRAY = "far from the other dates"
_COUNTLESS = {flags.UNREADABLE, flags.UNSUITABLE, flags.NO_DATA, flags.NO_ORGANS}


@dataclasses.dataclass(frozen=True, slots=True)
class Observation:
    image: str
    plant: str
    group: str
    time: float
    count: int | None
    low: int | None
    high: int | None
    flags: tuple[str, ...]
    is_left_out: bool = False
    """It may be of another pot or another day."""
    levels: Levels = ()
    factors: int = 0
    """So many of the first levels make its group."""
    day: int = 0
    """The calendar day or frame in which its time falls."""
    pot: tuple[int, int] | None = None
    plot: str | None = None
    traits: Mapping[Trait, float | None] = dataclasses.field(default_factory=dict, compare=False)

    def value(self, trait: Trait) -> float | None:
        return self.count if trait.is_count else self.traits[trait]

    @property
    def flag(self) -> str:
        return "; ".join(self.flags)

    def flagged(self, flag: str) -> "Observation":
        return dataclasses.replace(self, flags=(flag, *self.flags))


class Series(NamedTuple):
    observations: list[Observation]
    unit: str
    """Of time: day or frame."""
    traits: list[Trait]
    """The one that was asked for comes first."""


def read_series(
    counts: Path | Sequence[Row],
    measured: Sequence[Row],
    *,
    metadata: Path | None,
    pattern: str | None,
    images: Path | None,
    date_order: DateOrder | None,
    trait: str,
    group_by: Sequence[str],
    sown: str | None,
) -> Series:
    """The metadata overrules the pattern, and that the counts' own columns.

    `measured` is the table of traits, unless the counts are in a file, which has it beside it.
    """
    file = counts if isinstance(counts, Path) else None
    rows = read_table(counts, ["image", "count"]) if isinstance(counts, Path) else list(counts)
    if not any(map(_has_count, rows)):
        raise LeafjaxError(f"{file or 'The table'} has no rows with a count.")
    rows, traits = with_traits(rows, file.parent / TRAITS if file else measured, trait)
    factors = list(dict.fromkeys(map(column_name, group_by)))
    headers = rows[0].headers
    for row in rows:  # a line may end early
        row.cells.update((column, "") for column in headers if column not in row.cells)
    if countless := [row for row in rows if not _has_count(row)]:
        name = countless[0].cells["image"]
        log.warning("Left out %d rows that have no count, such as %s", len(countless), name)
    if pattern is not None:
        rows = with_pattern(rows, pattern, factors)
    joined = None if metadata is None else with_metadata(rows, metadata, factors)
    rows = joined.listed if joined else rows

    sources = [joined.columns if joined else [], placeholders_of(pattern or ""), list(headers)]
    if (column := time_column(rows, sources)) is None:
        column, rows = "datetime", _with_exif_times(rows, images)
    # A broken photo need not say when it was taken, or of what.
    rows = [row for row in rows if _has_count(row) or (has_time(row, column) and has_identity(row))]
    if not rows:
        raise LeafjaxError(f"None of the photos that {metadata} lists has a count.")
    times = read_times(rows, column, date_order)
    used = [*NAME_COLUMNS, *times.columns, *factors, *(SOWING_COLUMNS if times.first else ())]
    if file is not None:
        _name_unused(file, headers, [*OUR_COLUMNS, *used, *(each.key for each in traits)])
    if metadata and joined:
        _name_unused(metadata, joined.headers, [*joined.keys, *set(joined.columns) & set(used)])
    for typed in group_by:
        if not any(row.text(column_name(typed)) for row in rows):
            known = dict.fromkeys([*(joined.headers.values() if joined else ()), *headers.values()])
            raise LeafjaxError(
                f"No {typed} is given to group by. The columns are {listed(known, 20)}."
            )

    identities = identify(rows, times.values, factors)
    check_names(rows, identities, times.values, pattern or "")
    names_each_pot = joined and "image" in joined.keys and "col" in joined.keys
    if not (joined and names_each_pot and "plant" in joined.columns):
        _check_trays(rows, identities, times.values, joined.unlisted if joined else [])
    ages = since_sowing(rows, times, sown, date_order)
    # Days change at midnight, whenever the first photo was taken.
    hours = 0 if ages or not times.first else time_of_day(f"{times.first:%H:%M:%S}") or 0
    observations = [
        _observation(row, identity, time, math.floor(time + hours + 1e-6), traits)
        for row, identity, time in zip(rows, identities, ages or times.values, strict=True)
    ]
    observations = _with_strays(_without_doubtful_plants(_once_each(observations)))
    first = min((each for each in observations if STRAY not in each.flags), key=lambda o: o.time)
    if times.first and not ages and (first.time or first.day):
        observations = [
            dataclasses.replace(each, time=each.time - first.time, day=each.day - first.day)
            for each in observations
        ]
    if factors:
        observations = [_grouped_by(each, factors) for each in observations]
    return Series(observations, times.unit, traits)


def _grouped_by(each: Observation, factors: Sequence[str]) -> Observation:
    """Its other factors go on telling it apart from plants of the same name."""
    parts = (level for factor, level in each.levels if level and factor in factors)
    chosen = " / ".join(parts) or NO_GROUP
    return dataclasses.replace(each, group=chosen, factors=len(factors))


def _has_count(row: Row) -> bool:
    return row.whole_number("count") is not None


def _name_unused(path: Path, headers: Mapping[str, str], used: Sequence[str]) -> None:
    if unused := [typed for column, typed in headers.items() if column not in used]:
        log.warning(
            "%s: columns not used: %s. To compare plants by one, give --group-by",
            *(path, ", ".join(unused)),
        )


def _with_exif_times(rows: Sequence[Row], folder: Path | None) -> list[Row]:
    if folder is None:
        raise LeafjaxError(
            "Nothing says when the photos were taken. Give --metadata with an image and a date or "
            "day column, a --pattern with {date} or {day}, or --images for their EXIF."
        )
    times = {}
    for name in {row.cells["image"] for row in rows if _has_count(row)}:
        if not (folder / name).is_file():
            times[name] = ""  # such as the page of a stack
            continue
        with PIL.Image.open(folder / name) as picture:
            # The plain DateTime tag is that of the last edit.
            taken = picture.getexif().get_ifd(PIL.ExifTags.IFD.Exif)
            times[name] = str(taken.get(PIL.ExifTags.Base.DateTimeOriginal, "")).strip("\0 ")
    raise_if_any(
        [f"{name} is no file with an EXIF time" for name in sorted(times) if not times[name]],
        folder,
    )
    return [
        row.with_cells({"datetime": times.get(row.cells["image"], "")}, row.where) for row in rows
    ]


@functools.lru_cache
def _flags(text: str) -> tuple[str, ...]:
    """R writes NA in a column that was empty throughout."""
    parts = (part.strip() for part in text.split(";"))
    given = (part for part in parts if part and part.lower() not in NO_VALUE)
    return tuple(part.lower() if part.lower() in flags.MEANINGS else part for part in given)


def _is_doubtful(row: Row) -> bool:
    return any(map(flags.POSITION_DOUBTS.__contains__, _flags(row.cells.get("flag", ""))))


def _observation(
    row: Row, identity: Identity, time: float, day: int, traits: Sequence[Trait]
) -> Observation:
    """A count is the user's if it is checked, or if its own flag or interval rules it out."""
    count, low, high = map(row.whole_number, ("count", "low", "high"))
    raised = _flags(row.cells.get("flag", ""))
    if count is not None and (
        (row.text("checked") or "").lower() == "yes"
        or _COUNTLESS.intersection(raised)
        or (count > 0 and flags.NO_PLANT in raised)
        or (low is not None and high is not None and not low <= count <= high)
    ):
        kept = (f for f in raised if f in flags.POSITION_DOUBTS or f not in flags.MEANINGS)
        low, high, raised = None, None, (CORRECTED, *kept)
    who = row.cells["image"], identity.plant, identity.group
    values = {trait: trait.of(row) for trait in traits if not trait.is_count}
    return Observation(
        *who,
        time,
        count,
        low,
        high,
        raised,
        is_left_out=_is_doubtful(row),
        levels=identity.levels,
        factors=len(identity.levels),
        day=day,
        pot=identity.pot,
        plot=row.text("plot"),
        traits=values,
    )


def by_plant(observations: Sequence[Observation]) -> list[list[Observation]]:
    return list(grouped(((each.plant, each.levels), each) for each in observations).values())


def _check_trays(
    rows: Sequence[Row],
    identities: Sequence[Identity],
    times: Sequence[float],
    unlisted: Sequence[Row],
) -> None:
    photos = collections.defaultdict(list)
    for row, identity, time in zip(rows, identities, times, strict=True):
        if identity.pot and not _is_doubtful(row):
            photos[time, row.cells["image"], identity.tray].append((row, identity))
    others = grouped((row.cells["image"], row) for row in unlisted)
    trays = collections.defaultdict(list)
    for (_, image, tray), own in sorted(photos.items(), key=lambda item: item[0]):
        if len(own) == 1 and image not in others:  # a close-up of one pot
            continue
        pots = [row for row, _ in own] + others.get(image, [])
        counts = {pot: row.whole_number("count") for row in pots if (pot := pot_of(row))}
        # Trays that are each of one group are told apart by it.
        groups = {identity.group for _, identity in own}
        camera = tuple(map(own[0][0].text, CAMERAS))
        trays[tray, camera, groups.pop() if len(groups) == 1 else ""].append(
            TrayPhoto(image, counts)
        )
    for own_photos in trays.values():
        check_tray(own_photos)
    if len(trays) == 1 and not any(identity.tray for identity in identities):
        log.info("All photos are taken to show one tray")


def _once_each(observations: Sequence[Observation]) -> list[Observation]:
    found = grouped(((o.image, o.plant, o.group, o.time), o) for o in observations).values()
    for first, *others in found:
        if any(other.count != first.count for other in others):
            raise LeafjaxError(
                f"{first.image} has two counts of {first.plant}. Keep one row, "
                "or name the trays in a tray column if these are two photos."
            )
    if repeated := [own[0].image for own in found if len(own) > 1]:
        log.warning("%d repeated rows are used once, such as %s", len(repeated), repeated[0])
    return [own[0] for own in found]


def _without_doubtful_plants(observations: Sequence[Observation]) -> list[Observation]:
    """A pot that only doubtful photos have may not exist."""
    if not (doubtful := [each for each in observations if each.is_left_out]):
        return list(observations)
    raised = " or ".join(f for f in flags.POSITION_DOUBTS if any(f in d.flags for d in doubtful))
    mend = "Count again with --tray and a grid or regions, or check the pots and clear the flag"
    if len(doubtful) == len(observations):
        raise LeafjaxError(f"Every row is flagged {raised}, and is left out. {mend}.")
    names = list(dict.fromkeys(each.image for each in doubtful))
    log.warning(
        "Left out %d counts flagged %s, in %s. %s", *(len(doubtful), raised, listed(names), mend)
    )
    known = {(each.plant, each.group) for each in observations if not each.is_left_out}
    return [each for each in observations if (each.plant, each.group) in known]


def _with_strays(observations: Sequence[Observation]) -> list[Observation]:
    # A date is the whole photo's, so most of its plants must speak for a doubt.
    plants, far, wrong = (collections.Counter[tuple[str, float]]() for _ in range(3))
    for own in by_plant(observations):
        if seen := [each for each in own if each.count and not each.is_left_out]:
            strays = find_strays(*np.array([(each.time, each.count) for each in seen], float).T)
            plants.update(dated := [(each.image, each.time) for each in seen])
            far.update(itertools.compress(dated, strays.far))
            wrong.update(itertools.compress(dated, strays.wrong))
    remote, misdated = (
        {p for p, n in votes.items() if 2 * n > plants[p]} for votes in (far, wrong)
    )
    for photos, fate in (
        (misdated, "left out"),
        (remote - misdated, "used, as the counts bear them out"),
    ):
        if names := sorted(image for image, _ in photos):
            log.warning("Check the times of %s. They are %s, and %s", listed(names), STRAY, fate)
    return [
        dataclasses.replace(each.flagged(STRAY), is_left_out=True)
        if (each.image, each.time) in misdated
        else each
        for each in observations
    ]
