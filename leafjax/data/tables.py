"""Tables as people and spreadsheets save them."""

import csv
import dataclasses
import io
import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from leafjax.data.images import IMAGE_SUFFIXES
from leafjax.errors import LeafjaxError
from leafjax.files import unescaped

MOST_TABLE_BYTES = 200_000_000
_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 50
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
_SUMMARIES = {"total", "sum", "mean", "average", "sd", "min", "max"}
"""What begins the lines that spreadsheets and Fiji add below the data."""
_COLUMN_SPELLINGS = {
    "filename": "image",
    "file": "image",
    "imagename": "image",
    "leafcount": "count",
    "leaves": "count",
    "column": "col",
    "plantid": "plant",
}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?P<mark>[.,'\s])\d{3}(?!(?P=mark))[.,]\d+")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")

Columns = tuple[str, ...]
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

    def point(self, x_column: str, y_column: str) -> tuple[float, float] | None:
        x, y = self.number(x_column), self.number(y_column)
        if (x is None) != (y is None):
            raise self.fault(x_column if x is None else y_column, "is missing")
        return None if x is None or y is None else (x, y)

    def fault(self, column: str, reason: str) -> LeafjaxError:
        return LeafjaxError(f"{self.where}: {column} {self.cells.get(column, '')!r} {reason}.")


def read_table(path: Path, required: Sequence[str]) -> list[Row]:
    """The rows under the first line that names the `required` columns."""
    found, rows = find_table(path, [tuple(required)])
    if found is None:
        raise LeafjaxError(f"{path} has no header line with the columns {', '.join(required)}.")
    return rows


def find_table(path: Path, choices: Sequence[Columns]) -> tuple[Columns | None, list[Row]]:
    """The same for the first of several sets of columns that the header has, if it has any."""

    def choice(cells: list[str]) -> Columns | None:
        names = set(map(column_name, cells))
        return next((columns for columns in choices if names.issuperset(columns)), None)

    lines, separator = _lines_from(path, lambda cells: choice(cells) is not None)
    if not lines:
        return None, []
    columns = [column_name(cell) for cell in lines[0][1]]
    for column in filter(None, columns):
        if columns.count(column) > 1:
            raise LeafjaxError(f"{path} has more than one {column} column.")
    body = [line for line in lines if line[1] != lines[0][1]]
    return choice(lines[0][1]), _rows(path, columns, body, separator)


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


def read_text(path: Path) -> str:
    if path.stat().st_size > MOST_TABLE_BYTES:
        raise LeafjaxError(f"{path} is larger than {MOST_TABLE_BYTES:,} bytes.")
    from bs4 import UnicodeDammit  # slow to import, and counting needs no table

    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if "\0" in text[:100]:
        raise LeafjaxError(f"{path} is a workbook, or no plain text. Save it as CSV (UTF-8).")
    return text


def column_name(cell: str) -> str:
    name = re.sub(r"[\s_#-]", "", cell).lower()
    return _COLUMN_SPELLINGS.get(name, name)


def _lines_from(path: Path, is_first: Callable[[list[str]], bool]) -> tuple[list[Line], str]:
    """Numbered, non-empty lines from the first wanted one, split by the separator that shows it."""
    text = read_text(path)
    for separator in _SEPARATORS:
        stream = io.StringIO(text, newline="")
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
        if next(filter(None, cells)).lower().rstrip(":") in _SUMMARIES:
            continue
        if any(cells[len(columns) :]):
            raise LeafjaxError(f"{where}: more cells than the table's {len(columns)} columns.")
        rows.append(
            Row(where, dict(zip(columns, map(unescaped, cells), strict=False)), decimal_mark)
        )
    return rows
