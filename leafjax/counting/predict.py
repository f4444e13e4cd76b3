"""Predictions for many images, with any model."""

import dataclasses
import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from leafjax.counting import flags
from leafjax.counting.closeups import count_closeup
from leafjax.counting.fields import count_field
from leafjax.counting.prediction import Prediction
from leafjax.counting.whole_images import count_whole
from leafjax.data.images import as_rgb, read_image
from leafjax.data.sample import Image, Sample
from leafjax.errors import LeafjaxError
from leafjax.models.field import FieldConfig
from leafjax.models.folder import Model
from leafjax.models.fused import FusedConfig
from leafjax.models.segmenter import AutoCountConfig
from leafjax.threads import in_threads

ImageSource = Image | Path | str | bytes


def predict(model: Model, images: Iterable[ImageSource]) -> Iterator[Prediction]:
    """One prediction for each image file or RGB array, in order."""
    if isinstance(images, str | os.PathLike | bytes):
        raise LeafjaxError("predict takes a list of images; put a single image in a list.")
    yield from in_threads(lambda source: predict_image(model, _pixels(source)), images)


def predict_samples(model: Model, samples: Iterable[Sample]) -> Iterator[Prediction]:
    """The same, each at its own ground resolution."""
    return in_threads(
        lambda each: predict_image(model.at_resolution(each.resolution), read_image(each.file)),
        samples,
    )


def predict_image(model: Model, image: Image) -> Prediction:
    if isinstance(model.config, AutoCountConfig):
        from leafjax.counting.organs import count_organs  # scikit-image is slow to import

        return count_organs(model, image)
    if isinstance(model.config, FieldConfig):
        return calibrated(model, count_field(model, image))
    counter = count_closeup if isinstance(model.config, FusedConfig) else count_whole
    return calibrated(model, counter(model, image))


def calibrated(model: Model, prediction: Prediction) -> Prediction:
    """With its interval, and the flags that follow from the count and the calibration."""
    if not math.isfinite(prediction.estimate):
        raise LeafjaxError("The model gives a count that is not finite.")
    raised, low, high = set(prediction.flags), None, None
    if prediction.count == 0 and not model.config.counts_fields:
        raised.add(flags.NO_PLANT)
    if calibration := model.calibration:
        low, high = calibration.interval(prediction.estimate, prediction.deviation)
        if flags.is_wide(prediction.count, low, high):
            raised.add(flags.UNCERTAIN)
        if prediction.novelty > (calibration.novelty_limit or math.inf):
            raised.add(flags.UNFAMILIAR)
    ordered = tuple(flag for flag in flags.MEANINGS if flag in raised)
    return dataclasses.replace(prediction, low=low, high=high, flags=ordered)


def _pixels(source: ImageSource) -> Image:
    if isinstance(source, np.ndarray):
        return as_rgb(source)
    return read_image(source if isinstance(source, bytes) else Path(source))
