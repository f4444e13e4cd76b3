import numpy as np
import pytest
from scipy import stats

from leafjax.series.curves import fit_curve, mean_curve, mean_of, time_to_gain

DAYS = np.arange(16.0)


def fit(counts, deviations=0.6):
    return fit_curve(DAYS, np.array(counts, float), deviations + 0 * DAYS, DAYS >= 0)


def test_a_straight_line_by_hand():
    curve = fit(3 + 0.5 * DAYS)
    assert curve.rate.value == pytest.approx(0.5)
    assert time_to_gain(curve.rate, 1) == pytest.approx(
        (2, 1 / curve.rate.high, 1 / curve.rate.low)
    )
    assert [each.value for each in curve.smoothed] == pytest.approx(3 + 0.5 * DAYS)


@pytest.mark.parametrize("noise", [0.6, 1.2])
def test_intervals_hold_the_rate_even_if_the_stated_errors_are_too_small(noise):
    rng = np.random.default_rng(0)
    curves = [fit(5 + 0.7 * DAYS + rng.normal(0, noise, 16)) for _ in range(400)]
    assert 0.84 < np.mean([c.rate.low < 0.7 < c.rate.high for c in curves]) < 0.96


def test_a_bend_is_followed_and_is_no_jump():
    true = 4 + 16 / (1 + np.exp(-0.5 * (DAYS - 8)))
    curve = fit(np.round(true))
    assert np.abs([each.value for each in curve.smoothed] - true).max() < 0.7
    assert not curve.jumps.any()


def test_an_unsure_count_weighs_less():
    counts = 3 + 0.5 * DAYS + 2 * (DAYS == 15)
    sure, unsure = (fit(counts, 0.6 + extra * (DAYS == 15)).rate.value for extra in (0, 3))
    assert abs(unsure - 0.5) < abs(sure - 0.5) / 5


@pytest.mark.parametrize("day", [0, 7, 15])
def test_a_stray_count_is_flagged_and_left_out(day):
    curve = fit(3 + 0.5 * DAYS + 9 * (day == DAYS))
    assert np.flatnonzero(curve.jumps).tolist() == [day]
    assert curve.rate.value == pytest.approx(0.5)


def test_a_swapped_pot_is_flagged():
    assert fit(12 + 0.5 * DAYS - 8 * (DAYS >= 9)).jumps[8:10].any()


def test_a_groups_interval_is_students():
    rates = [0.5, 0.7, 0.65, 0.8]
    assert mean_of(rates)[1:] == pytest.approx(stats.ttest_1samp(rates, 0).confidence_interval(0.9))


def test_a_groups_curve_neither_ends_nor_jumps_with_one_plant():
    def line(start, end, height):
        return np.array([[start, height + start], [end, height + end]], float)

    times, mean = mean_curve([line(0, 10, 4), line(0, 5.03, 10), line(2.01, 12, 7)]).T
    assert (times[0], times[-1]) == (0, 12)
    assert mean == pytest.approx(7 + times, abs=0.01)
    times, mean = mean_curve([line(0, 4, 4), line(6, 10, 1)], steps=10).T
    assert mean == pytest.approx([4, 5, 6, 7, 8, np.nan, 7, 8, 9, 10, 11], nan_ok=True)
