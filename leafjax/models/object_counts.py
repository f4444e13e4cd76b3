"""From objects to a count, for the trained field counters."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from leafjax.models.count_map import CountMap, fit_count_map
from leafjax.models.prediction import Prediction
from leafjax.models.tiles import Objects
from leafjax.settings import Settings

_FEW_OBJECTS = 3
"""So many show the size of a photo's objects half as well as a great many."""


class ObjectThresholds(Settings, frozen=True):
    smoothing: PositiveFloat
    """Of the map, in cells, before its peaks are taken."""
    count_map: CountMap
    """Validation counts fit it."""
    shared_error: NonNegativeFloat
    """The share of a count by which all its objects may be off alike."""
    object_variance: NonNegativeFloat
    """What even a sure object adds to a count's variance, because others like it are missed."""
    relative_after: PositiveFloat | None = None
    """Where all objects are large, each looks a little like a pair. So masses are taken relative
    to a photo's usual one, which so many objects show half as well as a great many."""
    usual_log_size: float = 0.0
    size_slope: PositiveFloat = 1.0
    """The network's logarithm of size is the first at its own scale, and rises by the second."""
    size_tolerance: PositiveFloat = 1.25
    """A photo whose objects look so many times larger or smaller is counted at another scale."""


def count_objects(objects: Objects, thresholds: ObjectThresholds) -> Prediction:
    shares = thresholds.count_map(relative_masses(objects, thresholds))
    estimate, fractions = float(shares.sum()), shares % 1
    # Each doubtful object is a coin's toss, and a little is wrong with all alike.
    variance = np.sum(fractions * (1 - fractions)) + (thresholds.shared_error * estimate) ** 2
    variance += thresholds.object_variance * (estimate + 1)
    log_size = mean_log_size(objects, thresholds.usual_log_size) / thresholds.size_slope
    made = Prediction(
        estimate,
        objects.points,
        objects.scores,
        deviation=math.sqrt(variance + 0.05),
        novelty=abs(log_size) / math.log(thresholds.size_tolerance),
        size=math.exp(log_size),
    )
    return dataclasses.replace(made, objects=whole_objects(shares, made.count))


def relative_masses(objects: Objects, thresholds: ObjectThresholds) -> np.ndarray:
    masses = objects.weights
    singles = masses[np.abs(masses - 1) < 0.5]
    if thresholds.relative_after is None or not len(singles):
        return masses
    trust = len(singles) / (len(singles) + thresholds.relative_after)
    return masses / (1 + trust * max(np.median(singles) - 1, 0))


def mean_log_size(objects: Objects, usual: float) -> float:
    trust = np.minimum(objects.weights, 1)
    return float(trust @ (objects.log_sizes - usual) / (trust.sum() + _FEW_OBJECTS))


def whole_objects(shares: np.ndarray, count: int) -> np.ndarray:
    """Each peak's share, rounded. If that makes more than the count, the most doubtful give way."""
    objects = np.floor(shares + 0.5).astype(int)
    surplus = max(objects.sum() - count, 0)
    objects[np.argsort(shares - objects, kind="stable")[:surplus]] -= 1
    return objects


def calibrated_counts(
    found: Sequence[Objects], counts: Sequence[int], thresholds: ObjectThresholds
) -> tuple[CountMap, list[Prediction]]:
    """The map for these held-out photos, and each one's count under the map of the others."""
    masses = [relative_masses(objects, thresholds) for objects in found]
    best, without = fit_count_map(thresholds.count_map, masses, counts, thresholds.shared_error)
    own = [thresholds.model_copy(update={"count_map": each}) for each in without]
    return best, list(map(count_objects, found, own))
