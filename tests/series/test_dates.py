import datetime

import pytest

from leafjax import LeafjaxError
from leafjax.series.dates import read_dates


def read(*texts, order=None):
    return read_dates(dict.fromkeys(texts, "a.jpg"), order)


def days(*texts, order=None):
    dates = read(*texts, order=order)
    return [(date - dates[0]) / datetime.timedelta(days=1) for date in dates]


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-15 14:05",
        "2024:03:15 14:05:00",
        "2024_03_15_14_05_00",
        "2024-03-15T14:05:00.250",
        "20240315T140500",
        "202403151405",
        "15032024_1405",
        "2024/3/15 2:05 PM",
        "15.03.2024 14:05",
        "15. 3. 2024 14h05",
        "3/15/2024 14:05",
        "15 Mar 2024 14:05",
        "2024-Mar-15_14-05",
        "15MAR2024 14:05:00",
        "March 15, 2024 2:05pm",
        "Friday, 15th March 2024 at 2.05\u202fp.m.",
        "Fri Mar 15 14:05:00 2024",
    ],
)
def test_spellings_of_one_moment(text):
    assert read(text) == [datetime.datetime(2024, 3, 15, 14, 5)]


@pytest.mark.parametrize(
    ("texts", "order", "apart"),
    [
        (["2024-03-31T01:00+01:00", "2024-03-31T14:00+02:00"], None, 0.5),
        (["2024-03-31T01:00-0500", "2024-03-31T18:00Z"], None, 0.5),
        (["01/03/2024", "13/03/2024"], None, 12),
        (["01/03/24", "02/03/24"], "mdy", 31),
        (["24-Mar-01", "24-Mar-03"], "ymd", 2),
        (["01-Mar-24", "02-Mar-24", "04-Mar-24"], None, 3),
        (["240301", "240401"], "ymd", 31),
        (["1710511500", "1710597900000"], None, 1),
        (["45366", "45368,5"], None, 2.5),
        (["0330", "0401"], None, 2),
        (["01.04.", "03.05."], "dmy", 32),
        (["30-Mar", "2-Apr"], None, 3),
    ],
)
def test_days_between(texts, order, apart):
    assert days(*texts, order=order)[-1] == apart


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (["01/02/2024", "01/03/2024"], r"a.jpg: the date '01/02/2024' may be 01 Feb.*02 January"),
        (["15/03/24"], "may be 15 March 2024 or 24 March 2015"),
        (["24-Mar-01", "24-Mar-03"], "may be 01 March 2024 or 24 March 2001"),
        (["240315"], "may be"),
        (["1709101130"], "may be"),
        (["01.04", "03.04"], "may be 01 April or 04 January"),
        (["28.02", "01.03"], "depend on the year"),
        (["1230", "0102"], "depend on the year"),
        (["13/01/2024", "01/14/2024"], "not all written in one order"),
        (["2024-02-30"], "is no date"),
        (["1.71051E+09"], "is no date"),
        (["40124", "40324"], "is no date"),
        (["2024-03-15", "4"], "'4' is no date"),
    ],
)
def test_what_is_unclear_is_refused(texts, cause):
    with pytest.raises(LeafjaxError, match=cause):
        read(*texts)
