"""Whether validation photos prove that a model can count."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from leafjax.data.matching import point_f1
from leafjax.evaluation.metrics import Result, point_matches

FEWEST_OBJECTS = 10
_CONFIDENCE, _DEVIATIONS = 0.95, 1.96
_MOST_RELATIVE_ERROR = 1 / 3


def doubt_of(results: Sequence[Result]) -> str | None:
    """Why they do not, as the end of a sentence about the model. None if they do."""
    objects = sum(result.sample.count or 0 for result in results)
    errors = np.abs([result.error for result in results])
    if objects < FEWEST_OBJECTS:
        return f"it was validated on too few objects to tell: {objects}, not {FEWEST_OBJECTS}"
    if errors.sum() > _MOST_RELATIVE_ERROR * objects:
        return f"its validation counts are off by {errors.sum() / objects:.0%}"
    guesses = np.abs([result.guess - (result.sample.count or 0) for result in results])
    if _is_above_zero(guesses - errors):
        return None
    # Photos that differ little in count leave nothing to gain on the mean, but dots can be judged.
    if not (matches := point_matches(results)):
        return "its validation counts are not clearly better than always guessing the mean"
    f1, dots = point_f1(matches), sum(image.true_points for image in matches)
    if f1 > 0.5 + _DEVIATIONS * 0.5 / math.sqrt(dots):  # a score test against one half
        return None
    return f"too few of its points lie on the {dots} validation objects (F1 {f1:.2f})"


def _is_above_zero(gains: np.ndarray) -> bool:
    """A one-sided t-test. Counts are whole, so a few equal gains do not mean no spread."""
    if len(gains) < 3:
        return False
    error = max(gains.std(ddof=1), 0.5) / math.sqrt(len(gains))
    return bool(gains.mean() > stdtrit(len(gains) - 1, _CONFIDENCE) * error)
