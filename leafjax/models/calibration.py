"""What held-out images show about a model's errors, for any counter."""

import math
from collections.abc import Sequence

import numpy as np
import scipy  # loads its parts when they are first used
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from leafjax.data.dataset import Dataset
from leafjax.data.matching import match_sample, precision_recall
from leafjax.models.prediction import Prediction
from leafjax.settings import Settings

COVERAGE = 0.9
_DOTS_FOR_A_THRESHOLD = 50


class Calibration(Settings, frozen=True):
    images: PositiveInt
    """How many it rests on."""
    deviations: NonNegativeFloat
    """So many of a prediction's deviations either way hold the true count 90% of the time."""
    narrow_width: PositiveFloat = 3
    narrow_share: PositiveFloat = 0.35
    """An interval is wide if it passes that width, and this share of the count."""

    def interval(self, estimate: float, deviation: float) -> tuple[int, int]:
        """The whole numbers within reach of the estimate, and always the nearest one."""
        reach, nearest = self.deviations * deviation, math.floor(estimate + 0.5)
        low, high = math.ceil(estimate - reach), math.floor(estimate + reach)
        return max(0, min(low, nearest)), max(0, high, nearest)

    def is_wide(self, count: int, low: int, high: int) -> bool:
        return high - low > max(1, min(count / 2, self.narrow_width), self.narrow_share * count)


def conformal_deviations(
    predictions: Sequence[Prediction], counts: Sequence[int], prior: int = 0
) -> float | None:
    """The least reach that would hold 90% of further counts like these (split conformal).

    That takes 9 counts. From fewer, the errors are taken to be normal (Student's t), and a
    counter's own deviations to be worth `prior` further counts.
    """
    pairs = list(zip(predictions, counts, strict=True))
    errors = [abs(made.estimate - count) / max(made.deviation, 1e-3) for made, count in pairs]
    rank = math.ceil(COVERAGE * (len(errors) + 1))
    if rank > len(errors):
        number = len(errors) + prior
        quantile = scipy.special.stdtrit(number, (1 + COVERAGE) / 2)
        variance = (np.sum(np.square(errors)) + prior) / number
        return float(quantile * np.sqrt(variance)) if number > 1 else None
    rounds_wrong = [made.count != count for made, count in pairs]
    return float(np.sort(np.multiply(errors, rounds_wrong))[rank - 1]) + 1e-9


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
