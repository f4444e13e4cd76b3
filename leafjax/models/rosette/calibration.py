"""After training: which close-ups are familiar, which peaks are leaves, and where edges lie."""

import contextlib
import dataclasses
import itertools
import math
from collections.abc import Iterator
from pathlib import Path

import jax
import numpy as np

from leafjax.data.batch import Examples
from leafjax.data.dataset import Dataset
from leafjax.data.pipeline import training_batches
from leafjax.io.arrays import UNLABELLED, Image
from leafjax.io.masks import read_leaves
from leafjax.iteration import in_chunks
from leafjax.models.calibration import best_least_peak
from leafjax.models.counter import Model
from leafjax.models.inference import apply_in_batches, batch_size
from leafjax.models.predict import predict_samples
from leafjax.models.prediction import Prediction
from leafjax.models.rosette.counter import FusedCounter
from leafjax.nn.backbones import Variables

_FAMILIAR_EXAMPLES = 2000
_MASKS_FOR_AN_EDGE, _MOST_MASKS, _EDGES = 10, 60, (1.5, 0.0, -1.5)
_SHRINKAGE = 0.05
_FAMILIAR_SHARE = 0.99


def calibrate(
    counter: FusedCounter, variables: Variables, train: Examples, validation: Dataset, seed: int
) -> tuple[Model, list[Prediction]]:
    variables, limit = _with_novelty(counter, variables, train, seed)
    predictions = list(predict_samples(Model(counter, variables), validation))
    limit = max(limit, float(np.quantile([made.novelty for made in predictions], _FAMILIAR_SHARE)))
    least = best_least_peak(validation, predictions) or counter.thresholds.least_peak
    counter = counter.with_thresholds(least_peak=least, novelty_limit=limit)
    model = Model(with_true_edge(counter, variables, validation), variables)
    predictions = [dataclasses.replace(made, outlines=None) for made in predictions]
    return model, [made.without_peaks_below(least) for made in predictions]


def with_true_edge(
    counter: FusedCounter, variables: Variables, validation: Dataset
) -> FusedCounter:
    """The edge at which areas have no bias, by the masks that came with the data."""
    masked = [(s, s.mask) for s in validation if isinstance(s.mask, Path) and s.count]
    if not counter.outlines or len(masked) < _MASKS_FOR_AN_EDGE:
        return counter
    masked = masked[:: math.ceil(len(masked) / _MOST_MASKS)]

    def bias(logit: float) -> float:
        model, ratios = Model(counter.with_thresholds(edge_logit=logit), variables), []
        for (sample, mask), made in zip(
            masked, predict_samples(model, (s for s, _ in masked)), strict=True
        ):
            assert made.outlines is not None
            true, own = read_leaves(mask, sample.shape), made.outlines.in_photo(sample.shape)
            known = true != UNLABELLED
            ratios.append(np.count_nonzero(own[known]) / (np.count_nonzero(true[known]) or 1))
        return float(np.median(ratios)) - 1

    biases = [bias(logit) for logit in _EDGES]
    if not biases[0] < biases[-1]:  # the outlines have not been learned
        return counter
    return counter.with_thresholds(edge_logit=round(float(np.interp(0, biases, _EDGES)), 2))


def _with_novelty(
    counter: FusedCounter, variables: Variables, train: Examples, seed: int
) -> tuple[Variables, float]:
    """Fit a Gaussian to the features of training examples, and see how far others stray from it."""

    def features(images: list[Image]) -> Iterator[np.ndarray]:
        outputs = apply_in_batches(
            counter.build(), variables, images, wanted=("features",), method="count"
        )
        return (each["features"] for each in outputs)

    number = min(_FAMILIAR_EXAMPLES, 20 * len(train.samples))
    with contextlib.closing(training_batches(train, batch_size=1, seed=seed)) as batches:
        images = (batch.images[0] for _, batch in itertools.islice(batches, number))
        rows = np.array(list(in_chunks(features, images, batch_size())), float)
    others, fitted = np.split(rows, [number // 4])
    centre = fitted.mean(axis=0, keepdims=True)
    variances, axes = np.linalg.eigh(np.cov(fitted.T))
    whitening = axes / np.sqrt(np.abs(variances) + _SHRINKAGE * variances.mean() + 1e-9)[None]
    distances = np.sqrt(np.square((others - centre) @ whitening).mean(axis=1))
    novelty = {"centre": centre.astype(np.float32), "whitening": whitening.astype(np.float32)}
    variables = variables | {"frozen": variables["frozen"] | {"novelty": novelty}}
    return jax.device_put(variables), max(float(np.quantile(distances, _FAMILIAR_SHARE)), 1e-6)
