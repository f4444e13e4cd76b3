"""Tables as people and spreadsheets save them."""

import csv
import dataclasses
import io
import logging
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from leafjax.errors import LeafjaxError, listed
from leafjax.io.files import unescaped
from leafjax.io.images import IMAGE_SUFFIXES
from leafjax.io.workbooks import WORKBOOK_SUFFIXES, read_sheets

log = logging.getLogger(__name__)

MOST_TABLE_BYTES = 200_000_000
_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 50
NO_VALUE = {"na", "n/a", "#n/a", "nan", "null", "<na>"}
"""What R, pandas and spreadsheets write for a missing number. As text, these are names."""
_SUMS, _MEANS = {"total", "totals", "grand total", "sum"}, {"mean", "average", "avg"}
_SUMMARIES = _SUMS | _MEANS | {"sd", "stdev", "se", "median", "min", "max"}
"""What begins the lines that spreadsheets and Fiji add below the data, but is a name elsewhere."""
_NUMBER_COLUMNS = ("count", "x", "y")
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
_SPACED = re.compile(r"[1-9]\d{0,2}(['\xa0\u202f]\d{3})+")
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
    headers: Mapping[str, str] = dataclasses.field(default_factory=dict, compare=False)
    """The table's columns as they were typed."""

    def text(self, column: str) -> str | None:
        """As typed. Only an empty cell is missing."""
        return self.cells.get(column) or None

    def with_cells(self, cells: Mapping[str, str], where: str) -> "Row":
        return Row(where, {**self.cells, **cells}, self.decimal_mark, self.headers)

    def number(self, column: str) -> float | None:
        if (text := self.text(column)) is None or text.lower() in NO_VALUE:
            return None
        if len(text) < 16 and text.isdecimal():
            return float(text)
        if _SPACED.fullmatch(text):
            text = re.sub(r"\D", "", text)
        elif grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped["mark"], "")
        if not _NUMBER.fullmatch(text) or not math.isfinite(value := float(text.replace(",", "."))):
            raise self.fault(column, "is not a plain number")
        if _MAYBE_THOUSANDS.fullmatch(text) and text[-4] != self.decimal_mark:
            raise self.fault(column, "may have a decimal mark or a thousands separator")
        return value

    def whole_number(self, column: str) -> int | None:
        if (text := self.cells.get(column, "")).isdecimal() and len(text) < 16:
            return int(text)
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

    above, lines, separator = _lines_from(path, lambda cells: choice(cells) is not None)
    if not lines:
        return None, []
    columns = [column_name(cell) for cell in lines[0][1]]
    for column in filter(None, columns):
        if columns.count(column) > 1:
            raise LeafjaxError(f"{path} has more than one {column} column.")
    _check_titles(path, above, columns)
    body = _without_headers(path, lines[0][1], lines[1:])
    return choice(lines[0][1]), _rows(path, lines[0][1], body, separator)


def read_headerless_counts(path: Path) -> list[Row]:
    """The rows of a `file name,count` table, from the first line that names an image."""

    def names_image(cells: list[str]) -> bool:
        filled = [cell for cell in cells if cell]
        return len(filled) > 1 and names_an_image(filled[0])

    above, lines, separator = _lines_from(path, names_image)
    if not lines:
        raise LeafjaxError(f"{path} has no line of the form plant001_rgb.png,15.")
    _check_titles(path, above, [])
    margin = next(index for index, cell in enumerate(lines[0][1]) if cell)
    return _rows(path, [""] * margin + ["image", "count"], lines, separator)


def _check_size(path: Path) -> None:
    if path.stat().st_size > MOST_TABLE_BYTES:
        raise LeafjaxError(f"{path} is larger than {MOST_TABLE_BYTES:,} bytes.")


def read_text(path: Path) -> str:
    _check_size(path)
    from bs4 import UnicodeDammit  # slow to import, and counting needs no table

    if not (content := path.read_bytes()).strip(b"\xef\xbb\xbf\xff\xfe"):
        return ""  # at most a byte order mark, which the library would complain of
    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if "\0" in text[:100]:
        raise LeafjaxError(f"{path} is no plain text. Save it as CSV or .xlsx.")
    return text


