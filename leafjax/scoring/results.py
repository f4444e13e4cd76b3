"""All scores of a list of predictions."""

import collections
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from leafjax.counting.prediction import Prediction
from leafjax.data.sample import Sample
from leafjax.scoring.counts import count_scores
from leafjax.scoring.points import Curve, match_points, pck_radius, precision_recall


class Result(NamedTuple):
    """A prediction beside the truth."""

    sample: Sample
    prediction: Prediction
    image_side: int
    guess: int
    """The training mean."""

    @property
    def error(self) -> int:
        assert self.sample.count is not None
        return self.prediction.count - self.sample.count


def centre_curve(results: Sequence[Result]) -> Curve | None:
    """None unless the model finds centres and the data has some."""
    matches = []
    for sample, prediction, image_side, _ in results:
        if sample.points is None or prediction.peaks is None or prediction.scores is None:
            continue
        radius = pck_radius(sample.points, sample.plant_side, image_side)
        matches.append(match_points(prediction.peaks, prediction.scores, sample.points, radius))
    return precision_recall(matches) if any(image.true_points for image in matches) else None


def score(results: Sequence[Result]) -> dict[str, Any]:
    true = [result.prediction.count - result.error for result in results]
    scores: dict[str, Any] = count_scores([result.prediction.count for result in results], true)
    if (curve := centre_curve(results)) is not None:
        scores["ap"] = curve.average_precision
    bounds = [(made.low, made.high) for _, made, *_ in results]
    if all(low is not None for low, _ in bounds):
        low, high = np.array(bounds).T
        scores["coverage"] = float(np.mean((low <= true) & (true <= high)))
        scores["interval_width"] = float(np.mean(high - low))
    return scores | {"guessing_the_mean": count_scores([result.guess for result in results], true)}


def score_by(results: Sequence[Result], key: Callable[[Result], str]) -> dict[str, dict[str, Any]]:
    parts = collections.defaultdict(list)
    for result in results:
        parts[key(result)].append(result)
    return {name: score(part) for name, part in sorted(parts.items())}
