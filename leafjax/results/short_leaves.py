"""A count without the leaves that are shorter than a laboratory counts."""

import dataclasses

import numpy as np

from leafjax.models.prediction import Prediction


def with_only(made: Prediction, is_long: np.ndarray) -> Prediction:
    """The count, points and labels of the points that are long enough.

    A hidden leaf has no length, so it is not counted, and the interval allows for it either way.
    """
    if made.peaks is None or made.outlines is None:
        return made
    kept = np.flatnonzero(is_long)
    objects = np.zeros(len(made.peaks), int)
    objects[np.arange(len(objects))[made.detections][kept]] = 1
    numbers = np.zeros(len(is_long) + 1, made.outlines.labels.dtype)
    numbers[kept + 1] = np.arange(1, len(kept) + 1)
    short, hidden = len(is_long) - len(kept), made.count - len(is_long)
    return dataclasses.replace(
        made,
        estimate=float(len(kept)),
        objects=objects,
        low=None if made.low is None else max(0, made.low - short - hidden),
        high=None if made.high is None else made.high - short,
        outlines=made.outlines._replace(labels=numbers.take(made.outlines.labels)),
    )
