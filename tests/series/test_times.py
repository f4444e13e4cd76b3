import datetime

import pytest

from leafjax import LeafjaxError
from leafjax.series.times import in_days, read_times


def read(*texts, order=None):
    times = read_times(dict.fromkeys(texts, "a.jpg"), order)
    return [times[text] for text in texts]


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-15 14:05",
        "2024:03:15 14:05:00",
        "2024_03_15_14_05_00",
        "20240315T140500",
        "202403151405",
        "2024/3/15 2:05 PM",
        "15.03.2024 14:05",
        "3/15/2024 14:05",
        "15 Mar 2024 14:05",
        "March 15, 2024 2:05pm",
    ],
)
def test_spellings_of_one_moment(text):
    assert read(text) == [datetime.datetime(2024, 3, 15, 14, 5)]


def test_numbers_and_time_zones():
    assert read("3", "day12", "D 4", "2,5", "7 DAS", "45366") == [3, 12, 4, 2.5, 7, 45366]
    assert in_days(read("2024-03-31T01:00+01:00", "2024-03-31T14:00+02:00")) == [0, 0.5]


def test_one_clear_date_settles_the_others():
    assert in_days(read("01/03/2024", "13/03/2024")) == [0, 12]
    assert in_days(read("01/03/24", "02/03/24", order="mdy")) == [0, 31]


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (
            ["01/02/2024", "01/03/2024"],
            r"a.jpg: the date '01/02/2024' may be 01 February.*02 January",
        ),
        (["15/03/24"], "may be 15 March 2024 or 24 March 2015"),
        (["240315"], "may be"),
        (["13/01/2024", "01/14/2024"], "not all written in one order"),
        (["2024-02-30"], "no date or number"),
        (["Mar 15"], "no date or number"),
        (["1710511500"], "no date or number"),
        (["2024-03-15", "4"], "a number among dates"),
    ],
)
def test_what_is_unclear_is_refused(texts, cause):
    with pytest.raises(LeafjaxError, match=cause):
        read(*texts)
