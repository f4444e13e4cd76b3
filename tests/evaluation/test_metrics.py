import pytest

from leafjax.evaluation.metrics import count_scores


def test_by_hand():
    assert count_scores([5, 7, 6, 0], [4, 7, 9, 0]) == pytest.approx(
        {
            "n": 4,
            "dic": -0.5,
            "dic_sd": 3**0.5,
            "abs_dic": 1,
            "abs_dic_sd": 2**0.5,
            "agreement": 0.5,
            "agreement_sd": (1 / 3) ** 0.5,
            "mse": 2.5,
            "mse_sd": 19**0.5,
            "mae": 1,
            "rmse": 2.5**0.5,
            "r2": 1 - 10 / 46,
            "squared_correlation": 33**2 / (29 * 46),
        }
    )


def test_undefined_scores_are_none():
    scores = count_scores([3], [2])
    assert scores["dic"] == 1
    assert scores["dic_sd"] is scores["r2"] is scores["squared_correlation"] is None
