import numpy as np
import pytest

from leafjax.data.matching import Matches, match_points, pck_radius, precision_recall


def matches(scores, hits, true_points):
    return Matches(np.array(scores, float), np.array(hits, bool), true_points)


def test_the_best_detection_takes_the_nearest_free_point_and_surplus_is_false():
    true = np.array([[0.0, 0], [3, 0], [50, 50]])
    detected = np.array([[0.0, 0], [1, 0], [0.5, 0], [50, 54.1]])
    result = match_points(detected, np.array([0.2, 0.9, 0.5, 0.8]), true, radius=4)
    assert result.hits.tolist() == [False, True, True, False]


def test_pooled_average_precision_by_hand():
    curve = precision_recall(
        [matches([0.9, 0.7], [1, 0], 2), matches([0.8, 0.6, 0.5], [0, 1, 1], 2)]
    )
    assert curve.recall.tolist() == [0.25, 0.25, 0.25, 0.5, 0.75]
    assert curve.average_precision == pytest.approx(0.25 * 1 + 0.5 * 0.6)


@pytest.mark.parametrize("hits", [[1, 0], [0, 1]])
def test_the_order_of_equal_scores_does_not_count(hits):
    assert precision_recall([matches([0.5, 0.5], hits, 1)]).average_precision == 0.5


def test_no_detections_score_0_and_detections_on_an_empty_pot_are_false():
    assert precision_recall([matches([], [], 3)]).average_precision == 0
    empty = match_points(np.ones((1, 2)), np.array([0.9]), np.zeros((0, 2)), radius=9)
    assert precision_recall([empty, matches([0.5], [1], 1)]).average_precision == 0.5


def test_the_radius_comes_from_the_mask_then_the_points_then_the_image():
    points = np.array([[10.0, 10], [50, 30]])
    assert pck_radius(points, 80, 200) == pytest.approx(8)
    assert pck_radius(points, None, 200) == pytest.approx(6)
    assert pck_radius(points[:1], None, 200) == pytest.approx(20)


def test_the_best_threshold_by_hand():
    # F1 is 2/4, 4/5, 4/6, 4/7 and 6/8 as the five peaks are taken in turn.
    scores, hits = np.array([0.9, 0.6, 0.4, 0.2, 0.1]), np.array([1, 1, 0, 0, 1], bool)
    assert precision_recall([Matches(scores, hits, 3)]).best_threshold == pytest.approx(0.5)
    assert precision_recall([Matches(scores, hits & False, 3)]).best_threshold is None
