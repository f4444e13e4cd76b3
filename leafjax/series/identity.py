"""Which counts are of one plant. A name alone does not say so."""

import collections
import itertools
import logging
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from leafjax.errors import LeafjaxError
from leafjax.io.tables import NO_VALUE, Row

log = logging.getLogger(__name__)

TRAYS = ("experiment", "field", "plate", "tray")
GROUPS = ("group", "genotype", "accession", "variety", "treatment")
CAMERAS = ("camera", "view", "shot")
NAME_COLUMNS = ("plant", "row", "col", "plot", *TRAYS, *GROUPS, *CAMERAS)
OUR_COLUMNS = ("checked", "image", "count", "low", "high", "detected", "flag", "aream2", "perm2")
NO_GROUP = "no group"
SKIPPED, UNUSED = "skipped_text", "unused_"
"""The cell for what the pattern's stars passed over, and a prefix for the metadata's other cells.

No table's column has an underscore.
"""


Levels = tuple[tuple[str, str], ...]
"""Each factor with its level, such as ("genotype", "Col-0")."""


class Identity(NamedTuple):
    plant: str
    group: str
    tray: str
    """Or field. Empty if it has no name."""
    pot: tuple[int, int] | None
    levels: Levels = ()


def has_identity(row: Row) -> bool:
    return bool(row.text("plant") or place_of(row))


def position(row: Row, column: str) -> str:
    """A row or column: a number however it is written, or a letter as on a well plate."""
    if (text := row.text(column)) is None:
        return ""
    if any(map(str.isalpha, text[:1] + text[-1:])) and text.lower() not in NO_VALUE:
        return text
    number = row.whole_number(column)
    return "" if number is None else str(number)


def pot_of(row: Row) -> tuple[int, int] | None:
    if not row.text("col") or row.text("plot"):  # a plot's place in its field is no pot
        return None
    line, column = position(row, "row"), position(row, "col")
    return (int(line), int(column)) if line.isdecimal() and column.isdecimal() else None


def place_of(row: Row) -> str:
    if (plot := row.text("plot")) or not row.text("col"):
        return plot or ""
    line, column = position(row, "row"), position(row, "col")
    return f"r{line}c{column}" if line and column else ""


def loose(name: str) -> str:
    """Without case and leading zeros, as another table or another day may have it."""
    whole = re.fullmatch(r"(\d+)[.,]0+", name)
    return re.sub(r"(?<![\d.,])0+(?=\d)", "", whole[1] if whole else name).casefold()


def identify(
    rows: Sequence[Row], times: Sequence[float], group_by: Sequence[str]
) -> list[Identity]:
    factors = [c for c in dict.fromkeys([*group_by, *GROUPS]) if any(row.text(c) for row in rows)]
    found = _with_groups(_plants(rows, times), rows, times, factors)
    plants, groups = {each.plant for each in found}, {each.group for each in found}
    for what, names, plain in ("plants", plants, str.casefold), ("groups", groups, _letters):
        for first, second in itertools.pairwise(sorted(names, key=lambda n: (plain(n), n))):
            if plain(first) == plain(second):
                how = "case" if first.casefold() == second.casefold() else "spelling"
                log.warning("%s and %s differ only in %s, and are two %s", first, second, how, what)
                break
    return found


def _texts(rows: Sequence[Row], columns: Iterable[str]) -> list[list[str]]:
    """Of each column that has any."""
    texts = ([row.cells.get(column, "") for row in rows] for column in columns)
    return [[unicodedata.normalize("NFC", text) for text in own] for own in texts if any(own)]


def joined(rows: Sequence[Row], columns: Iterable[str]) -> list[str]:
    texts = _texts(rows, columns) or [[""] * len(rows)]
    return [" ".join(filter(None, parts)) for parts in zip(*texts, strict=True)]


