"""`run.json`, in which a folder of results vouches for its files.

Its checksums of each photo's rows tell a correction from a table that was only saved again.
"""

import collections
import csv
import json
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import pydantic

from leafjax.io.files import unescaped

RUN_FILE = "run.json"
REGIONS = "regions.json"
COUNTS, POINTS, TRAITS = "counts.csv", "points.csv", "traits.csv"
_VALUES = {COUNTS: ("count",), POINTS: ("x", "y")}

Checksums = dict[str, int]
"""By photo."""


class Record(pydantic.BaseModel):
    program: Literal["leafjax"]
    task: str = "count"
    files: tuple[str, ...] = ()
    tables: tuple[str, ...] | None = None
    """The digests of those that are tables, by which a renamed one is still known."""
    digests: dict[str, list[str]] = {}
    """By name. There are two while a run replaces an earlier one's files."""
    sources: dict[str, str] = {}
    """Which photo each name in counts.csv stands for."""
    predicted: dict[str, Checksums] = {}
    corrections: int = 0
    """How many lines of corrections.jsonl the files reflect."""


def read_record(folder: Path) -> Record | None:
    """None unless leafjax wrote results there."""
    try:
        return Record.model_validate(read_json(folder / RUN_FILE))
    except pydantic.ValidationError:
        return None


def read_json(path: Path) -> dict[str, Any]:
    """Empty if the file is missing or holds no JSON object, as a user's own of that name may."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}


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


def is_table(name: str) -> bool:
    return name.endswith((".csv", ".geojson"))


def unit_of(run: Mapping[str, Any]) -> str:
    """What each row of a count is of."""
    return "pot" if run.get("tray") else "plot" if run.get("plots") else "photo"
