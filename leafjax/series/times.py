"""Times as people write them. One that can be read in two ways is refused."""

import datetime
import re
from collections.abc import Mapping, Sequence
from typing import Literal

import dateutil.parser

from leafjax.errors import LeafjaxError

DateOrder = Literal["dmy", "mdy", "ymd"]
Time = float | datetime.datetime

_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
_NUMBER = re.compile(
    r"(?:[a-z]+[ _]?)?(-?\d+(?:[.,]\d+)?(?:e[+-]?\d+)?) ?(?:d|days?|das|dap|dat|dag)?"
)
_LARGEST_NUMBER = 100_000
"""Above a spreadsheet's day numbers, and below dates such as 240301."""
_DATE = re.compile(r"(\d{1,4})[-/._: ](\d{1,2})[-/._: ](\d{4}|\d{1,2})(?!\d)(.*)")
_PACKED_DATE = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(.*)")
_PACKED_OTHERWISE = re.compile(r"(\d\d)(\d\d)(\d{4}|\d\d)(?!\d)(.*)")
_CLOCK = re.compile(
    r"[t _,-]*(?:(\d\d?)[-:._h]?(\d\d)(?:[-:._m]?(\d\d(?:\.\d+)?)s?)?)?"
    r" ?([ap]m)? ?(z|[+-]\d\d:?\d\d)?"
)


def read_times(texts: Mapping[str, str], order: DateOrder | None) -> dict[str, Time]:
    """`texts` gives each spelling a place to name in messages. All share one order of parts."""
    numbers = {text: _number(text) for text in texts}
    if None not in numbers.values():
        return {text: number for text, number in numbers.items() if number is not None}
    readings = {
        each: [_date(text, each) for text in texts] for each in ([order] if order else _ORDERS)
    }
    for position, (text, where) in enumerate(texts.items()):
        if not any(dates[position] for dates in readings.values()):
            kind = "a number among dates" if numbers[text] is not None else "no date or number"
            raise LeafjaxError(f"{where}: the time {text!r} is {kind}. Write it like 2024-03-15.")
    whole = [[date for date in dates if date] for dates in readings.values() if all(dates)]
    if not whole:
        raise LeafjaxError("The dates are not all written in one order of day, month and year.")
    for (text, where), *dates in zip(texts.items(), *whole, strict=True):
        if len(set(dates)) > 1:
            meanings = " or ".join(sorted({f"{date:%d %B %Y}" for date in dates}))
            raise LeafjaxError(
                f"{where}: the date {text!r} may be {meanings}. Give --date-order dmy, mdy or ymd."
            )
    if len({date.tzinfo is None for date in whole[0]}) > 1:
        raise LeafjaxError("Some times have a time zone and some have none.")
    return dict(zip(texts, whole[0], strict=True))


def in_days(times: Sequence[Time]) -> list[float]:
    """Numbers as they are, and dates as days from the first."""
    dates = [time for time in times if isinstance(time, datetime.datetime)]
    if not dates:
        return [time for time in times if isinstance(time, float)]
    first = min(dates)
    return [(date - first) / datetime.timedelta(days=1) for date in dates]


def _number(text: str) -> float | None:
    match = _NUMBER.fullmatch(text.lower())
    if match is None or dateutil.parser.parserinfo().month(re.sub(r"[^a-z]", "", text.lower())):
        return None
    digits, number = len(match[1]), float(match[1].replace(",", "."))
    return None if abs(number) >= _LARGEST_NUMBER or (digits > 5 and match[1].isdigit()) else number


def _date(text: str, order: DateOrder) -> datetime.datetime | None:
    text = text.lower().strip()
    patterns = (_PACKED_DATE, _DATE, _PACKED_OTHERWISE)
    try:
        match = next(filter(None, (pattern.fullmatch(text) for pattern in patterns)), None)
        if match is None:
            return _with_month_name(text)
        parts = dict(zip("ymd" if len(match[1]) == 4 else order, match.groups(), strict=False))
        if len(parts["y"]) not in (2, 4) or (clock := _CLOCK.fullmatch(match[4])) is None:
            return None
        year = int(parts["y"]) + (2000 if len(parts["y"]) == 2 else 0)
        day = datetime.datetime(year, int(parts["m"]), int(parts["d"]))
        hour, minute, second, half, zone = clock.groups("")
        if not hour:
            return day
        return dateutil.parser.parse(
            f"{hour}:{minute}:{second or '00'} {half} {zone.upper()}", default=day
        )
    except (ValueError, OverflowError):
        return None


def _with_month_name(text: str) -> datetime.datetime | None:
    if not re.search(r"[a-z]{3}", text):
        return None
    # What the text leaves out would come from the default, and differ between the two.
    first, second = (
        dateutil.parser.parse(text, default=datetime.datetime(2000 + n, n, n), dayfirst=True)
        for n in (1, 3)
    )
    return first if first == second else None
