"""The rows and dots of a results folder, read back as leafjax wrote them."""

import csv
from collections.abc import Iterator, Mapping
from pathlib import Path

from leafjax.errors import LeafjaxError
from leafjax.io.corrections import Place
from leafjax.io.files import unescaped
from leafjax.io.run_record import COUNTS, REGIONS, read_json, read_record


def read_lines(folder: Path, table: str) -> Iterator[dict[str, str]]:
    with (folder / table).open(newline="", encoding="utf-8") as file:
        for line in csv.DictReader(file):
            if None in line or None in line.values() or "image" not in line:
                raise LeafjaxError(f"{folder / table} is no longer as leafjax wrote it.")
            yield {name: unescaped(cell) for name, cell in line.items()}


def key_of(line: Mapping[str, str]) -> tuple[str, int | None, int | None, str | None]:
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