def _plants(rows: Sequence[Row], times: Sequence[float]) -> list[Identity]:
    """A name that the pots of one photo share, or the plots of one time, is no plant's."""
    names, trays = joined(rows, ["plant"]), joined(rows, TRAYS)
    places = list(map(place_of, rows))
    sharers, plots = collections.defaultdict(set), collections.defaultdict(set)
    for row, name, place, tray, time in zip(rows, names, places, trays, times, strict=True):
        if place:
            sharers[row.cells["image"], name].add(place)
            plots[(time, tray), name].add(row.text("plot"))
        elif not name:
            raise LeafjaxError(
                f"{row.where}: nothing says which plant this is. "
                "Give --metadata with a plant column, or a --pattern with {plant}."
            )
    shared = {name for (_, name), own in sharers.items() if len(own) > 1}
    shared |= {name for (_, name), own in plots.items() if len(own) > 1}
    in_photo = collections.Counter(image for image, _ in sharers)
    homes = collections.defaultdict(set)
    for name, tray in zip(names, trays, strict=True):
        homes[name].add(tray)
    if twice := [name for name, own in homes.items() if name and len(own) > 1]:
        log.warning("%s is in several trays, so it is taken as a plant in each", twice[0])

    found = []
    for row, name, place, tray in zip(rows, names, places, trays, strict=True):
        if name and name not in shared:
            parts = [tray if len(homes[name]) > 1 else "", name]
        else:
            parts = [tray, name, place]
        if place and in_photo[row.cells["image"]] == 1:
            tray = f"{tray} {name}".strip()
        found.append(Identity(" ".join(filter(None, parts)), "", tray, pot_of(row)))
    return found


def _with_groups(
    plants: Sequence[Identity], rows: Sequence[Row], times: Sequence[float], factors: Sequence[str]
) -> list[Identity]:
    """A plant 1 in each of two groups is two plants."""
    columns = [_filled(plants, texts, times) for texts in _texts(rows, factors)]
    if not columns:
        return [Identity(each.plant, "all", each.tray, each.pot) for each in plants]
    levels = [tuple(zip(factors, parts, strict=True)) for parts in zip(*columns, strict=True)]
    groups = [" / ".join(filter(None, parts)) for parts in zip(*columns, strict=True)]
    seen = _times_by_text(plants, groups, times)
    for plant, own in seen.items():
        for first, second in itertools.combinations(own, 2):
            days = [{round(time) for time in own[group]} for group in (first, second)]
            if first and _letters(first) == _letters(second) and not days[0] & days[1]:
                raise LeafjaxError(
                    f"{plant} is in the group {first!r} on some days and {second!r} on others. "
                    "Spell it one way, or give two plants two names."
                )
    if twice := [plant for plant, own in seen.items() if len(own) > 1]:
        log.warning("%s is in several groups, so it is taken as a plant in each", twice[0])
    return [
        each._replace(group=group or NO_GROUP, levels=own)
        for each, group, own in zip(plants, groups, levels, strict=True)
    ]


def _times_by_text(
    plants: Sequence[Identity], texts: Sequence[str], times: Sequence[float]
) -> dict[str, dict[str, set[float]]]:
    seen: dict[str, dict[str, set[float]]] = collections.defaultdict(dict)
    for each, text, time in zip(plants, texts, times, strict=True):
        seen[each.plant].setdefault(text, set()).add(time)
    return seen


def _filled(plants: Sequence[Identity], texts: list[str], times: Sequence[float]) -> list[str]:
    """A genotype or treatment need be typed only once a plant."""
    if all(texts):
        return texts
    only = {
        plant: max(own)
        for plant, own in _times_by_text(plants, texts, times).items()
        if len(own) == 2 and "" in own and not set.intersection(*own.values())
    }
    return [text or only.get(each.plant, "") for each, text in zip(plants, texts, strict=True)]


def _letters(name: str) -> str:
    return re.sub(r" |(?<=\w)[-_](?=\w)|\.+$", "", unicodedata.normalize("NFKC", name).casefold())
