"""Plant, time and group from the user's table."""

import collections
import dataclasses
import logging
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from leafjax.errors import LeafjaxError
from leafjax.io.names import name_matcher
from leafjax.io.tables import Row, find_table
from leafjax.series.identity import NAME_COLUMNS, TRAYS, UNUSED, loose, position, pot_of
from leafjax.series.sowing import SOWING_COLUMNS
from leafjax.series.times import kind_of

log = logging.getLogger(__name__)

_WELL_COLUMNS = ("position", "pos", "well", "pot", "cell")
_CHOICES = [("image",), ("row", "col"), *zip(("plot", "plant", *TRAYS, *_WELL_COLUMNS))]
_WELL = re.compile(r"([A-Za-z])[-_ :.]?(\d{1,3})")


class Joined(NamedTuple):
    listed: list[Row]
    unlisted: list[Row]
    keys: list[str]
    columns: list[str]
    """Those that were added to the counts."""
    headers: dict[str, str]
    """All of its columns, as typed."""


def with_metadata(rows: Sequence[Row], path: Path, group_by: Sequence[str]) -> Joined:
    """Its rows are found by the columns that name a photo or a pot, or else by the plant."""
    found, table = find_table(path, _CHOICES)
    if found is None or not table:
        raise LeafjaxError(
            f"{path} needs rows under a column image, plant, plot, position, or row and col."
        )
    if rows[0].cells.keys() >= {"row", "col"} and not rows[0].text("plant"):
        table = _with_wells(table)
    headers = dict(table[0].headers)
    shared = [c for c in headers if c in rows[0].cells and any(line.text(c) for line in table)]
    keys = _keys(shared) or ["plant"]
    # A plant's own date, as of sowing, is not that of its photos.
    is_of_photos = "image" in keys
    is_time = {c: kind_of(c) or c in ("year", "month") for c in headers}
    wanted = *NAME_COLUMNS, *group_by, *SOWING_COLUMNS
    columns = [c for c in headers if c in wanted or (is_of_photos and is_time[c])]
    facts, clash = _by_key(table, rows, keys, columns)
    if clash and (
        more := [c for c in shared if c not in keys and (c in NAME_COLUMNS or kind_of(c))]
    ):
        keys += more
        facts, clash = _by_key(table, rows, keys, columns)
    if clash:
        trays = [name for name in TRAYS if name in headers and name not in keys]
        hint = f" Say which {trays[0]} each photo shows, with {{{trays[0]}}}." if trays else ""
        raise LeafjaxError(
            f"{clash.where}: its {', '.join(keys)} is listed before, with other values.{hint}"
        )

    if {"row", "col"} <= set(keys) and not is_of_photos:
        _check_grid(facts, rows, keys, columns)

    # The pots keep the numbers that they were counted under.
    names = {c: c for c in columns if c not in keys or c not in ("row", "col")}
    if is_of_photos:
        names |= {c: UNUSED + c for c in headers if c not in (*columns, *keys)}
    listed, unlisted = [], []
    for row in rows:
        if (line := facts.get(tuple(_spelling(row, key) for key in keys))) is None:
            unlisted.append(row)
            continue
        given = {name: text for c, name in names.items() if (text := line.text(c))}
        listed.append(row.with_cells(given, line.where))
    if not listed:
        raise LeafjaxError(f"No row of {path} has the {', '.join(keys)} of a counted photo.")
    if unlisted:
        example = " ".join(unlisted[0].cells.get(k, "") for k in dict.fromkeys(["image", *keys]))
        log.warning(
            "Left out %d counts that %s does not list, such as %s", len(unlisted), path, example
        )
    return Joined(listed, unlisted, keys, columns, headers)


def _with_wells(table: list[Row]) -> list[Row]:
    """A position such as B3 becomes row B and col 3, as on a well plate."""
    headers = table[0].headers
    column = next((name for name in _WELL_COLUMNS if name in headers), None)
    if column is None or {"row", "col"} & headers.keys():
        return table
    wells = [_WELL.fullmatch(line.cells.get(column, "")) for line in table]
    if 2 * sum(map(bool, wells)) <= len(wells):  # the column means something else
        return table
    own = {c: typed for c, typed in headers.items() if c != column} | {"row": "row", "col": "col"}
    lines = []
    for line, well in zip(table, wells, strict=True):
        if well is None:
            raise line.fault(column, "is no position like A1")
        cells = line.cells | {"row": well[1].upper(), "col": well[2]}
        lines.append(dataclasses.replace(line, cells=cells, headers=own))
    return lines


