"""What a user's checks make of a model's counts, and what a random sample of them shows."""

import dataclasses
import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy  # loads its parts when they are first used

from leafjax.io.corrections import Correction, Corrections
from leafjax.io.photos import short
from leafjax.models import flags
from leafjax.models.calibration import Calibration, conformal_deviations
from leafjax.models.prediction import Outlines, Prediction

FEWEST_TO_CALIBRATE = 10
_CONFIDENCE = 0.95


def as_checked(made: Prediction, check: Correction, outlines: Outlines | None) -> Prediction:
    """Of the model's flags, only those on the pot's position still hold."""
    raised = tuple(flag for flag in made.flags if flag in flags.POSITION_DOUBTS)
    if check.state == "excluded":
        return Prediction.without_count(*raised)
    ones = np.ones(count := len(check.points), int)
    return Prediction(
        count, check.dots, ones * 1.0, ones, low=count, high=count, flags=raised, outlines=outlines
    )


class Audit(NamedTuple):
    """The model's counts beside the user's, on rows that were drawn at random."""

    predicted: Sequence[int]
    true: Sequence[int]

    @classmethod
    def of(cls, corrections: Corrections, model: str) -> "Audit":
        """Up to the first draw that is not checked, so that skipping hard ones flatters nothing."""
        predicted, true = [], []
        for draw in draws_of(corrections, model):
            if (check := corrections.latest(draw.place)) is None:
                break
            if check.state == "checked":
                predicted.append(draw.predicted or 0)
                true.append(len(check.points))
        return cls(predicted, true)

    def calibration(self) -> Calibration | None:
        """In multiples of the count's root, which is all that the tables tell of a row."""
        if len(self.true) < FEWEST_TO_CALIBRATE:
            return None
        made = [Prediction(count, deviation=_deviation(count)) for count in self.predicted]
        return Calibration(images=len(made), deviations=conformal_deviations(made, self.true) or 0)

    def sentence(self, unit: str, version: str) -> str | None:
        """For a methods section."""
        if (number := len(self.true)) < FEWEST_TO_CALIBRATE:
            return None
        errors = np.subtract(self.predicted, self.true)
        (error, *bounds), bias = _mean(np.abs(errors)), _mean(errors)
        return (
            f"Counts were made with leafjax {version}. On {number} {unit}s drawn at random and "
            f"checked by eye (mean count {np.mean(self.true):.1f}), the mean absolute error was "
            f"{error:.2f} (95% CI {max(bounds[0], 0):.2f} to {bounds[1]:.2f}) and the bias was "
            f"{bias[0]:+.2f} (95% CI {bias[1]:+.2f} to {bias[2]:+.2f})."
        )


def model_identity(run: Mapping[str, Any]) -> str:
    """Of all in a run.json that a count depends on, beside the photo."""
    uses_resolution = run.get("min_leaf") or run["model"]["config"].get("resolution")
    options = run.get("scale"), run.get("min_leaf"), uses_resolution and run.get("resolution")
    model = run["model"]["sha256"], run["model"]["config"]
    return short(hashlib.sha256(json.dumps([model, options], sort_keys=True).encode()).digest())


def draws_of(corrections: Corrections, model: str) -> list[Correction]:
    return [line for line in corrections.lines if line.state == "drawn" and line.model == model]


def recalibrated(made: Prediction, calibration: Calibration) -> Prediction:
    low, high = calibration.interval(made.count, _deviation(made.count))
    raised = [flag for flag in made.flags if flag != flags.UNCERTAIN]
    raised += [flags.UNCERTAIN] * calibration.is_wide(made.count, low, high)
    return dataclasses.replace(made, low=low, high=high, flags=tuple(raised))


def _deviation(count: int) -> float:
    return math.sqrt(max(count, 1))


def _mean(values: np.ndarray) -> tuple[float, float, float]:
    """With its interval, by Student's t."""
    quantile = scipy.special.stdtrit(len(values) - 1, (1 + _CONFIDENCE) / 2)
    mean, reach = float(values.mean()), float(quantile * values.std(ddof=1) / len(values) ** 0.5)
    return mean, mean - reach, mean + reach
