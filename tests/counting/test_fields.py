import numpy as np
import pytest

from leafjax.counting.fields import as_prediction, shares_of_the_count, whole_objects
from leafjax.counting.rows import counted
from leafjax.counting.tiles import Objects
from leafjax.models.field import FieldConfig

FIRM = FieldConfig(firm=True)


def count(*masses):
    return shares_of_the_count(FIRM, np.concatenate([np.zeros(0), *masses])).sum()


def test_large_plants_are_not_taken_for_pairs():
    assert count([1.35] * 200) == pytest.approx(200, abs=0.01)
    assert count([1.0] * 200, [1.35] * 10) == pytest.approx(215)


def test_plants_sown_in_pairs_count_two_each():
    assert count([2.0] * 200, [1.0] * 3) == pytest.approx(403)


def test_doubtful_masses_are_not_raised_to_whole_ones():
    assert count([0.6] * 100) == pytest.approx(50)
    assert count([0.15] * 100) < 0.1
    assert count() == 0


def test_only_peaks_that_count_are_points_and_a_pair_says_so():
    places = np.arange(12.0).reshape(6, 2)
    masses = np.array([1.0, 2.0, 0.3, 1.0, 0.2, 0.1])
    made = as_prediction(FIRM, Objects(places, np.linspace(1, 0.1, 6), masses))
    assert (made.count, made.objects.tolist()) == (4, [1, 2, 0, 1, 0, 0])
    np.testing.assert_array_equal(made.points, places[[0, 1, 3]])
    np.testing.assert_array_equal(counted("", made).pairs, places[[1]])


def test_points_never_stand_for_more_than_the_count_or_for_less_than_even_odds():
    rng = np.random.default_rng(0)
    for _ in range(200):
        shares = rng.uniform(0, 2.4, rng.integers(30))
        objects = whole_objects(shares, count := round(shares.sum()))
        assert objects.sum() == min(count, np.round(shares).sum())
        assert (objects >= 0).all() and (shares - objects >= -0.5).all()