def column_name(cell: str) -> str:
    name = re.sub(r"[\s_#.\ufeff-]", "", cell).lower()
    return _COLUMN_SPELLINGS.get(name, name)


def names_an_image(cell: str) -> bool:
    return cell.lower().endswith(IMAGE_SUFFIXES)


def _lines_from(
    path: Path, is_first: Callable[[list[str]], bool]
) -> tuple[list[Line], list[Line], str]:
    """The lines above the first wanted one, those from it on, and the separator that shows it."""
    if path.suffix.lower() not in WORKBOOK_SUFFIXES:
        return _lines_of_text(path, read_text(path), is_first)
    _check_size(path)
    tables = {
        name: _lines_of_text(path, text, is_first) for name, text in read_sheets(path).items()
    }
    if len(found := [name for name, (_, lines, _) in tables.items() if lines]) > 1:
        raise LeafjaxError(f"{path} has such a table on the sheets {listed(found)}. Keep one.")
    return tables[found[0]] if found else ([], [], "")


def _lines_of_text(
    path: Path, whole: str, is_first: Callable[[list[str]], bool]
) -> tuple[list[Line], list[Line], str]:
    text = io.StringIO(whole, newline="").readlines()
    for separator in _SEPARATORS:
        lines, above = _split(path, text, separator), list[Line]()
        for _, line in zip(range(_MOST_TITLE_ROWS), lines, strict=False):
            if is_first(line[1]):
                found = [line, *lines]
                _check_quotes(path, text, found, separator)
                return above, found, separator
            above.append(line)
    return [], [], ""


def _split(path: Path, text: list[str], separator: str) -> Iterator[Line]:
    """The lines that are not empty."""
    reader, start = csv.reader(text, delimiter=separator, skipinitialspace=True), 1
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield start, stripped
            start = reader.line_num + 1
    except csv.Error as error:
        raise LeafjaxError(f"{path}, line {start}: {error}.") from error


def _check_quotes(path: Path, text: list[str], lines: list[Line], separator: str) -> None:
    """A stray quotation mark makes one cell of the rows below it."""
    width = text[lines[0][0] - 1].count(separator)
    starts = [number for number, _ in lines]
    for start, end in zip(starts, [*starts[1:], len(text) + 1], strict=True):
        for line in text[start : end - 1]:
            if width and line.count(separator) == width and any(map(str.isalnum, line)):
                raise LeafjaxError(
                    f'{path}, line {start}: a quotation mark (") takes in the next row. Remove it.'
                )


def _check_titles(path: Path, above: list[Line], columns: list[str]) -> None:
    """Sorting a sheet can move its header into the data."""
    for number, cells in above:
        if sum(map(bool, cells)) > 1 and names_an_image(
            dict(zip(columns, cells, strict=False)).get("image", "")
        ):
            raise LeafjaxError(f"{path}, line {number}: a row stands above the header. Move it.")
    like_data = [
        line for line in above if any(_NUMBER.fullmatch(c) or names_an_image(c) for c in line[1])
    ]
    _report(path, like_data, "above the table")


def _without_headers(path: Path, header: list[str], lines: list[Line]) -> list[Line]:
    """Tables that were joined repeat their header."""
    words = {cell.lower() for cell in header}
    names = [column_name(cell) for cell in header if cell]
    repeats = {}
    for number, cells in lines:
        if next(filter(None, reversed(cells))).lower() not in words:
            continue
        if (own := [column_name(cell) for cell in cells if cell]) == names:
            repeats[number] = cells
        elif sorted(own) == sorted(names):
            raise LeafjaxError(f"{path}, line {number}: a second header has another column order.")
    _report(path, list(repeats.items()), "repeating the header")
    return [line for line in lines if line[0] not in repeats]