def _check_grid(
    facts: dict[tuple[str, ...], Row],
    rows: Sequence[Row],
    keys: Sequence[str],
    columns: Sequence[str],
) -> None:
    """A layout that reaches past its tray's grid numbers the pots in another way."""
    others = [key for key in keys if key not in ("row", "col")]
    pots = collections.defaultdict(list)
    sharers = collections.Counter(row.cells["image"] for row in rows)
    for row in rows:
        if sharers[row.cells["image"]] > 1 and (pot := pot_of(row)):
            pots[tuple(_spelling(row, key) for key in others)].append(pot)
    grids = {
        tray: [range(min(1, *own), max(own) + 1) for own in zip(*found, strict=True)]
        for tray, found in pots.items()
    }
    for key, line in facts.items():
        cells = dict(zip(keys, key, strict=True))
        grid, pot = grids.get(tuple(cells[c] for c in others)), pot_of(Row("", cells))
        is_filled = any(line.text(c) for c in columns if c not in keys)
        if grid and pot and is_filled and (pot[0] not in grid[0] or pot[1] not in grid[1]):
            raise LeafjaxError(
                f"{line.where}: row {pot[0]}, col {pot[1]} is outside the counted grid of "
                f"{grid[0][-1]}x{grid[1][-1]}, so the two may mean other pots. Rows run down and "
                "columns across, from 1. Mend the layout, or count again with --tray RxC."
            )


def _keys(shared: Sequence[str]) -> list[str]:
    if "image" in shared:
        return [column for column in ("image", "row", "col", "plot") if column in shared]
    places = ["plant"] if "plant" in shared else ["row", "col", "plot"]
    return [column for column in (*TRAYS, *places) if column in shared]


def _by_key(
    table: Sequence[Row], rows: Sequence[Row], keys: Sequence[str], columns: Sequence[str]
) -> tuple[dict[tuple[str, ...], Row], Row | None]:
    """The lines by their keys as the counts spell them, and the first that contradicts another."""
    spellings = [_as_counted(table, rows, key) for key in keys]
    counted = {tuple(_spelling(row, key) for key in keys) for row in rows}
    facts: dict[tuple[str, ...], Row] = {}
    spare = []
    for line in table:
        typed = [_spelling(line, key) for key in keys]
        key = tuple(own.get(text, text) for own, text in zip(spellings, typed, strict=True))
        first = facts.setdefault(key, line)
        if key not in counted:
            spare.append(line)
        elif any(first.text(c) != line.text(c) for c in columns if c not in keys):
            return {}, line
    if spare and len(spare) < len(table):
        log.warning("%s: no count has its %s (%d such rows)", spare[0].where, keys[-1], len(spare))
    return facts, None


def _as_counted(table: Sequence[Row], rows: Sequence[Row], key: str) -> dict[str, str]:
    """Case and leading zeros may differ between the tables, unless they tell entries apart."""
    counted = {_spelling(row, key) for row in rows}
    if key == "image":
        candidates, matches = name_matcher(sorted(counted)), {}
        for line in table:
            name = _spelling(line, key)
            if len(found := candidates(name)) > 1:
                raise line.fault("image", "fits several counted photos")
            matches[name] = found[0] if found else name
        return matches
    letters = {_spelling(line, key) for line in table} - {""}
    is_lettered = key in ("row", "col") and all(re.fullmatch("[A-Za-z]", t) for t in letters)
    if is_lettered and "".join(counted).isdecimal():  # as on a well plate
        return {letter: str(ord(letter.upper()) - ord("A") + 1) for letter in letters}
    theirs, ours = collections.defaultdict(set), collections.defaultdict(set)
    for text in counted:
        ours[loose(text)].add(text)
    for line in table:
        theirs[loose(text := _spelling(line, key))].add(text)
    return {
        typed.pop(): ours[name].pop()
        for name, typed in theirs.items()
        if len(typed) == len(ours[name]) == 1
    }


def _spelling(row: Row, key: str) -> str:
    if key in ("row", "col"):
        return position(row, key)
    return unicodedata.normalize("NFC", row.cells.get(key, ""))
