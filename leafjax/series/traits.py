"""What is followed over time: the count, or another column of the results."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from leafjax.errors import LeafjaxError, listed
from leafjax.io.tables import Row, column_name, read_table
from leafjax.series.identity import position

log = logging.getLogger(__name__)

_KEYS = ("image", "row", "col", "plot")
_CELL = "trait_{}"
"""No table's column has an underscore."""


class Trait(NamedTuple):
    name: str
    """As its column is headed."""
    unit: str = ""
    """Of length in the table of traits: px or mm."""

    @property
    def is_count(self) -> bool:
        return self.name == "count"

    @property
    def is_area(self) -> bool:
        """Areas grow in proportion to themselves, so their rate is that of their logarithm."""
        return "area" in re.split(r"[\W_]", self.name.lower()) or self.key.endswith("area")

    @property
    def key(self) -> str:
        return column_name(self.name)

    def of(self, row: Row) -> float | None:
        text = row.text(_CELL.format(self.key))
        return None if text is None else float(text)


COUNT = Trait("count")


def with_traits(
    rows: Sequence[Row], source: Path | Sequence[Row], wanted: str
) -> tuple[list[Row], list[Trait]]:
    """The wanted trait first, then the count and the area. Each row gains its values."""
    if isinstance(source, Path):
        file, table = str(source), read_table(source, ["image"]) if source.is_file() else []
    else:
        file, table = "The table of traits", list(source)
    if table and set(map(_key, table)).isdisjoint(map(_key, rows)):
        fault = f"No row of {file} has the image and place of a count"
        if column_name(wanted) not in rows[0].headers:
            raise LeafjaxError(f"{fault}.")
        log.warning("%s, so it is not used", fault)
        table = []
    measured = dict(table[0].headers) if table else {}
    headers, by_key = dict(rows[0].headers) | measured, {_key(line): line for line in table}
    if other := next((line for line in table if by_key[_key(line)].cells != line.cells), None):
        raise LeafjaxError(f"{other.where}: its image and place come again, with other values.")
    if (key := column_name(wanted)) not in headers or key in _KEYS:
        known = [typed for name, typed in headers.items() if name not in (*_KEYS, "flag", "unit")]
        raise LeafjaxError(f"There is no trait {wanted}. The columns are {listed(known, 20)}.")
    if len(units := {line.text("unit") or "" for line in table} - {""}) > 1:
        raise LeafjaxError(f"{file} has traits in {' and '.join(sorted(units))}. Use one unit.")
    keys, unit = dict.fromkeys([key, "count", *({"area"} & measured.keys())]), "".join(units)

    def with_values(row: Row) -> Row:
        line = by_key.get(_key(row)) if table else None
        sources = {k: row if k in row.headers else line for k in keys if k != "count"}
        values = {k: source and source.number(k) for k, source in sources.items()}
        cells = {_CELL.format(k): repr(v) for k, v in values.items() if v is not None}
        return row.with_cells(cells, row.where) if cells else row

    traits = [
        COUNT if each == "count" else Trait(headers[each], "" if each in rows[0].headers else unit)
        for each in keys
    ]
    return list(map(with_values, rows)), traits


def _key(row: Row) -> tuple[str | None, ...]:
    return row.text("image"), position(row, "row"), position(row, "col"), row.text("plot")
