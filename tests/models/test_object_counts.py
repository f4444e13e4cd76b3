import numpy as np
import pytest

from leafjax.models.count_map import CountMap, fit_count_map
from leafjax.models.field.thresholds import Thresholds
from leafjax.models.object_counts import count_objects, whole_objects
from leafjax.models.tiles import Objects
from leafjax.results.rows import CountRow

START = Thresholds().count_map


def test_a_map_by_hand():
    own = CountMap(masses=(0, 0.5, 1), shares=(0, 0.2, 1))
    assert own(np.array([0.25, 0.75, 3.5])) == pytest.approx([0.1, 0.6, 3.5])


@pytest.mark.parametrize(
    ("masses", "shares", "cause"),
    [
        ((0, 1), (0, 1, 2), "as many"),
        ((0, 1, 2), (0, 1, 0.5), "must not fall"),
        ((0, 1), (1, 1), "start at 0"),
    ],
)
def test_a_map_that_is_not_monotone_from_zero_is_refused(masses, shares, cause):
    with pytest.raises(ValueError, match=cause):
        CountMap(masses=masses, shares=shares)


def test_haze_counts_nothing_and_a_pair_two():
    assert START(np.array([0.15] * 100 + [1.0, 2.0])).sum() == 3


def test_the_fit_learns_which_masses_are_objects():
    """Masses of 0.6 are all objects here, and those of 1.4 all single."""
    rng = np.random.default_rng(0)
    numbers = rng.integers(0, 1500, (60, 3))
    masses = [np.repeat([0.6, 1.0, 1.4], each) for each in numbers]
    fitted, _ = fit_count_map(START, masses, numbers.sum(axis=1).tolist(), 0.0)
    assert fitted(np.array([0.6, 1.0, 1.4])) == pytest.approx([1, 1, 1], abs=0.05)
    assert fitted(np.array([0.1])) == pytest.approx(0, abs=1e-3)


def test_few_objects_and_one_odd_photo_hardly_move_the_map():
    one = np.array([1.0])
    assert 0.95 < fit_count_map(START, [np.ones(3)], [2], 0.0)[0](one) < 1
    odd, _ = fit_count_map(START, [np.ones(100)] * 9 + [np.ones(200)], [100] * 10, 0.0)
    assert odd(one) > 0.98  # their totals would give 0.91


def test_a_photo_has_no_part_in_the_map_that_its_error_is_taken_under():
    _, without = fit_count_map(START, [np.ones(2500), np.ones(2000)], [2000, 2400], 0.0)
    assert [each(np.array([1.0]))[0] for each in without] == pytest.approx([1.2, 0.8], abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_any_counts_give_a_monotone_map(seed):
    rng = np.random.default_rng(seed)
    masses = [rng.uniform(0, 4, rng.integers(300)) for _ in range(6)]
    fitted, _ = fit_count_map(START, masses, rng.integers(500, size=6).tolist(), 0.03)
    assert np.diff(fitted(np.linspace(0, 5, 400))).min() >= 0


def test_the_size_is_the_mean_of_the_objects_that_count():
    weights, log_sizes = np.array([1.0] * 27 + [0.0]), np.array([np.log(2)] * 27 + [-9])
    made = count_objects(Objects(np.zeros((28, 2)), weights, weights, log_sizes), Thresholds())
    assert made.size == pytest.approx(2**0.9)
    assert made.novelty > 1


def test_only_peaks_that_count_are_points_and_a_pair_says_so():
    places = np.arange(12.0).reshape(6, 2)
    masses = np.array([1.0, 2.0, 0.25, 1.0, 0.2, 0.1])
    made = count_objects(Objects(places, np.linspace(1, 0.1, 6), masses, np.zeros(6)), Thresholds())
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


def test_large_single_objects_do_not_pass_for_pairs():
    masses = np.array([1.3] * 25 + [1.45] * 5 + [2.6])
    objects = Objects(np.zeros((31, 2)), np.ones(31), masses, np.zeros(31))
    assert count_objects(objects, Thresholds()).count == 32
    assert count_objects(objects, Thresholds(relative_after=None)).count > 38
