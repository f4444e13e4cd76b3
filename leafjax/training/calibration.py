"""After training: the count's gain, intervals from held-out errors, and what is familiar."""

import contextlib
import dataclasses
import itertools
import logging
import math
from collections.abc import Mapping, Sequence

import jax
import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import stdtrit

from leafjax.counting.closeups import apply
from leafjax.counting.fields import nearly_whole, objects_in_photo
from leafjax.counting.predict import predict_samples
from leafjax.counting.prediction import Prediction
from leafjax.data.identity import Fingerprint
from leafjax.data.images import read_image
from leafjax.data.pipeline import training_batches
from leafjax.data.sample import Sample
from leafjax.models.calibration import COVERAGE, Calibration
from leafjax.models.field import FieldConfig
from leafjax.models.folder import Model
from leafjax.models.fused import FusedConfig
from leafjax.threads import in_threads
from leafjax.training.config import TrainConfig

log = logging.getLogger(__name__)

_FAMILIAR_EXAMPLES = 2000
_SHRINKAGE = 0.05
_FAMILIAR_SHARE = 0.99
_GAINS = (0.7, 1.4)
_GAIN_SPREAD, _VARIANCE_OF_AN_OBJECT = 0.15, 0.3
"""How far from 1 a gain is expected to be, and how much chance there is in a total."""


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
        model = _with_gain(model, validation)
    predictions = list(predict_samples(model, validation))
    deviations = conformal_deviations(predictions, [sample.count or 0 for sample in validation])
    if deviations is None:
        log.warning("One validation image is too few for 90% intervals")
        return model
    if limit is not None:
        limit = max(limit, float(np.quantile([p.novelty for p in predictions], _FAMILIAR_SHARE)))
    calibration = Calibration(images=len(validation), deviations=deviations, novelty_limit=limit)
    return dataclasses.replace(model, calibration=calibration)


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


def unbiased_gain(masses: np.ndarray, total: int) -> float:
    """The likeliest factor, if the masses ought to count `total`. Few of them leave it near 1."""

    def misfit(gain: float) -> float:
        error = nearly_whole(gain * masses).sum() - total
        return error**2 / (_VARIANCE_OF_AN_OBJECT * total) + ((gain - 1) / _GAIN_SPREAD) ** 2

    return round(float(minimize_scalar(misfit, bounds=_GAINS).x), 3)


def _with_gain(model: Model, samples: Sequence[Sample]) -> Model:
    """Training windows are richer in objects than whole photos are, which biases the count.

    The training photos cannot show that bias, because the model has partly learned them by heart.
    """
    placed = dataclasses.replace(model, variables=jax.device_put(model.variables))
    found = in_threads(
        lambda each: objects_in_photo(placed.at_resolution(each.resolution), read_image(each.file)),
        samples,
    )
    masses = np.concatenate([objects.weights for objects in found])
    gain = unbiased_gain(masses, max(1, sum(sample.count or 0 for sample in samples)))
    return dataclasses.replace(placed, config=model.config.model_copy(update={"gain": gain}))


def _learn_the_familiar(
    model: Model, config: TrainConfig, train: Mapping[Sample, Fingerprint]
) -> tuple[Model, float]:
    """Fit a Gaussian to the features of training examples, and see how far others stray from it."""
    assert isinstance(model.config, FusedConfig)
    number = min(_FAMILIAR_EXAMPLES, 20 * len(train))
    stream = training_batches(train, model.config, config.augment, batch_size=1, seed=config.seed)
    placed = dataclasses.replace(model, variables=jax.device_put(model.variables))
    with contextlib.closing(stream.__iter__()) as batches:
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
