"""After training: the map that brings the validation counts to their labels, and the sizes."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from leafjax.data.dataset import Dataset, Sample
from leafjax.io.images import read_image
from leafjax.iteration import in_threads
from leafjax.models.counter import Model
from leafjax.models.field.counter import FieldCounter
from leafjax.models.field.prediction import objects_in_photos
from leafjax.models.object_counts import calibrated_counts, mean_log_size
from leafjax.models.prediction import Prediction
from leafjax.models.tiles import Objects
from leafjax.nn.backbones import Variables

_ZOOM, _MOST_ZOOMED = 1.5, 12
_SLOPES = (0.35, 1.0)
"""A lower slope would mostly enlarge the noise."""


def with_count_map(
    counter: FieldCounter, variables: Variables, validation: Dataset
) -> tuple[Model, list[Prediction]]:
    """Training windows are richer in objects than whole photos are, which biases the count.

    The training photos cannot show that bias, because the model has partly learned them by heart.
    """

    def objects_of(sample: Sample, zoom: float = 1.0) -> Objects:
        find, scale = functools.partial(counter.find, variables), counter.scale_for
        return objects_in_photos(find, [read_image(sample.file)], zoom * scale(sample.resolution))[
            0
        ]

    found = list(in_threads(objects_of, validation))
    if counter.senses_size:
        some = validation[:: math.ceil(len(validation) / _MOST_ZOOMED)]
        small, large = (
            list(in_threads(functools.partial(objects_of, zoom=z), some))
            for z in (1 / _ZOOM, _ZOOM)
        )
        counter = counter.with_thresholds(**size_calibration(small, found, large))
    counts = [sample.count or 0 for sample in validation]
    count_map, predictions = calibrated_counts(found, counts, counter.thresholds)
    return Model(counter.with_thresholds(count_map=count_map), variables), predictions


def size_calibration(
    small: Sequence[Objects], usual: Sequence[Objects], large: Sequence[Objects]
) -> dict[str, float]:
    """Objects differ in size at any one scale, so the estimates shrink towards their mean."""
    pooled = (
        Objects(*map(np.concatenate, zip(*each, strict=True))) for each in (small, usual, large)
    )
    low, middle, high = (mean_log_size(objects, 0) for objects in pooled)
    slope = np.clip((high - low) / (2 * math.log(_ZOOM)), *_SLOPES)
    return {"usual_log_size": round(middle, 3), "size_slope": round(float(slope), 3)}
