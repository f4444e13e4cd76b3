"""Plant, time and group from the user's table."""

import collections
import dataclasses
import logging
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from leafjax.data.names import name_matcher
from leafjax.data.tables import Row, find_table
from leafjax.errors import LeafjaxError
from leafjax.series.identity import FIELDS, TRAYS, position
from leafjax.series.times import kind_of

log = logging.getLogger(__name__)

_CHOICES = [("image",), ("row", "col"), ("plot",), ("plant",), *((name,) for name in TRAYS)]


class Joined(NamedTuple):
    listed: list[Row]
    unlisted: list[Row]
    keys: list[str]
    columns: list[str]
    """Those that were added to the counts."""
    headers: dict[str, str]
    """All of its columns, as typed."""


def with_metadata(rows: Sequence[Row], path: Path) -> Joined:
    """Its rows are found by the columns that name a photo or a pot, or else by the plant."""
    found, table = find_table(path, _CHOICES)
    if found is None or not table:
        raise LeafjaxError(f"{path} needs rows under a column image, plant, plot, or row and col.")
    headers = dict(table[0].headers)
    shared = [c for c in headers if c in rows[0].cells and any(line.text(c) for line in table)]
    keys = _keys(shared) or ["plant"]
    # A plant's own date, as of sowing, is not that of its photos.
    is_of_photos = "image" in keys
    columns = [
        column
        for column in headers
        if column in FIELDS or (is_of_photos and (kind_of(column) or column in ("year", "month")))
    ]
    facts, clash = _by_key(table, rows, keys, columns)
    if clash and (more := [c for c in shared if c not in keys and (c in FIELDS or kind_of(c))]):
        keys += more
        facts, clash = _by_key(table, rows, keys, columns)
    if clash:
        trays = [name for name in TRAYS if name in headers and name not in keys]
        hint = f" Say which {trays[0]} each photo shows, with {{{trays[0]}}}." if trays else ""
        raise LeafjaxError(
            f"{clash.where}: its {', '.join(keys)} is listed before, with other values.{hint}"
        )

    listed, unlisted = [], []
    for row in rows:
        if (line := facts.get(tuple(_spelling(row, key) for key in keys))) is None:
            unlisted.append(row)
            continue
        given = {c: text for c in columns if (text := line.text(c))}
        listed.append(dataclasses.replace(row, where=line.where, cells=row.cells | given))
    if not listed:
        raise LeafjaxError(f"No row of {path} has the {', '.join(keys)} of a counted photo.")
    if unlisted:
        example = " ".join(unlisted[0].cells.get(k, "") for k in dict.fromkeys(["image", *keys]))
        log.warning(
            "Left out %d counts that %s does not list, such as %s", len(unlisted), path, example
        )
    return Joined(listed, unlisted, keys, columns, headers)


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
    theirs, ours = collections.defaultdict(set), collections.defaultdict(set)
    for text in counted:
        ours[_loose(text)].add(text)
    for line in table:
        theirs[_loose(text := _spelling(line, key))].add(text)
    return {
        typed.pop(): ours[loose].pop()
        for loose, typed in theirs.items()
        if len(typed) == len(ours[loose]) == 1
    }


def _spelling(row: Row, key: str) -> str:
    if key in ("row", "col"):
        return position(row, key)
    return unicodedata.normalize("NFC", row.cells.get(key, ""))


def _loose(text: str) -> str:
    whole = re.fullmatch(r"(\d+)[.,]0+", text)
    return re.sub(r"(?<![\d.,])0+(?=\d)", "", whole[1] if whole else text).casefold()
