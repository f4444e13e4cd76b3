"""When each photo was taken. A number needs a unit, from its own text or its column's name."""

import datetime
import itertools
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from leafjax.errors import LeafjaxError
from leafjax.io.tables import NO_VALUE, Row
from leafjax.series.dates import DateOrder, is_date, read_dates, time_of_day

_SPELLINGS = {
    "day": "days?|da[sptgie]|dp[igs]|d",
    "week": "weeks?|wks?|wa[sptg]|wpi|w",
    "hour": "hours?|hrs?|h[ap][ist]|h",
    "minute": "minutes?|mins?",
    "frame": "frames?",
}
UNIT = f"(?:{'|'.join(_SPELLINGS.values())})"
_DAYS = {"day": 1, "week": 7, "hour": 1 / 24, "minute": 1 / 1440, "frame": 1}
_KINDS = ("date", "day", "week", "hour", "minute", "frame", "time")
"""Of columns, the most telling first."""
_DATE_COLUMNS = ("datetime", "timestamp", "date")
_UNIT_COLUMN = re.compile(
    rf"(?:(?:time|age)(?:in)?|(?!(?:.|min)$))({UNIT})(?:(?:after|post|since|from)[a-z]+)?"
)
_NUMBER = re.compile(r"(?:([a-z]+)[ _]?)?(-?\d{1,5}(?:[.,]\d+)?(?:e[+-]?\d\d?)?)[ _]?([a-z]*)")
_DAY_AND_MONTH = re.compile(r"[0-3]\d\.(0[1-9]|1[0-2])|(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")


class Times(NamedTuple):
    values: list[float]
    unit: str
    """Day or frame."""
    first: datetime.datetime | None
    """The moment that has the value 0, if the times are dates."""
    columns: list[str]
    """Those that were used."""


def kind_of(column: str) -> str | None:
    """Date, a unit, or time for a column that may hold either."""
    if column in _DATE_COLUMNS:
        return "date"
    if column in ("time", "timepoint", "timeofday"):
        return "time"
    match = _UNIT_COLUMN.fullmatch(re.sub(r"[][()]", "", column))
    return match and unit_of(match[1])


def time_column(rows: Sequence[Row], sources: Sequence[Sequence[str]]) -> str | None:
    """`sources` list the columns that each gave, the one that overrules the others first."""
    ranked = [
        (kind not in _KINDS[:3], rank, _KINDS.index(kind), column == "date", column)
        for rank, columns in enumerate(sources)
        for column in columns
        if (kind := kind_of(column)) and any(has_time(row, column) for row in rows)
    ]
    return min(ranked)[-1] if ranked else None


def has_time(row: Row, column: str) -> bool:
    return (row.text(column) or "na").lower() not in NO_VALUE


def read_times(rows: Sequence[Row], column: str, order: DateOrder | None) -> Times:
    for row in rows:
        if not has_time(row, column):
            raise row.fault(column, "is missing")
    kind, used, texts = kind_of(column), [column], [row.cells[column] for row in rows]
    if column == "day" and (parts := _calendar_parts(rows)):
        kind, order, used = "date", "ymd", parts
        texts = ["-".join(row.cells.get(part, "") for part in parts) for row in rows]
    wheres: dict[str, str] = {}
    for text, row in zip(texts, rows, strict=True):
        wheres.setdefault(text, row.where)

    first = None
    if kind == "date" or any(map(is_date, wheres)):
        dates = read_dates(wheres, order)
        first, unit = min(dates), "day"
        days = [(date - first) / datetime.timedelta(days=1) for date in dates]
    else:
        days, unit = _numbers(wheres, column)
    values = list(map(dict(zip(wheres, days, strict=True)).__getitem__, texts))

    is_whole = unit == "day" and all(float(day).is_integer() for day in days)
    if is_whole and kind in ("date", "day") and (clock := _clock(rows, max(days) - min(days))):
        used.append(clock[0])
        values = [day + part for day, part in zip(values, clock[1], strict=True)]
    return Times(values, unit, first, used)


def unit_of(word: str) -> str | None:
    return next((unit for unit, words in _SPELLINGS.items() if re.fullmatch(words, word)), None)


def _numbers(texts: Mapping[str, str], column: str) -> tuple[list[float], str]:
    """In days or frames."""
    kind = kind_of(column)
    # The dash of day-1 and day-2 is a minus only beside the likes of day0.
    is_joined = all(re.match("[a-z]+-", text, re.IGNORECASE) for text in texts)
    values, units = [], set()
    for text, where in texts.items():
        match = _NUMBER.fullmatch(text.lower().replace("-", " ", 1 if is_joined else 0))
        if match is None or (match[3] and not unit_of(match[3])):
            raise LeafjaxError(
                f"{where}: the {column} {text!r} is no number of days, hours or weeks, "
                "and no date like 2024-03-15."
            )
        # A lone letter or two, as in t3, only labels the number.
        word = match[3] or match[1] or ""
        unit = "frame" if kind == "frame" else unit_of(word) or (kind if len(word) < 3 else None)
        if unit not in _DAYS:
            raise LeafjaxError(
                f"{where}: the unit of the {column} {text!r} is unclear. Call the column or the "
                "placeholder day, hour, week or frame, or write times like 3d, 48h or week2."
            )
        values.append(float(match[2].replace(",", ".")) * _DAYS[unit])
        units.add("frame" if unit == "frame" else "day")
    if len(units) > 1:
        raise LeafjaxError(f"The {column} is in frames for some photos and in days for others.")
    if kind == "day" and all(map(_DAY_AND_MONTH.fullmatch, texts)) and min(texts)[0] == "0":
        raise LeafjaxError(
            f"{texts[min(texts)]}: the {column} {min(texts)!r} looks like a date. "
            "Call it date if it is one, or leave out the leading zero."
        )
    return values, units.pop()


def _calendar_parts(rows: Sequence[Row]) -> list[str]:
    """The columns that make a date, if `day` is the day of the month."""
    days = {row.cells["day"] for row in rows}
    if not all(day.isdecimal() and int(day) <= 31 for day in days):
        return []
    if "0" not in days and len({row.text("month") for row in rows}) > 1:
        if "year" not in rows[0].cells:
            raise LeafjaxError(
                "The day may be that of the month. Give a year too, or call it das if it is not."
            )
        return ["year", "month", "day"]
    weeks = {(row.cells.get("week", ""), int(row.cells["day"])) for row in rows}
    in_order = sorted((list(map(int, re.findall(r"\d+", week))), day) for week, day in weeks)
    restarts = any(w and w < v and e <= d for (w, d), (v, e) in itertools.pairwise(in_order))
    if restarts and max(map(int, days)) <= 7:
        raise LeafjaxError(
            "The day seems to count within the week. Give one running day or a date."
        )
    return []


def _clock(rows: Sequence[Row], span: float) -> tuple[str, list[float]] | None:
    """A column with each photo's time of day, and that in days."""
    # Within one day, hours may as well count from the start.
    for column, suffix in [("time", ""), ("timeofday", ""), *[("hour", "h")] * (span > 1)]:
        texts = [row.cells.get(column, "") for row in rows]
        if column != "hour" and any(text.isdecimal() and len(text) < 4 for text in set(texts)):
            continue
        parts = {text: time_of_day(text) or time_of_day(text + suffix) for text in set(texts)}
        known = {text: part for text, part in parts.items() if part is not None}
        if len(known) == len(parts):
            return column, [known[text] for text in texts]
    return None
