import numpy as np
import pytest

from leafjax.data.dataset import Sample
from leafjax.evaluation.metrics import Result, score
from leafjax.evaluation.skill import doubt_of
from leafjax.models.prediction import Prediction

ROW = np.column_stack([np.arange(40) * 20.0 + 10, np.full(40, 10.0)])


def counted(true, made, guess):
    return [
        Result(Sample("a", b"", "set", count), Prediction(estimate), 800, guess)
        for count, estimate in zip(true, made, strict=True)
    ]


def dotted(true, points, **more):
    made = Prediction(len(points), points, np.ones(len(points)), **more)
    return [Result(Sample("a", b"", "set", len(true), true), made, 800, len(true), in_field=True)]


@pytest.mark.parametrize(
    ("results", "cause"),
    [
        (counted([1], [0], 3), "too few objects to tell: 1,"),
        (dotted(ROW[:9], ROW[:9]), "too few objects to tell: 9,"),
        (counted([20, 30], [0, 0], 25), "off by 100%"),
        (counted([18, 22, 19, 21], [20] * 4, 20), "guessing the mean"),
        (counted([10, 30], [10, 30], 20), "guessing the mean"),
        (dotted(ROW, ROW + np.array([[0, 50]])), "F1 0.00"),
        (dotted(ROW[:10], np.vstack([ROW[:7], ROW[20:23]])), "F1 0.70"),
    ],
)
def test_too_little_evidence_leaves_a_doubt(results, cause):
    assert cause in doubt_of(results)


def test_counts_that_beat_the_mean_or_points_on_the_objects_prove_a_model():
    assert doubt_of(counted([10, 30, 12, 27], [11, 29, 12, 26], 20)) is None
    assert doubt_of(dotted(ROW, np.vstack([ROW[:28], ROW[28:] + np.array([[0, 50]])]))) is None


def test_a_model_that_guesses_is_seldom_taken_for_proven():
    rng = np.random.default_rng(0)
    draws = ((rng.poisson(20, n), rng.poisson(20, n)) for n in rng.integers(1, 30, 400))
    assert np.mean([doubt_of(counted(true, made, 20)) is None for true, made in draws]) < 0.05


def test_f1_is_of_the_points_that_users_get_and_ap_of_all_peaks():
    (result,) = dotted(ROW[:4], ROW[:6], objects=np.array([1, 1, 0, 0, 1, 0]))
    scores = score([result])
    assert scores["f1"] == pytest.approx(2 * 2 / (3 + 4))
    assert scores["ap"] == pytest.approx(4 / 6)
