"""The scale, size and length of training for the counter on frozen features."""

import math
from collections.abc import Sequence

import numpy as np

from leafjax.data.dataset import Dataset
from leafjax.data.matching import neighbour_gaps
from leafjax.models.frozen.counter import FrozenCounter
from leafjax.models.object_scale import object_scale, squared, to_one_resolution

_ENLARGEMENT = 1.25
"""Over the field counter's scale, whose maps are finer."""
_CLOSEST_SHARE, _CLOSE_GAP, _MOST_FOR_PAIRS = 0.1, 22.0, 1.6
_DOTS_FOR_A_SPACING, _SIDE_WITH_FEW_DOTS = 5, 768
"""Fewer may lie anywhere, so their photo is not shrunk past that side."""
_FIRST_WINDOWS, _WINDOWS_A_PHOTO, _MOST_WINDOWS = 40, 24, 700
_WINDOWS_A_SECOND, _FEWEST_WINDOWS = 1.5, 16
"""On two cores that takes a third of the time, steps included."""
_STEPS_A_WINDOW, _FIRST_STEPS, _MOST_STEPS = 12, 200, 5000
_MANY_PHOTOS = 20
"""From so many, the head is larger, and no more than so many need validate it."""
_FEWER_WITH_MANY = (2, 5)
"""Times fewer windows. The more photos, the likelier the network wins, and it needs the time."""
_PIXELS_VALIDATED_A_WINDOW = 200_000
_WITH_MANY = {"width": 64, "depth": 2, "dropout": 0.35, "thresholds.refit_share": 0.4}
_ERROR_FROM_ONE_PHOTO = 0.2
"""The share by which a model from one photo is off on others, on the crops that were tried."""


def sized_for(
    counter: FrozenCounter, dataset: Dataset, seconds: float, *, is_new: bool
) -> FrozenCounter:
    dataset = list(map(squared, dataset))
    resolution, factors = to_one_resolution(dataset)
    wanted = min(_FIRST_WINDOWS + _WINDOWS_A_PHOTO * (len(dataset) - 1), _MOST_WINDOWS)
    scale, has_many = round(_scale(dataset, factors), 3), len(dataset) >= _MANY_PHOTOS
    fewer = np.clip(len(dataset) / _MANY_PHOTOS, *_FEWER_WITH_MANY) if has_many else 1
    affordable = _WINDOWS_A_SECOND * seconds / fewer
    windows = int(np.clip(affordable, _FEWEST_WINDOWS, wanted))
    pixels = np.mean(
        [math.prod(s.shape) * (f * scale) ** 2 for s, f in zip(dataset, factors, strict=True)]
    )
    validated = max(int(affordable * _PIXELS_VALIDATED_A_WINDOW / pixels), _MANY_PHOTOS)
    unseen = _ERROR_FROM_ONE_PHOTO / math.sqrt(len(dataset))
    settings = {
        "scale": scale,
        "most_validated": validated if validated < len(dataset) else None,
        "resolution": resolution,
        "windows": windows,
        "steps": min(_FIRST_STEPS + _STEPS_A_WINDOW * windows, _MOST_STEPS),
        "thresholds.shared_error": round(math.hypot(counter.thresholds.shared_error, unseen), 3),
    }
    return counter.override(settings | (_WITH_MANY if is_new and has_many else {}))


def _scale(dataset: Dataset, factors: Sequence[float]) -> float:
    """Larger than usual where many neighbours stand very close."""
    usual = _ENLARGEMENT * object_scale(dataset, factors)
    if sum(len(sample.dots) for sample in dataset) < _DOTS_FOR_A_SPACING:
        return max(usual, min(_SIDE_WITH_FEW_DOTS / max(dataset[0].shape), _ENLARGEMENT))
    pairs = zip(dataset, factors, strict=True)
    gaps = np.concatenate([[], *(f * neighbour_gaps(s.dots) for s, f in pairs if len(s.dots) > 1)])
    if len(gaps) * _CLOSEST_SHARE < 5:
        return usual
    wanted = _CLOSE_GAP / max(np.quantile(gaps, _CLOSEST_SHARE), 1)
    return float(np.clip(wanted, usual, _MOST_FOR_PAIRS * usual))
