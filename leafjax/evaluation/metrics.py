"""All scores of predictions: the Leaf Counting Challenge's, the usual regression scores, and AP."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from leafjax.data.dataset import Sample
from leafjax.data.matching import Curve, Matches, match_sample, point_f1, precision_recall
from leafjax.evaluation.mask_scores import MaskScores
from leafjax.models.prediction import Prediction

Scores = dict[str, float | None]
"""None where a score is undefined, such as the spread of one image."""


def count_scores(predicted: ArrayLike, true: ArrayLike) -> Scores:
    """Spreads are sample standard deviations over images, as the organisers report them."""
    predicted, true = np.asarray(predicted, float), np.asarray(true, float)
    error = predicted - true
    scores: Scores = {"n": len(error)}
    for name, values in {
        "dic": error,
        "abs_dic": np.abs(error),
        "agreement": error == 0,
        "mse": error**2,
    }.items():
        scores[name] = float(values.mean())
        scores[f"{name}_sd"] = float(values.std(ddof=1)) if len(values) > 1 else None
    mse = float(np.mean(error**2))
    both_vary = true.var() > 0 and predicted.var() > 0
    return scores | {
        "mae": scores["abs_dic"],
        "rmse": mse**0.5,
        "r2": float(1 - mse / true.var()) if true.var() > 0 else None,
        "squared_correlation": float(np.corrcoef(predicted, true)[0, 1] ** 2)
        if both_vary
        else None,
    }


class Result(NamedTuple):
    """A prediction beside the truth."""

    sample: Sample
    prediction: Prediction
    image_side: int
    guess: int
    """The training mean."""
    in_field: bool = False
    masks: MaskScores | None = None

    @property
    def error(self) -> int:
        assert self.sample.count is not None
        return self.prediction.count - self.sample.count


def point_matches(results: Sequence[Result], *, all_peaks: bool = False) -> list[Matches]:
    """Of the points that users get. Empty unless the model finds centres and the data has some."""
    matches = []
    for sample, made, image_side, _, in_field, _ in results:
        peaks, scores = (made.peaks, made.scores) if all_peaks else (made.points, made.point_scores)
        if made.withheld:
            peaks, scores = np.zeros((0, 2)), np.zeros(0)
        if sample.points is None or peaks is None or scores is None:
            continue
        matches.append(match_sample(sample, peaks, scores, image_side, in_field=in_field))
    return matches if any(image.true_points for image in matches) else []


def centre_curve(results: Sequence[Result]) -> Curve | None:
    matches = point_matches(results, all_peaks=True)
    return precision_recall(matches) if matches else None


def _mean_mask_scores(each: Sequence[MaskScores]) -> dict[str, float]:
    areas = [own.area_error for own in each if own.area_error is not None]
    columns = {
        "sbd": [own.sbd for own in each if own.sbd is not None],
        "fbd": [own.fbd for own in each],
        "area_error": np.abs(areas).tolist(),
        "area_bias": areas,
    }
    return {name: float(np.mean(values)) for name, values in columns.items() if values}


def score(results: Sequence[Result]) -> dict[str, Any]:
    true = [result.prediction.count - result.error for result in results]
    scores: dict[str, Any] = count_scores([result.prediction.count for result in results], true)
    if (curve := centre_curve(results)) is not None:
        scores["ap"] = curve.average_precision
        scores["f1"] = point_f1(point_matches(results))
    scores |= _mean_mask_scores([result.masks for result in results if result.masks])
    if results[0].in_field:
        trusted = [abs(result.error) for result in results if not result.prediction.flags]
        scores["flagged"] = 1 - len(trusted) / len(results)
        scores["unflagged_mae"] = float(np.mean(trusted)) if trusted else None
    bounds = [(made.low, made.high) for _, made, *_ in results]
    if all(low is not None for low, _ in bounds):
        low, high = np.array(bounds).T
        scores["coverage"] = float(np.mean((low <= true) & (true <= high)))
        scores["interval_width"] = float(np.mean(high - low))
    return scores | {"guessing_the_mean": count_scores([result.guess for result in results], true)}
