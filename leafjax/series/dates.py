"""Dates as people, cameras and spreadsheets write them. One with two readings is refused."""

import datetime
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Literal

import dateutil.parser

from leafjax.errors import LeafjaxError

DateOrder = Literal["dmy", "mdy", "ymd"]
Dates = list[datetime.datetime]

_MONTHS = dateutil.parser.parserinfo()
MONTH = f"(?:{'|'.join(name for names in _MONTHS.MONTHS for name in names[::-1])})".lower()
CAMERA_PREFIX = (
    r"(?:img|mvimg|pxl|dsc|dji|win|photo(?: on)?|image|signal|whatsapp \w+|screen ?shot(?: from)?)"
    r"[-_ ]?"
)
CAMERA_SUFFIX = (
    r"(?:[-_.](?:wa\d+|hdr|mp|pro|portrait|night|burst\d*|cover|edited|\d{4}_[dvwz])"
    r"| ?\(\d+\)|~\d+)+"
)
BEFORE_CLOCK = r"[-_, ]*(?:t|at |um )?"

_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
_TRIMMINGS = re.compile(
    rf"^{CAMERA_PREFIX}|{CAMERA_SUFFIX}$|^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[,. ]+"
    r"|(?<=\d)(?:st|nd|rd|th)\b"
)
_APART = r"[-/._, ]"
_DATES = [
    re.compile(rf"{date}(?![\d:])(.*)")
    for date in (
        r"(\d{1,4})[-/._ ] ?(\d\d?)[-/._ ] ?(\d{4}|\d\d?)",
        r"(\d{4}):(\d\d):(\d\d)",
        r"((?:19|20)\d\d)_(\d\d)(\d\d)",
        rf"(\d{{1,4}}){_APART}*({MONTH}){_APART}*(\d{{4}}|\d\d?)",
        rf"({MONTH}){_APART}*(\d\d?){_APART}+(\d{{4}}|\d\d)",
    )
]
_YEARLESS = [
    re.compile(date)
    for date in (
        r"(\d\d?)[-/_](\d\d?)",
        r"(\d\d?)\.(\d\d|\d(?=\.))\.?",  # 1.1 may be what a spreadsheet left of 01.10
        r"(\d\d)(\d\d)",
        rf"(\d\d?){_APART}*({MONTH})",
        rf"({MONTH}){_APART}*(\d\d?)",
    )
]
_CLOCK = re.compile(
    r"(?:(?P<hour>\d\d?)(?P<mark>[-:._h ]?)(?P<minute>\d\d)"
    r"(?:(?:(?P=mark)|m)(?P<second>\d\d)(?:[.,]\d+|[-_]?\d{3}|_\d{1,6})?s?)?"
    r"|(?P<whole>\d\d?)(?:h|(?= ?[ap]\.?m)))"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?P<zone>z|utc|gmt|[+-]\d\d(?:[:_-]?(?:00|30|45))?)?"
)
_UNIX = re.compile(r"(1\d{9})(?:\.\d+|(?:\d{3}){0,3})")
_SPREADSHEET = re.compile(r"(?:3[6-9]|4\d|5[0-4])\d{3}(?:[.,]\d+)?")
"""Its day numbers from 1998 to 2050."""
_DAY = datetime.timedelta(days=1)
_LEAP_YEAR = "2024"


def read_dates(texts: Mapping[str, str], order: DateOrder | None) -> Dates:
    """`texts` gives each spelling a place to name in messages. All share one order of parts."""
    plain = [_trimmed(text) for text in texts]
    orders = [order] if order else _ORDERS

    def whole(read: Callable[[str, DateOrder], datetime.datetime | None]) -> list[Dates]:
        readings = (_all(read(text, each) for text in plain) for each in orders)
        return [dates for dates in readings if dates]

    readings = whole(_date) or whole(lambda text, each: _date(text, each, packed_year=2))
    if not (order and readings) and (stamps := _all(map(_unix_time, plain))):
        readings.append(stamps)
    readings = readings or _day_numbers(plain)
    if not readings and (readings := whole(_yearless)):
        dates = _only(readings, texts, "%d %B")
        first, last = min(dates), max(dates)
        if last - first > 183 * _DAY or (first.month <= 2 < last.month):
            raise LeafjaxError(
                f"The days between {first:%d %B} and {last:%d %B} depend on the year. "
                "Write the dates with it, like 2024-03-15."
            )
    if not readings:
        for (text, where), own in zip(texts.items(), plain, strict=True):
            if not is_date(own) and not any(_yearless(own, each) for each in _ORDERS):
                raise LeafjaxError(
                    f"{where}: {text!r} is no date. Write it like 2024-03-15, "
                    "or give numbers as day, hour, week or frame."
                )
        wanted = f"the order {order}" if order else "one order of day, month and year"
        raise LeafjaxError(f"The dates are not all written in {wanted}. Write like 2024-03-15.")
    dates = _only([d for d in readings if not _is_yearly(d)] or readings, texts, "%d %B %Y")
    if len({date.tzinfo is None for date in dates}) > 1:
        raise LeafjaxError("Some times have a time zone and some have none.")
    return dates


