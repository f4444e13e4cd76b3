"""Finding the organs in a photo that is first resized to give them a fixed size."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from leafjax.data.canvas import rescale
from leafjax.data.sample import Image
from leafjax.models.segmenter import ColourClass
from leafjax.unlabelled.colour_probe import respond
from leafjax.unlabelled.masks import Activation, Mask, best_threshold
from leafjax.unlabelled.splitting import (
    Instances,
    depth,
    divide_clumps,
    objects,
    round_window,
    sizes,
    split,
    without_small,
)

SMOOTHINGS = (0.12, 0.2, 0.3, 0.4)
_WORKING_RADIUS = 7.0
_MOST_ENLARGEMENT = 2.0
_MOST_WORKING_PIXELS = 16_000_000
_THRESHOLDS = (0.45, 0.55)
"""The bounds on Eq. 1's threshold, which would otherwise find organs where there are none."""
_LEAST_AREA, _LARGEST_HOLE = 0.15, 0.7
"""As shares of a typical organ's area."""
_CLEAR_GAIN = 1.2


def working_scale(radius: float) -> float:
    return min(_WORKING_RADIUS / radius, _MOST_ENLARGEMENT)


def segment(image: Image, organs: ColourClass) -> Instances:
    fitting = math.sqrt(_MOST_WORKING_PIXELS / (image.shape[0] * image.shape[1]))
    scale = min(working_scale(organs.radius), fitting)
    response = respond(organs.probe, rescale(image, scale))
    return instances(response, organs.radius * scale, organs.smoothing)


def instances(response: Activation, radius: float, smoothing: float) -> Instances:
    found = _basins(response, radius, smoothing)
    return found._replace(labels=divide_clumps(found.labels))


def _basins(response: Activation, radius: float, smoothing: float) -> Instances:
    area = math.pi * radius**2
    activation = cv2.GaussianBlur(np.clip(response, 0, 1), (0, 0), 0.1 * radius)
    mask = activation > float(np.clip(best_threshold(activation), *_THRESHOLDS))
    mask = _filled(mask, _LARGEST_HOLE * area)
    surface = cv2.GaussianBlur(depth(mask), (0, 0), smoothing * radius)
    labels = split(mask, surface, round_window((0.1 + 1.8 * smoothing) * radius))
    labels, clumps = without_small(labels, _LEAST_AREA * area), objects(mask)[1]
    return Instances(labels, activation, clumps[clumps >= _LEAST_AREA * area])


def _filled(mask: Mask, largest: float) -> Mask:
    """A ring-shaped head becomes a disc, which the watershed leaves whole."""
    _, gaps, stats, _ = cv2.connectedComponentsWithStats((~mask).view(np.uint8), connectivity=4)
    return mask | (stats[:, cv2.CC_STAT_AREA] < largest)[np.asarray(gaps, np.int32)]


def evenest_smoothing(responses: Sequence[Activation], radius: float) -> float:
    """Too little shreds ragged plants and too much joins neighbours: both make sizes uneven."""

    def unevenness(smoothing: float) -> float:
        areas = np.concatenate([sizes(_basins(r, radius, smoothing).labels) for r in responses])
        return float(areas.std() / areas.mean()) if len(areas) else 0.0

    each = [unevenness(smoothing) for smoothing in SMOOTHINGS]
    # Solid heads give nearly the same at all, and then the least smoothing parts the most.
    return SMOOTHINGS[int(np.argmin(each)) if each[0] > _CLEAR_GAIN * min(each) else 0]
