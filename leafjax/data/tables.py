"""Tables as people and spreadsheets save them."""

import csv
import dataclasses
import io
import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import charset_normalizer

from leafjax.data.images import IMAGE_SUFFIXES
from leafjax.errors import LeafjaxError

MOST_TABLE_BYTES = 200_000_000
_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 50
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
_COLUMN_SPELLINGS = {
    "filename": "image",
    "file": "image",
    "imagename": "image",
    "leafcount": "count",
    "leaves": "count",
    "plantid": "plant",
}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?P<mark>[.,'\s])\d{3}(?!(?P=mark))[.,]\d+")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")

Line = tuple[int, list[str]]
"""A line's number and its cells."""


@dataclasses.dataclass(frozen=True, slots=True)
class Row:
    where: str
    """The file and line, for messages."""
    cells: dict[str, str]
    decimal_mark: str | None = None
    """The one that the table as a whole shows, if it does."""

    def text(self, column: str) -> str | None:
        value = self.cells.get(column, "")
        return None if value.lower() in _MISSING else value

    def number(self, column: str) -> float | None:
        if (text := self.text(column)) is None:
            return None
        if grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped["mark"], "")
        if not _NUMBER.fullmatch(text) or not math.isfinite(value := float(text.replace(",", "."))):
            raise self.fault(column, "is not a plain number")
        if _MAYBE_THOUSANDS.fullmatch(text) and text[-4] != self.decimal_mark:
            raise self.fault(column, "may have a decimal mark or a thousands separator")
        return value

    def whole_number(self, column: str) -> int | None:
        if (value := self.number(column)) is None:
            return None
        if _MAYBE_THOUSANDS.fullmatch(self.cells[column]):
            raise self.fault(column, "may have a decimal mark or a thousands separator")
        if value < 0 or not value.is_integer():
            raise self.fault(column, "is not a whole number of 0 or more")
        return int(value)

    def fault(self, column: str, reason: str) -> LeafjaxError:
        return LeafjaxError(f"{self.where}: {column} {self.cells.get(column, '')!r} {reason}.")


def read_table(path: Path, required: Sequence[str]) -> list[Row]:
    """The rows under the first line that names the `required` columns."""

    def is_header(cells: list[str]) -> bool:
        return set(required) <= set(map(_column_name, cells))

    lines, separator = _lines_from(path, is_header)
    if not lines:
        raise LeafjaxError(f"{path} has no header line with the columns {', '.join(required)}.")
    columns = [_column_name(cell) for cell in lines[0][1]]
    for column in filter(None, columns):
        if columns.count(column) > 1:
            raise LeafjaxError(f"{path} has more than one {column} column.")
    return _rows(path, columns, [line for line in lines if line[1] != lines[0][1]], separator)


def read_headerless_counts(path: Path) -> list[Row]:
    """The rows of a `file name,count` table, from the first line that names an image."""

    def names_image(cells: list[str]) -> bool:
        filled = [cell for cell in cells if cell]
        return len(filled) > 1 and filled[0].lower().endswith(IMAGE_SUFFIXES)

    lines, separator = _lines_from(path, names_image)
    if not lines:
        raise LeafjaxError(f"{path} has no line of the form plant001_rgb.png,15.")
    margin = next(index for index, cell in enumerate(lines[0][1]) if cell)
    return _rows(path, [""] * margin + ["image", "count"], lines, separator)


def _column_name(cell: str) -> str:
    name = re.sub(r"[\s_#-]", "", cell).lower()
    return _COLUMN_SPELLINGS.get(name, name)


def _lines_from(path: Path, is_first: Callable[[list[str]], bool]) -> tuple[list[Line], str]:
    """Numbered, non-empty lines from the first wanted one, split by the separator that shows it."""
    if path.stat().st_size > MOST_TABLE_BYTES:
        raise LeafjaxError(f"{path} is larger than {MOST_TABLE_BYTES:,} bytes.")
    text = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise LeafjaxError(f"{path} is not a text table. Save it as CSV (UTF-8).")
    for separator in _SEPARATORS:
        stream = io.StringIO(str(text), newline="")
        reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
        stripped = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
        lines = (line for line in stripped if any(line[1]))
        try:
            for _, line in zip(range(_MOST_TITLE_ROWS), lines, strict=False):
                if is_first(line[1]):
                    return [line, *lines], separator
        except csv.Error as error:
            raise LeafjaxError(f"{path}, line {reader.line_num}: {error}.") from error
    return [], ""


def _decimal_mark(lines: list[Line], separator: str) -> str | None:
    numbers = (cell for _, cells in lines for cell in cells if _NUMBER.fullmatch(cell))
    clear = "".join(number for number in numbers if not _MAYBE_THOUSANDS.fullmatch(number))
    marks = {mark for mark in ".," if mark in clear}
    if not marks and separator != ";":  # semicolons come from where 1.234 is a thousand
        return "."
    return marks.pop() if len(marks) == 1 else None


def _rows(path: Path, columns: list[str], lines: list[Line], separator: str) -> list[Row]:
    decimal_mark = _decimal_mark(lines, separator)
    rows = []
    for number, cells in lines:
        where = f"{path}, line {number}"
        if any(cells[len(columns) :]):
            raise LeafjaxError(f"{where}: more cells than the table's {len(columns)} columns.")
        rows.append(Row(where, dict(zip(columns, cells, strict=False)), decimal_mark))
    return rows
