"""The rows and dots of a results folder, read back as leafjax wrote them."""

import csv
import itertools
import operator
from collections.abc import Iterator, Mapping
from pathlib import Path

from leafjax.errors import LeafjaxError
from leafjax.io.corrections import Place
from leafjax.io.files import unescaped
from leafjax.io.run_record import COUNTS, POINTS, REGIONS, read_json, read_record

Key = tuple[str, int | None, int | None, str | None]
"""A row's image, row, col and plot."""
Mark = tuple[float, float, int]
"""A point's x and y, and how many objects it stands for."""


def read_lines(folder: Path, table: str) -> Iterator[dict[str, str]]:
    with (folder / table).open(newline="", encoding="utf-8") as file:
        for line in csv.DictReader(file):
            if None in line or None in line.values() or "image" not in line:
                raise _changed(folder / table)
            yield {name: unescaped(cell) for name, cell in line.items()}


def read_marked_points(folder: Path) -> dict[Key, list[Mark]]:
    """Of points.csv, which has too many lines to make a dictionary of each."""
    marks: dict[Key, list[Mark]] = {}
    with (folder / POINTS).open(newline="", encoding="utf-8") as file:
        lines = filter(None, csv.reader(file))
        at = {name: index for index, name in enumerate(next(lines, ()))}
        keys = {name: at[name] for name in ("image", "row", "col", "plot") if name in at}
        try:
            x, y, objects = at["x"], at["y"], at.get("objects")
            for _, (*own,) in itertools.groupby(lines, operator.itemgetter(*keys.values())):
                key = key_of({name: unescaped(own[0][index]) for name, index in keys.items()})
                marks.setdefault(key, []).extend(
                    (float(p[x]), float(p[y]), int(p[objects] or 1) if objects else 1) for p in own
                )
        except (LookupError, TypeError, ValueError) as error:
            raise _changed(folder / POINTS) from error
    return marks


def _changed(table: Path) -> LeafjaxError:
    return LeafjaxError(f"{table} is no longer as leafjax wrote it.")


def key_of(line: Mapping[str, str]) -> Key:
    row, col = (int(line[name]) if line.get(name) else None for name in ("row", "col"))
    return line["image"], row, col, line.get("plot") or None


def read_places(folder: Path, digests: Mapping[str, str]) -> list[Place]:
    """For each row of counts.csv. `digests` stand in for those that an early folder lacks."""
    record, outlines = read_record(folder), read_json(folder / REGIONS).get("outlines", [])
    known = {
        **digests,
        **{n: s.split()[0] for n, s in (record.sources if record else {}).items() if s},
    }
    return [
        Place(
            image,
            known.get(image, ""),
            row,
            col,
            plot,
            tuple(map(tuple, outlines[n])) if outlines else (),
        )
        for n, (image, row, col, plot) in enumerate(map(key_of, read_lines(folder, COUNTS)))
    ]
