import numpy as np
import pytest

from leafjax.models.calibration import Calibration, LeftOut, conformal_deviations, widened
from leafjax.models.prediction import Prediction


def test_the_reach_by_hand():
    # Of 19 images the 18th decides, and errors that round away need no reach.
    errors = [0.4] * 16 + [1.0, 3.0, 9.0]
    predictions = [Prediction(10 + error, deviation=2) for error in errors]
    assert conformal_deviations(predictions, [10] * 19) == pytest.approx(1.5)
    assert conformal_deviations(predictions[:16], [10] * 16) == pytest.approx(0, abs=1e-6)
    # Too few for ranks: 1.860 is Student's 95% point for 8 degrees of freedom.
    assert conformal_deviations(predictions[:8], [10] * 8) == pytest.approx(0.2 * 1.860, abs=1e-3)
    assert conformal_deviations(predictions[:1], [10]) is None


def test_an_interval_holds_whole_numbers_the_count_and_nothing_below_zero():
    calibration = Calibration(images=9, deviations=2)
    assert calibration.interval(10.2, 0.7) == (9, 11)
    assert calibration.interval(10.4, 0.1) == (10, 10)
    assert calibration.interval(0.3, 1.0) == (0, 2)
    assert calibration.interval(-2.0, 0.1) == (0, 0)


def test_widening_keeps_a_narrow_interval_narrow_up_to_the_widest():
    plain = Calibration(images=9, deviations=2)
    wide = plain.override({"widening": 2, "widest": 9})
    assert (plain.interval(10, 0.9), wide.interval(10, 0.9)) == ((9, 11), (7, 13))
    assert not plain.is_wide(10, 9, 11) and not wide.is_wide(10, 7, 13)
    assert plain.is_wide(10, 7, 13) and wide.is_wide(10, 5, 14)
    assert not plain.is_wide(30, 25, 35) and wide.is_wide(30, 25, 35)


def test_the_widening_by_hand():
    def source(deviations, errors, lost=0):
        made = [Prediction(20 + error, deviation=1) for error in errors]
        made += [Prediction(0, deviation=1)] * lost
        return LeftOut(Calibration(images=9, deviations=deviations), made, [20] * len(made))

    # The small source weighs half, so its two worst are 12.5% and one of them has to be held.
    large, small = source(1, [1] * 100, lost=50), source(2, [0] * 6 + [6, 9])
    own = Calibration(images=5, deviations=1.5)
    assert widened(own, [large, small]) == own.override({"widening": 3, "widest": 12})
    assert widened(own, [source(4, [1] * 10)]).widening == 1


def test_intervals_hold_nine_in_ten_new_counts_though_the_deviations_are_off():
    rng = np.random.default_rng(0)
    counts, spreads = rng.integers(5, 30, 8000), rng.uniform(0.2, 3, 8000)
    estimates = counts + spreads * rng.laplace(size=8000)
    made = [Prediction(e, deviation=s / 3) for e, s in zip(estimates, spreads, strict=True)]
    calibration = Calibration(
        images=4000, deviations=conformal_deviations(made[:4000], counts[:4000])
    )
    low, high = np.array([calibration.interval(p.estimate, p.deviation) for p in made[4000:]]).T
    assert np.mean((low <= counts[4000:]) & (counts[4000:] <= high)) == pytest.approx(0.9, abs=0.02)
