import numpy as np
import pytest

from leafjax.models.field.prediction import count_objects, shares_of_the_count, whole_objects
from leafjax.models.field.thresholds import Thresholds
from leafjax.models.tiles import Objects
from leafjax.results.rows import CountRow


def count(*masses):
    return shares_of_the_count(np.concatenate([np.zeros(0), *masses]), Thresholds()).sum()


def test_large_plants_are_not_taken_for_pairs():
    assert count([1.35] * 200) == pytest.approx(200, abs=0.01)
    assert count([1.0] * 200, [1.8] * 10) == pytest.approx(220, abs=0.1)


def test_plants_sown_in_pairs_count_two_each():
    assert count([2.0] * 200, [1.0] * 3) == pytest.approx(403)


def test_faint_masses_do_not_add_up_to_objects():
    assert count([0.15] * 100) < 0.1
    assert count() == 0


@pytest.mark.parametrize("seed", range(5))
def test_any_thresholds_keep_whole_masses_and_their_order_and_halve_the_stated_ones(seed):
    rng = np.random.default_rng(seed)
    halves = rng.uniform(0.2, 0.9), rng.uniform(1.1, 1.9)
    thresholds = Thresholds(levelling=0, half_masses=halves, sharpenings=seed)
    shares = shares_of_the_count(np.array([0, 1, 2, 3, *halves]), thresholds)
    np.testing.assert_allclose(shares, [0, 1, 2, 3, 0.5, 1.5], atol=1e-9)
    assert np.diff(shares_of_the_count(np.linspace(0, 4, 400), thresholds)).min() > -1e-12


def test_only_peaks_that_count_are_points_and_a_pair_says_so():
    places = np.arange(12.0).reshape(6, 2)
    masses = np.array([1.0, 2.0, 0.3, 1.0, 0.2, 0.1])
    made = count_objects(Objects(places, np.linspace(1, 0.1, 6), masses), Thresholds())
    assert (made.count, made.objects.tolist()) == (4, [1, 2, 0, 1, 0, 0])
    np.testing.assert_array_equal(made.points, places[[0, 1, 3]])
    np.testing.assert_array_equal(CountRow("", made).pairs, places[[1]])


def test_points_never_stand_for_more_than_the_count_or_for_less_than_even_odds():
    rng = np.random.default_rng(0)
    for _ in range(200):
        shares = rng.uniform(0, 2.4, rng.integers(30))
        objects = whole_objects(shares, count := round(shares.sum()))
        assert objects.sum() == min(count, np.round(shares).sum())
        assert (objects >= 0).all() and (shares - objects >= -0.5).all()
