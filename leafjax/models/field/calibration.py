"""After training: the gain that brings the validation counts to their labels."""

import functools

import numpy as np
from scipy.special import huber

from leafjax.data.dataset import Dataset, Sample
from leafjax.io.images import read_image
from leafjax.iteration import in_threads
from leafjax.models.counter import Model
from leafjax.models.field.counter import FieldCounter
from leafjax.models.field.prediction import objects_in_photos, shares_of_the_count
from leafjax.models.prediction import Prediction
from leafjax.models.tiles import Objects
from leafjax.nn.backbones import Variables

GAINS = np.arange(60, 141) / 100
_GAIN_SPREAD, _VARIANCE_OF_AN_OBJECT = 0.2, 0.3
"""How far from 1 a gain is expected to be, and how much chance there is in a count."""


def with_gain(
    counter: FieldCounter, variables: Variables, validation: Dataset
) -> tuple[Model, list[Prediction]]:
    """Training windows are richer in objects than whole photos are, which biases the count.

    The training photos cannot show that bias, because the model has partly learned them by heart.
    Each photo is predicted with the others' gain, or its error would flatter the intervals.
    """

    def objects_of(sample: Sample) -> Objects:
        find, scale = functools.partial(counter.find, variables), counter.scale_for
        return objects_in_photos(find, [read_image(sample.file)], scale(sample.resolution))[0]

    found = list(in_threads(objects_of, validation))
    tried = [counter.with_thresholds(gain=gain) for gain in GAINS.tolist()]
    estimates = [[shares_of_the_count(o.weights, c.thresholds).sum() for o in found] for c in tried]
    counts = np.array([sample.count or 0 for sample in validation])
    best, without = unbiased_gains(np.array(estimates), counts)
    predictions = [tried[index].count(each) for index, each in zip(without, found, strict=True)]
    return Model(tried[best], variables), predictions


def unbiased_gains(estimates: np.ndarray, counts: np.ndarray) -> tuple[int, np.ndarray]:
    """The likeliest of `GAINS`, given a row of the photos' estimates under each of them.

    Also the likeliest without each photo in turn. Both are indices. Few objects leave them near 1.
    """
    errors = (estimates - counts[None]) / np.sqrt(_VARIANCE_OF_AN_OBJECT * (counts[None] + 1))
    misfits = huber(1, errors)  # so that one odd photo does not set the gain of all
    total = misfits.sum(axis=1) + 0.5 * ((GAINS - 1) / _GAIN_SPREAD) ** 2
    return int(total.argmin()), (total[:, None] - misfits).argmin(axis=0)
