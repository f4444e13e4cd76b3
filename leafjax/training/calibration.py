"""After training: gain, threshold, skill and intervals from validation, and what is familiar."""

import contextlib
import dataclasses
import itertools
import logging
import math
import statistics
from collections.abc import Mapping, Sequence

import jax
import numpy as np
from scipy.special import huber, stdtrit

from leafjax.counting.closeups import apply
from leafjax.counting.fields import as_prediction, objects_in_photo
from leafjax.counting.predict import predict_samples
from leafjax.counting.prediction import Prediction
from leafjax.counting.tiles import Objects
from leafjax.data.identity import Fingerprint
from leafjax.data.images import read_image
from leafjax.data.pipeline import training_batches
from leafjax.data.sample import Sample
from leafjax.models.calibration import COVERAGE, Calibration
from leafjax.models.field import FieldConfig
from leafjax.models.folder import Model
from leafjax.models.fused import FusedConfig
from leafjax.scoring.results import Result, centre_curve
from leafjax.scoring.skill import doubt_of
from leafjax.threads import in_threads
from leafjax.training.config import TrainConfig

log = logging.getLogger(__name__)

_FAMILIAR_EXAMPLES = 2000
_SHRINKAGE = 0.05
_FAMILIAR_SHARE = 0.99
_DOTS_FOR_A_THRESHOLD = 50
GAINS = np.arange(60, 141) / 100
_GAIN_SPREAD, _VARIANCE_OF_AN_OBJECT = 0.2, 0.3
"""How far from 1 a gain is expected to be, and how much chance there is in a count."""


def calibrate(
    model: Model,
    config: TrainConfig,
    train: Mapping[Sample, Fingerprint],
    validation: Sequence[Sample],
) -> Model:
    limit = None
    if isinstance(model.config, FusedConfig):
        model, limit = _learn_the_familiar(model, config, train)
    if isinstance(model.config, FieldConfig) and model.config.places_points:
        model, predictions = _with_gain(model, validation)
    else:
        predictions = list(predict_samples(model, validation))
    model = _judged(model, train, validation, predictions)
    deviations = conformal_deviations(predictions, [sample.count or 0 for sample in validation])
    if deviations is None:
        log.warning("One validation image is too few for 90% intervals")
        return model
    if limit is not None:
        limit = max(limit, float(np.quantile([p.novelty for p in predictions], _FAMILIAR_SHARE)))
    calibration = Calibration(images=len(validation), deviations=deviations, novelty_limit=limit)
    return dataclasses.replace(model, calibration=calibration)


def _judged(
    model: Model,
    train: Mapping[Sample, Fingerprint],
    validation: Sequence[Sample],
    predictions: Sequence[Prediction],
) -> Model:
    """With the least height of a detection, and its doubt if it has not shown skill."""
    side = statistics.median_high(max(photo.height, photo.width) for photo in train.values())
    guess = round(statistics.fmean(sample.count or 0 for sample in train))
    results = [
        Result(sample, made, side, guess, model.config.counts_fields)
        for sample, made in zip(validation, predictions, strict=True)
    ]
    dots = sum(len(sample.points) for sample in validation if sample.points is not None)
    curve = None if model.config.counts_fields else centre_curve(results)
    if curve and dots >= _DOTS_FOR_A_THRESHOLD and (least := curve.best_threshold):
        model = dataclasses.replace(model, least_peak=round(least, 3))
        results = [r._replace(prediction=r.prediction.without_peaks_below(least)) for r in results]
    return dataclasses.replace(model, doubt=doubt_of(results))