def _without_summaries(path: Path, columns: list[str], lines: list[Line]) -> list[Line]:
    """A line that begins with Total or SD is data, unless the other lines show that it is not."""
    data, suspects = [], []
    for number, cells in lines:
        word = next(filter(None, cells))
        if word.lower().rstrip(":") in _SUMMARIES:
            suspects.append((number, cells, cells.index(word)))
        else:
            data.append(cells)
    if not suspects or not data:
        return lines
    others = [[cells[i] if i < len(cells) else "" for cells in data] for i in range(len(columns))]
    # Columns in which a word cannot be data, and those that no data row leaves empty.
    wordless, keys = set(), set()
    for i, (name, own) in enumerate(zip(columns, others, strict=True)):
        is_numeric = name in ("", "row", "col", *_NUMBER_COLUMNS)
        if all(names_an_image(c) or (is_numeric and _NUMBER.fullmatch(c)) for c in own):
            wordless.add(i)
        if name in ("", "image", "plant", "row", "col") and all(own):
            keys.add(i)
    last_data = next(number for number, cells in reversed(lines) if cells is data[-1])
    summaries: dict[int, list[str]] = {}
    for number, cells, place in suspects:
        word = cells[place].lower().rstrip(":")
        figures = {i: cell for i, cell in enumerate(cells[: len(columns)]) if cell and i > place}
        is_bare = all(_NUMBER.fullmatch(c) or c.lower() in NO_VALUE for c in figures.values())
        lacks_key = bool(keys - {place, *figures})
        is_below = number > last_data and len(data) > 1
        follows = number - 1 in summaries and bool(figures)
        if place in wordless or (
            is_bare and (lacks_key or (is_below and (follows or _adds_up(word, figures, others))))
        ):
            summaries[number] = cells
    _report(path, list(summaries.items()), "summing up the data")
    return [line for line in lines if line[0] not in summaries]


def _adds_up(word: str, figures: dict[int, str], columns: list[list[str]]) -> bool:
    """Whether each figure is its column's sum or mean, as far as its digits show."""

    def agrees(figure: str, column: list[str]) -> bool:
        values = [float(cell.replace(",", ".")) for cell in column if _NUMBER.fullmatch(cell)]
        if not values or not _NUMBER.fullmatch(figure):
            return False
        figure = figure.replace(",", ".")
        digits = len(figure.partition(".")[2])
        due = sum(values) / (len(values) if word in _MEANS else 1)
        return math.isclose(float(figure), due, abs_tol=10**-digits if digits else 0.5)

    is_known = word in _SUMS | _MEANS and bool(figures)
    return is_known and all(agrees(figure, columns[i]) for i, figure in figures.items())


def _report(path: Path, lines: list[Line], what: str) -> None:
    if lines:
        number, cells = lines[0]
        more = f" and {len(lines) - 1} more" if len(lines) > 1 else ""
        first = next(filter(None, cells))[:40]
        log.warning("%s: passed over line %d (%s)%s, %s", path, number, first, more, what)


def _decimal_mark(lines: list[Line], separator: str) -> str | None:
    numbers = filter(_NUMBER.fullmatch, {cell for _, cells in lines for cell in cells})
    clear = "".join(number for number in numbers if not _MAYBE_THOUSANDS.fullmatch(number))
    marks = {mark for mark in ".," if mark in clear}
    if not marks and separator != ";":  # semicolons come from where 1.234 is a thousand
        return "."
    return marks.pop() if len(marks) == 1 else None


def _rows(path: Path, header: list[str], lines: list[Line], separator: str) -> list[Row]:
    columns = list(map(column_name, header))
    headers = {column: cell for column, cell in zip(columns, header, strict=True) if column}
    decimal_mark = _decimal_mark(lines, separator)
    rows = []
    for number, cells in _without_summaries(path, columns, lines):
        where = f"{path}, line {number}"
        if any(cells[len(columns) :]):
            raise LeafjaxError(f"{where}: more cells than the table's {len(columns)} columns.")
        named = dict(zip(columns, map(unescaped, cells), strict=False))
        rows.append(Row(where, named, decimal_mark, headers))
    for column in filter(columns.__contains__, _NUMBER_COLUMNS):
        if gaps := [row for row in rows if row.cells.get(column, "").lower() in NO_VALUE]:
            more = f", nor in {len(gaps) - 1} more rows" if len(gaps) > 1 else ""
            log.warning("%s: no number for %s%s", gaps[0].where, column, more)
    return rows
