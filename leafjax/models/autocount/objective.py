"""How unlike separate organs of one kind a class is: Eq. 2, made free of scale, and what we add."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from leafjax.data.geometry import rescale
from leafjax.models.autocount import splitting
from leafjax.models.autocount.mask_search import Activation
from leafjax.models.autocount.prediction import instances, typical_radius
from leafjax.models.autocount.splitting import Sizes
from leafjax.models.autocount.thresholds import Thresholds

POWERS = {"sizes": 1, "sharpness": -3, "height": -3, "sureness": -1, "noise": 0.5, "cover": -0.25}
"""The loss is the product of the terms to these powers."""
ON_ITS_OWN = POWERS | {"cover": 0}
"""For judging one class: rare organs are no less real."""
_RADIUS = 5.0
"""In pixels. Every class is measured with its organs at this size."""
_FEWEST_OBJECTS, _MOST_COVER = 6, 0.45
_QUANTILES = (np.arange(128) + 0.5) / 128
_LEAST_AREA, _CRUMB_AREA = 0.15, 0.33
_TOLERANCE, _SLACK, _UNLIKE_A_BELL = 1.5, 0.25, 0.3


class Splitting(NamedTuple):
    smoothing: float
    least_area: float


class Terms(NamedTuple):
    radius: float
    """Of a typical organ, in the response's pixels. It is no part of the loss."""
    sizes: float
    """Eq. 2's three distances over the mean size, and the error of estimating them."""
    sharpness: float
    """The area above 0.7 over that above 0.3."""
    height: float
    """Of the objects' peaks."""
    sureness: float
    """The share of the peaks that stand high. A texture has peaks of every height."""
    noise: float
    """Of the response away from the objects."""
    cover: float
    """So that all the organs win over some of them."""

    def loss(self, powers: Mapping[str, float] = POWERS) -> float:
        return math.prod(max(getattr(self, name), 1e-3) ** power for name, power in powers.items())


def size_distances(before: Sizes, after: Sizes) -> np.ndarray:
    """The three terms of Eq. 2, in mean sizes."""
    from leafjax.ops import wasserstein  # OTT takes seconds to import

    # Quantiles stand for any number of objects, so one compilation serves all.
    samples = (np.quantile(sizes, _QUANTILES) / after.mean() for sizes in (before, after))
    return np.asarray(wasserstein.size_distances(*(each.astype(np.float32) for each in samples)))


def measure(response: Activation, radii: tuple[float, float] = (2.5, math.inf)) -> Terms | None:
    """None if it has too few objects, covers most of the ground or has a radius outside `radii`."""
    radius, cover = typical_radius(response > 0.5), float(np.mean(response > 0.5))
    if not radii[0] <= radius <= radii[1] or cover > _MOST_COVER:
        return None
    scale = min(_RADIUS / radius, 1.5)
    response, reach = rescale(response, scale), radius * scale
    mask = cv2.GaussianBlur(response, (0, 0), 0.1 * reach) > 0.5
    surface = cv2.GaussianBlur(splitting.depth(mask), (0, 0), 0.28 * reach)
    least = _LEAST_AREA * math.pi * reach**2
    labels = splitting.split(mask, surface, splitting.round_window(0.6 * reach))
    labels, before = splitting.without_small(labels, least), splitting.objects(mask)[1]
    if len(after := splitting.sizes(labels)) < _FEWEST_OBJECTS:
        return None

    smooth, level = (
        cv2.GaussianBlur(x, (0, 0), 0.3 * reach) for x in (response, response.clip(0, 1))
    )
    peaks = level[level == cv2.dilate(level, splitting.round_window(0.8 * reach))]
    inside, ground = labels > 0, cv2.dilate(mask.view(np.uint8), splitting.round_window(reach)) == 0
    heights = ndimage.maximum(smooth[inside], labels[inside], np.arange(len(after)) + 1)
    return Terms(
        radius=radius,
        sizes=float(size_distances(before[before >= least], after).sum()) + len(after) ** -0.5,
        sharpness=_share_above(level, 0.7, 0.3),
        height=float(np.mean(heights)),
        sureness=_share_above(peaks, 0.7, 0.25),
        noise=float(response[ground].std()) if ground.any() else 1.0,
        cover=cover,
    )


def _share_above(values: np.ndarray, high: float, low: float) -> float:
    return int(np.sum(values > high)) / max(int(np.sum(values > low)), 1)


def best_splitting(
    responses: Sequence[Activation],
    radius: float,
    options: Sequence[Splitting],
    thresholds: Thresholds,
) -> Splitting:
    """The best by Eq. 2, or the first if it is near that: less splitting always lowers Eq. 2.

    If its sizes are far from a bell curve, the class sheds crumbs, and more of them are dropped.
    """

    def distances(option: Splitting) -> np.ndarray:
        own = thresholds.override({"least_area": option.least_area})
        found = [instances(response, radius, option.smoothing, own) for response in responses]
        after = np.concatenate([splitting.sizes(each.labels) for each in found])
        if len(after) < _FEWEST_OBJECTS:
            return np.array([np.inf, 0, 0])
        return size_distances(np.concatenate([each.clump_sizes for each in found]), after)

    each = np.array(list(map(distances, options)))
    losses = each.sum(axis=1)
    best = 0 if losses[0] <= _TOLERANCE * losses.min() + _SLACK else int(losses.argmin())
    has_crumbs = each[best, 1:].sum() > _UNLIKE_A_BELL
    return options[best]._replace(least_area=_CRUMB_AREA) if has_crumbs else options[best]