def conformal_deviations(predictions: Sequence[Prediction], counts: Sequence[int]) -> float | None:
    """The least reach that would hold 90% of further counts like these (split conformal).

    That takes 9 counts. From fewer, the errors are taken to be normal (Student's t).
    """
    pairs = list(zip(predictions, counts, strict=True))
    errors = [abs(made.estimate - count) / max(made.deviation, 1e-3) for made, count in pairs]
    rank = math.ceil(COVERAGE * (len(errors) + 1))
    if rank > len(errors):
        quantile = stdtrit(len(errors), (1 + COVERAGE) / 2)
        return float(quantile * np.sqrt(np.mean(np.square(errors)))) if len(errors) > 1 else None
    rounds_wrong = [made.count != count for made, count in pairs]
    return float(np.sort(np.multiply(errors, rounds_wrong))[rank - 1]) + 1e-9


def unbiased_gains(estimates: np.ndarray, counts: np.ndarray) -> tuple[int, np.ndarray]:
    """The likeliest of `GAINS`, given a row of the photos' estimates under each of them.

    Also the likeliest without each photo in turn. Both are indices. Few objects leave them near 1.
    """
    errors = (estimates - counts[None]) / np.sqrt(_VARIANCE_OF_AN_OBJECT * (counts[None] + 1))
    misfits = huber(1, errors)  # so that one odd photo does not set the gain of all
    total = misfits.sum(axis=1) + 0.5 * ((GAINS - 1) / _GAIN_SPREAD) ** 2
    return int(total.argmin()), (total[:, None] - misfits).argmin(axis=0)


def _with_gain(model: Model, samples: Sequence[Sample]) -> tuple[Model, list[Prediction]]:
    """Training windows are richer in objects than whole photos are, which biases the count.

    The training photos cannot show that bias, because the model has partly learned them by heart.
    Each photo is predicted with the others' gain, or its error would flatter the intervals.
    """
    config = model.config
    assert isinstance(config, FieldConfig)
    placed = dataclasses.replace(model, variables=jax.device_put(model.variables))

    def look(sample: Sample) -> Objects:
        return objects_in_photo(placed.at_resolution(sample.resolution), read_image(sample.file))

    found = list(in_threads(look, samples))
    configs = [config.model_copy(update={"gain": gain}) for gain in GAINS.tolist()]
    estimates = np.array([[as_prediction(c, each).estimate for each in found] for c in configs])
    best, without = unbiased_gains(estimates, np.array([sample.count or 0 for sample in samples]))
    predictions = [as_prediction(configs[i], each) for i, each in zip(without, found, strict=True)]
    return dataclasses.replace(placed, config=configs[best]), predictions


def _learn_the_familiar(
    model: Model, config: TrainConfig, train: Mapping[Sample, Fingerprint]
) -> tuple[Model, float]:
    """Fit a Gaussian to the features of training examples, and see how far others stray from it."""
    assert isinstance(model.config, FusedConfig)
    number = min(_FAMILIAR_EXAMPLES, 20 * len(train))
    stream = training_batches(train, model.config, config.augment, batch_size=1, seed=config.seed)
    placed = dataclasses.replace(model, variables=jax.device_put(model.variables))
    with contextlib.closing(stream) as batches:
        images = (batch.images[0] for _, batch in itertools.islice(batches, number))
        outputs = in_threads(lambda image: apply(placed, "count", image)["features"], images)
        others, fitted = np.split(np.array(list(outputs), float), [number // 4])
    centre = fitted.mean(axis=0, keepdims=True)
    variances, axes = np.linalg.eigh(np.cov(fitted.T))
    whitening = axes / np.sqrt(np.abs(variances) + _SHRINKAGE * variances.mean() + 1e-9)[None]
    distances = np.sqrt(np.square((others - centre) @ whitening).mean(axis=1))
    novelty = {"centre": centre.astype(np.float32), "whitening": whitening.astype(np.float32)}
    variables = model.variables | {"frozen": model.variables["frozen"] | {"novelty": novelty}}
    limit = max(float(np.quantile(distances, _FAMILIAR_SHARE)), 1e-6)
    return dataclasses.replace(model, variables=jax.device_put(variables)), limit
