"""What held-out images show about a model's errors, for any counter."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy  # loads its parts when they are first used
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from leafjax.data.dataset import Dataset
from leafjax.data.matching import match_sample, precision_recall
from leafjax.models.prediction import Prediction
from leafjax.settings import Settings

COVERAGE = 0.9
_DOTS_FOR_A_THRESHOLD = 50
_MOST_WIDE_SHARE = 0.15
"""Of a left-out source's rows: as many as a user can be asked to look at."""


class Calibration(Settings, frozen=True):
    images: PositiveInt
    """How many it rests on."""
    deviations: NonNegativeFloat
    """So many of a prediction's deviations either way hold the true count 90% of the time."""
    narrow_width: PositiveFloat = 3
    narrow_share: PositiveFloat = 0.35
    """An interval is wide if it passes that width, and this share of the count."""
    widening: PositiveFloat = 1.0
    """Errors on sources left out of training were so many times larger. Intervals grow by this
    factor, and so do the widths that count as narrow."""
    widest: PositiveInt | None = None
    """An interval past this width is wide, however large the count."""

    def interval(self, estimate: float, deviation: float) -> tuple[int, int]:
        """The whole numbers within reach of the estimate, and always the nearest one."""
        reach, nearest = self.widening * self.deviations * deviation, math.floor(estimate + 0.5)
        low, high = math.ceil(estimate - reach), math.floor(estimate + reach)
        return max(0, min(low, nearest)), max(0, high, nearest)

    def is_wide(self, count: int, low: int, high: int) -> bool:
        narrow = max(1, min(count / 2, self.narrow_width), self.narrow_share * count)
        # The reach grows by the factor, and spans about one more than `high - low`.
        return high - low > min(self.widening * (narrow + 1) - 1, self.widest or math.inf)


def conformal_deviations(
    predictions: Sequence[Prediction], counts: Sequence[int], prior: int = 0
) -> float | None:
    """The least reach that would hold 90% of further counts like these (split conformal).

    That takes 9 counts. From fewer, the errors are taken to be normal (Student's t), and a
    counter's own deviations to be worth `prior` further counts.
    """
    pairs = list(zip(predictions, counts, strict=True))
    errors = [_deviations_off(*pair) for pair in pairs]
    rank = math.ceil(COVERAGE * (len(errors) + 1))
    if rank > len(errors):
        number = len(errors) + prior
        quantile = scipy.special.stdtrit(number, (1 + COVERAGE) / 2)
        variance = (np.sum(np.square(errors)) + prior) / number
        return float(quantile * np.sqrt(variance)) if number > 1 else None
    return float(sorted(_reach_needed(*pair) for pair in pairs)[rank - 1]) + 1e-9


class LeftOut(NamedTuple):
    """The counts of a source, by a model that was trained and calibrated without it."""

    calibration: Calibration
    predictions: Sequence[Prediction]
    counts: Sequence[int]


def widened(calibration: Calibration, sources: Sequence[LeftOut]) -> Calibration:
    """For photos of a source never seen. Each source weighs the same."""
    ratios, weights = [], []
    for own, predictions, counts in sources:
        # A count of 0 has its own flag and interval.
        pairs = [(made, true) for made, true in zip(predictions, counts, strict=True) if made.count]
        ratios += [_reach_needed(*pair) / own.deviations for pair in pairs]
        weights += [1 / len(pairs)] * len(pairs)
    needed = np.quantile(ratios, COVERAGE, weights=weights, method="inverted_cdf")
    change = {"widening": max(math.ceil(100 * needed) / 100, 1.0)}

    def usual_width(source: LeftOut) -> int:
        interval = source.calibration.override(change).interval
        bounds = [
            interval(made.estimate, made.deviation) for made in source.predictions if made.count
        ]
        return int(np.quantile(np.diff(bounds), 1 - _MOST_WIDE_SHARE, method="inverted_cdf"))

    return calibration.override(change | {"widest": max(1, *map(usual_width, sources))})


def _deviations_off(made: Prediction, count: int) -> float:
    return abs(made.estimate - count) / max(made.deviation, 1e-3)


def _reach_needed(made: Prediction, count: int) -> float:
    """In deviations. 0 for a count that rounds right, because every interval holds that."""
    return _deviations_off(made, count) * (made.count != count)


def best_least_peak(validation: Dataset, predictions: Sequence[Prediction]) -> float | None:
    """The height from which a plant's peaks give the best F1. None with too few dots to tell."""
    matches = [
        match_sample(sample, made.peaks, made.scores, max(sample.shape), in_field=False)
        for sample, made in zip(validation, predictions, strict=True)
        if sample.points is not None and made.peaks is not None and made.scores is not None
    ]
    if sum(image.true_points for image in matches) < _DOTS_FOR_A_THRESHOLD:
        return None
    least = precision_recall(matches).best_threshold
    return least and round(least, 3)
