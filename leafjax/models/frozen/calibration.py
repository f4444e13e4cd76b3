"""Counting each dot with the head that never saw it, and fitting the thresholds to that."""

import functools
import math
from collections.abc import Sequence

import numpy as np
from tqdm import tqdm

from leafjax.data.dataset import CheckedSample, Dataset
from leafjax.data.matching import match_sample
from leafjax.io.images import read_image
from leafjax.iteration import in_threads
from leafjax.models.frozen.counter import FrozenCounter
from leafjax.models.frozen.examples import Folds, cell_centres
from leafjax.models.object_counts import calibrated_counts
from leafjax.models.prediction import Prediction
from leafjax.models.tiles import Objects
from leafjax.nn.backbones import Variables

_SPLITTINGS = (
    *((0.35, 0.0), (0.45, 0.0), (0.45, 0.08), (0.5, 0.16), (0.65, 0.16)),
    *((0.8, 0.2), (1.0, 0.25), (1.1, 0.4), (1.5, 0.45)),
)
"""The smoothing and the clear dip: from small objects in close pairs to large, ragged ones."""
_USUAL, _ERRORS_A_STEP = 4, 0.5
"""It takes so many fewer wrong dots to move a step from the usual one."""


def calibrated(
    counter: FrozenCounter, variables: Variables, dataset: Dataset, folds: Folds
) -> tuple[FrozenCounter, list[Prediction]]:
    options = [counter.with_thresholds(smoothing=s, clear_dip=dip) for s, dip in _SPLITTINGS]

    def held_out(sample: CheckedSample) -> list[Objects]:
        image, scale = read_image(sample.file), counter.scale_for(sample.resolution)
        maps = counter.maps(variables, image, scale)
        unseen = folds.at(sample, cell_centres(maps.shape[:2]) / scale)
        own = np.take_along_axis(maps, unseen.reshape(*maps.shape[:2], 1, 1), axis=2)[:, :, 0]
        return [option.objects(own, image, scale) for option in options]

    each = in_threads(held_out, dataset, 2)
    bar = tqdm(each, "Validating", len(dataset), leave=False, unit="photo", disable=None)
    found = list(zip(*bar, strict=True))
    errors = np.array(list(map(functools.partial(_errors, counter, dataset), found)))
    best = int(np.argmin(errors + _ERRORS_A_STEP * np.abs(np.arange(len(options)) - _USUAL)))
    counts = [sample.count or 0 for sample in dataset]
    count_map, predictions = calibrated_counts(found[best], counts, options[best].thresholds)
    return options[best].with_thresholds(count_map=count_map), predictions


def _errors(counter: FrozenCounter, dataset: Dataset, found: Sequence[Objects]) -> float:
    """The root of the summed squares of missed and surplus dots, which favours their balance."""
    missed = surplus = 0
    for sample, objects in zip(dataset, found, strict=True):
        kept = objects.where(counter.thresholds.count_map(objects.weights) > 0.5)
        hits = match_sample(sample, kept.points, kept.scores, max(sample.shape), in_field=True).hits
        missed, surplus = missed + len(sample.dots) - hits.sum(), surplus + (~hits).sum()
    return math.hypot(missed, surplus)
