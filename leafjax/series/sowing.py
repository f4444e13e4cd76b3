"""Days since sowing."""

import datetime
from collections.abc import Sequence

from leafjax.errors import LeafjaxError
from leafjax.io.tables import Row
from leafjax.series.dates import DateOrder, read_dates
from leafjax.series.times import Times

SOWING_COLUMNS = ("sown", "sowingdate", "sowdate", "datesown", "dateofsowing")
_DAY = datetime.timedelta(days=1)
_MOST_DAYS = 3653


def sowing_column(rows: Sequence[Row]) -> str | None:
    return next((c for c in SOWING_COLUMNS if any(row.text(c) for row in rows)), None)


def since_sowing(
    rows: Sequence[Row], times: Times, sown: str | None, order: DateOrder | None
) -> list[float] | None:
    """From the midnight that begins the day of sowing. None if no such day is given."""
    column = sowing_column(rows)
    if times.first is None and sown is not None:
        raise LeafjaxError("A sowing date needs photos with dates, and these have numbers.")
    if times.first is None or (sown is None and column is None):
        return None
    texts = [row.text(column or "") or sown for row in rows]
    if len(given := set(texts) - {None}) == 1:  # one date need be typed only once
        texts = [*given] * len(rows)
    wheres = {}
    for row, text in zip(rows, texts, strict=True):
        if text is None:
            raise row.fault(column or "", "is missing, and the other plants' differ")
        wheres[text] = "The sowing date" if text == sown else row.where
    dates = dict(zip(wheres, read_dates(wheres, order), strict=True))
    values = []
    for row, text, value in zip(rows, texts, times.values, strict=True):
        start = datetime.datetime.combine(dates[text or ""], datetime.time(), times.first.tzinfo)
        values.append(value + (times.first - start) / _DAY)
        if not 0 <= values[-1] <= _MOST_DAYS:
            raise LeafjaxError(
                f"{row.cells['image']} is dated {values[-1]:.0f} days after its sowing on {text}. "
                "Check both dates, and write them with their year."
            )
    return values
