"""All scores of a list of predictions."""

import collections
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from leafjax.counting.prediction import Prediction
from leafjax.data.sample import Sample
from leafjax.scoring.counts import count_scores
from leafjax.scoring.points import (
    Curve,
    Matches,
    match_points,
    neighbour_radius,
    pck_radius,
    point_f1,
    precision_recall,
)


class Result(NamedTuple):
    """A prediction beside the truth."""

    sample: Sample
    prediction: Prediction
    image_side: int
    guess: int
    """The training mean."""
    in_field: bool = False

    @property
    def error(self) -> int:
        assert self.sample.count is not None
        return self.prediction.count - self.sample.count


def point_matches(results: Sequence[Result], *, all_peaks: bool = False) -> list[Matches]:
    """Of the points that users get. Empty unless the model finds centres and the data has some."""
    matches = []
    for sample, made, image_side, _, in_field in results:
        peaks, scores = (made.peaks, made.scores) if all_peaks else (made.points, made.point_scores)
        if made.withheld:
            peaks, scores = np.zeros((0, 2)), np.zeros(0)
        if sample.points is None or peaks is None or scores is None:
            continue
        radius = neighbour_radius(sample.points) if in_field else None
        radius = radius or pck_radius(sample.points, sample.plant_side, image_side)
        matches.append(match_points(peaks, scores, sample.points, radius))
    return matches if any(image.true_points for image in matches) else []


def centre_curve(results: Sequence[Result]) -> Curve | None:
    matches = point_matches(results, all_peaks=True)
    return precision_recall(matches) if matches else None


def score(results: Sequence[Result]) -> dict[str, Any]:
    true = [result.prediction.count - result.error for result in results]
    scores: dict[str, Any] = count_scores([result.prediction.count for result in results], true)
    if (curve := centre_curve(results)) is not None:
        scores["ap"] = curve.average_precision
        scores["f1"] = point_f1(point_matches(results))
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


def score_by(results: Sequence[Result], key: Callable[[Result], str]) -> dict[str, dict[str, Any]]:
    parts = collections.defaultdict(list)
    for result in results:
        parts[key(result)].append(result)
    return {name: score(part) for name, part in sorted(parts.items())}