def is_date(text: str) -> bool:
    """With its year, in any order."""
    text = _trimmed(text)
    readings = (_date(text, order, digits) for order in _ORDERS for digits in (4, 2))
    return any(readings) or _unix_time(text) is not None


def time_of_day(text: str) -> float | None:
    """In days."""
    midnight = datetime.datetime(2000, 1, 1)
    moment = _at(midnight, text.lower()) if text else None
    return None if moment is None else (moment.replace(tzinfo=None) - midnight) / _DAY


def _trimmed(text: str) -> str:
    return _TRIMMINGS.sub("", " ".join(text.lower().split()))


def _all(dates: Iterable[datetime.datetime | None]) -> Dates:
    found = []
    for date in dates:
        if date is None:
            return []
        found.append(date)
    return found


def _only(readings: list[Dates], texts: Mapping[str, str], shown: str) -> Dates:
    for (text, where), *dates in zip(texts.items(), *readings, strict=True):
        if len(set(dates)) > 1:
            meanings = " or ".join(sorted({date.strftime(shown) for date in dates}))
            raise LeafjaxError(
                f"{where}: the date {text!r} may be {meanings}. Give --date-order dmy, mdy or ymd."
            )
    return readings[0]


def _is_yearly(dates: Dates) -> bool:
    """Years apart and all on one day of the month, as when day and year have changed places."""
    return len({date.year for date in dates}) > 2 and len({date.day for date in dates}) == 1


def _date(text: str, order: DateOrder, packed_year: int = 4) -> datetime.datetime | None:
    """`order` counts only where the text leaves it open."""
    if match := next(filter(None, (date.fullmatch(text) for date in _DATES)), None):
        first, second, third, clock = match.groups()
        if first.isalpha() or len(first) == 4:
            order = "mdy" if first.isalpha() else "ymd"
        elif second.isalpha() and (order == "mdy" or len(third) == 4):
            order = "dmy"
        return _at(_day((first, second, third), order), clock)
    if not text[:6].isdecimal():
        return _in_words(text)
    for each in (order, "ymd") if packed_year == 4 else (order,):
        pattern = "".join(rf"(\d{{{packed_year if part == 'y' else 2}}})" for part in each)
        if (match := re.match(pattern, text)) and (day := _day(match.groups(), each)):
            return _at(day, text[match.end() :])
    return None


def _day(parts: Iterable[str], order: str) -> datetime.datetime | None:
    year, month, day = map(dict(zip(order, parts, strict=True)).__getitem__, "ymd")
    if not re.fullmatch(r"(19|20)?\d\d", year):
        return None
    try:
        number = int(year) + (2000 if len(year) == 2 else 0)
        return datetime.datetime(number, _MONTHS.month(month) or int(month), int(day))
    except ValueError:
        return None


def _at(day: datetime.datetime | None, clock: str) -> datetime.datetime | None:
    if day is None or not (clock := re.sub(rf"^\.?{BEFORE_CLOCK}", "", clock)):
        return day
    if (match := _CLOCK.fullmatch(clock)) is None:
        return None
    hour = int(match["hour"] or match["whole"])
    if match["half"]:
        hour = hour % 12 + (12 if match["half"] == "p" else 0)
    zone = re.sub(r"(?<=\d)[_-]", ":", re.sub("z|utc|gmt", "+00", match["zone"] or ""))
    try:
        time = f"{hour:02}:{match['minute'] or '00'}:{match['second'] or '00'}{zone}"
        return datetime.datetime.combine(day, datetime.time.fromisoformat(time))
    except ValueError:
        return None


def _in_words(text: str) -> datetime.datetime | None:
    """Such as Fri Mar 15 14:05:00 2024."""
    match = re.fullmatch(rf"({MONTH}) (\d\d?) (\d\d?:.+) (\d{{4}})", text)
    return match and _at(_day(match.group(1, 2, 4), "mdy"), match[3])


def _yearless(text: str, order: DateOrder) -> datetime.datetime | None:
    if (match := next(filter(None, (date.fullmatch(text) for date in _YEARLESS)), None)) is None:
        return None
    is_day_first = match[2].isalpha() or (order == "dmy" and not match[1].isalpha())
    return _day((*match.groups(), _LEAP_YEAR), "dmy" if is_day_first else "mdy")


def _unix_time(text: str) -> datetime.datetime | None:
    match = _UNIX.fullmatch(text)
    return match and datetime.datetime.fromtimestamp(int(match[1]), datetime.UTC)


def _day_numbers(texts: list[str]) -> list[Dates]:
    # 040124 and 040324 look like these once a spreadsheet has dropped their zeros.
    share_a_year = len(texts) > 1 and len({text[3:5] for text in texts}) == 1
    if not all(map(_SPREADSHEET.fullmatch, texts)) or (share_a_year and "".join(texts).isdecimal()):
        return []
    start = datetime.datetime(1899, 12, 30)
    return [[start + float(text.replace(",", ".")) * _DAY for text in texts]]
