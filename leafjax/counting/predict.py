"""Predictions for many images, with any model."""

import dataclasses
import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import jax
import numpy as np

from leafjax.counting import flags
from leafjax.counting.closeups import count_closeup
from leafjax.counting.fields import count_field
from leafjax.counting.prediction import Prediction, Segments
from leafjax.counting.whole_images import count_whole
from leafjax.data.geo import ground_resolution, with_square_pixels
from leafjax.data.images import as_rgb, read_image
from leafjax.data.photos import Photo
from leafjax.data.sample import Image, Sample
from leafjax.errors import LeafjaxError
from leafjax.models.field import FieldConfig
from leafjax.models.folder import Model
from leafjax.models.fused import FusedConfig
from leafjax.models.segmenter import AutoCountConfig
from leafjax.threads import in_threads

ImageSource = Image | Path | str | bytes


def predict(model: Model, images: ImageSource | Iterable[ImageSource]) -> Iterator[Prediction]:
    """One prediction for each image file or RGB array, in order. A batch has four axes."""
    is_one = isinstance(images, str | os.PathLike | bytes) or getattr(images, "ndim", 4) < 4
    sources = images if isinstance(images, Iterable) and not is_one else [images]
    return in_threads(lambda source: _predict_source(model, source), sources)


def predict_samples(model: Model, samples: Iterable[Sample]) -> Iterator[Prediction]:
    """The same, each at the ground resolution that it or its file states."""

    def predict_sample(sample: Sample) -> Prediction:
        if sample.resolution is None:
            return _predict_source(model, sample.file)
        return predict_image(model.at_resolution(sample.resolution), read_image(sample.file))

    return in_threads(predict_sample, samples)


def predict_photo(
    model: Model, photo: Photo, image: Image, zoom: float | None = None
) -> Prediction:
    """For the `image` of a file, which may state the size of its pixels on the ground."""
    if zoom is not None:
        model = model.zoomed(zoom)
    elif model.config.resolution_known:
        model = model.at_resolution(ground_resolution(photo))
    square, factors = with_square_pixels(photo, image)
    made = predict_image(model, square)
    if square is image or made.peaks is None:
        return made
    if (segments := made.segments) is not None:
        labels, *areas = segments
        segments = Segments(labels, *(each / factors.prod() for each in areas))
    return dataclasses.replace(made, peaks=made.peaks / factors, segments=segments)


def predict_image(model: Model, image: Image) -> Prediction:
    if isinstance(model.config, AutoCountConfig):
        from leafjax.counting.organs import count_organs  # scikit-image is slow to import

        return count_organs(model, image)
    if isinstance(model.config, FieldConfig):
        return calibrated(model, count_field(model, image))
    counter = count_closeup if isinstance(model.config, FusedConfig) else count_whole
    return calibrated(model, counter(model, image))


def calibrated(model: Model, prediction: Prediction) -> Prediction:
    """With its detections, its interval, and the flags that the model's validation calls for."""
    if not math.isfinite(prediction.estimate):
        raise LeafjaxError("The model gives a count that is not finite.")
    if not model.config.counts_fields:
        least = model.least_peak or model.config.usual_least_peak
        prediction = prediction.without_peaks_below(least)
    raised, low, high = set(prediction.flags), None, None
    if model.doubt:
        raised.add(flags.UNPROVEN)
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


def _predict_source(model: Model, source: object) -> Prediction:
    if isinstance(source, np.ndarray | jax.Array):
        return predict_image(model, as_rgb(np.asarray(source)))
    if isinstance(source, bytes):
        return predict_image(model, read_image(source))
    if not isinstance(source, str | os.PathLike):
        raise LeafjaxError(f"Expected image files or arrays, not {type(source).__name__}.")
    return predict_photo(model, Path(source), read_image(Path(source)))
