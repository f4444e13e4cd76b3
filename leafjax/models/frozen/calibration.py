"""Counting each dot with the head that never saw it, and fitting the thresholds to that."""

import functools
import math
from collections.abc import Iterable, Sequence

import numpy as np
from tqdm import tqdm

from leafjax.data.dataset import CheckedSample, Dataset
from leafjax.data.matching import match_sample
from leafjax.io.images import read_image
from leafjax.iteration import in_threads
from leafjax.models.frozen.counter import FrozenCounter, without_padding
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
_MOST_SURPLUS_SHARE = 0.5
"""Of a photo's dots. More than that is no fault of the splitting, and must not decide it."""


def calibrated(
    counter: FrozenCounter, variables: Variables, dataset: Dataset, folds: Folds
) -> tuple[FrozenCounter, list[Prediction]]:
    def held_out(sample: CheckedSample) -> np.ndarray:
        scale = counter.scale_for(sample.resolution)
        maps = counter.maps(variables, read_image(sample.file), scale)
        unseen = folds.at(sample, cell_centres(maps.shape[:2]) / scale)
        own = np.take_along_axis(maps, unseen.reshape(*maps.shape[:2], 1, 1), axis=2)[:, :, 0]
        return without_padding(own, sample.shape, scale)

    def objects_of(option: FrozenCounter) -> list[Objects]:
        pairs = zip(maps, dataset, strict=True)
        return [option.objects(own, s.shape, option.scale_for(s.resolution)) for own, s in pairs]

    each = in_threads(held_out, dataset, 2)
    maps = list(tqdm(each, "Validating", len(dataset), leave=False, unit="photo", disable=None))
    usual = _usual_gap(map(counter.gaps, maps))
    options = [
        counter.with_thresholds(smoothing=smoothing, clear_dip=dip, usual_gap=usual)
        for smoothing, dip in _SPLITTINGS
    ]
    found = list(map(objects_of, options))
    errors = np.array(list(map(functools.partial(_errors, counter, dataset), found)))
    best = int(np.argmin(errors + _ERRORS_A_STEP * np.abs(np.arange(len(options)) - _USUAL)))
    counts = [sample.count or 0 for sample in dataset]
    count_map, predictions = calibrated_counts(found[best], counts, options[best].thresholds)
    return options[best].with_thresholds(count_map=count_map), predictions


def _usual_gap(gaps: Iterable[np.ndarray]) -> float | None:
    """The geometric mean of the photos' medians, each weighed by its objects."""
    if not (known := [own for own in gaps if len(own)]):
        return None
    logs = np.log([np.median(own) for own in known])
    return round(math.exp(np.average(logs, weights=list(map(len, known)))), 2)


def _errors(counter: FrozenCounter, dataset: Dataset, found: Sequence[Objects]) -> float:
    """The root of the summed squares of missed and surplus dots, which favours their balance."""
    missed = surplus = 0.0
    for sample, objects in zip(dataset, found, strict=True):
        kept = objects.where(counter.thresholds.count_map(objects.weights) > 0.5)
        hits = match_sample(sample, kept.points, kept.scores, max(sample.shape), in_field=True).hits
        missed += len(sample.dots) - hits.sum()
        surplus += min((~hits).sum(), _MOST_SURPLUS_SHARE * len(sample.dots) + 1)
    return math.hypot(missed, surplus)
