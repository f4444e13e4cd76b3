"""What a model predicted for each photo, so that a correction can be told from a table that a
spreadsheet only saved again."""

import collections
import csv
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from leafjax.files import unescaped

COUNTS, POINTS = "counts.csv", "points.csv"
_VALUES = {COUNTS: ("count",), POINTS: ("x", "y")}

Checksums = dict[str, int]
"""By photo."""


def record_of(folder: Path) -> dict[str, Checksums]:
    """For `predicted` in run.json, from the tables as leafjax has just written them."""
    record = {}
    for name, columns in _VALUES.items():
        if (folder / name).is_file():
            with (folder / name).open(encoding="utf-8-sig", newline="") as file:
                record[name] = checksums(
                    (unescaped(row["image"]), [float(row[c]) for c in columns if row[c]])
                    for row in csv.DictReader(file)
                )
    return record


def checksums(rows: Iterable[tuple[str, Sequence[float]]]) -> Checksums:
    """Of each photo's counts or points, whatever their order and spelling."""
    values = collections.defaultdict(set)
    for photo, numbers in rows:
        values[photo.strip()].add(tuple(numbers))
    return {photo: zlib.crc32(repr(sorted(each)).encode()) for photo, each in values.items()}
