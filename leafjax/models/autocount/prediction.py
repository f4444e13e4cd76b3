"""Finding the organs in a photo that is resized to give them a fixed size, and judging them."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from leafjax.data.geometry import rescale
from leafjax.io.arrays import Image
from leafjax.io.masks import centres_of_labels
from leafjax.models.autocount import splitting
from leafjax.models.autocount.colour_probe import respond
from leafjax.models.autocount.mask_search import Activation, Mask, best_threshold
from leafjax.models.autocount.splitting import Instances, sizes
from leafjax.models.autocount.thresholds import ColourClass, Thresholds
from leafjax.models.prediction import Prediction
from leafjax.models.tiles import Objects

SMOOTHINGS = (0.12, 0.2, 0.3, 0.4)
_MOST_ENLARGEMENT = 2.0
_MOST_WORKING_PIXELS = 16_000_000
_CLEAR_GAIN = 1.2


def working_scale(radius: float, thresholds: Thresholds) -> float:
    return min(thresholds.working_radius / radius, _MOST_ENLARGEMENT)


def segment_photo(image: Image, organs: ColourClass, thresholds: Thresholds) -> Instances:
    fitting = math.sqrt(_MOST_WORKING_PIXELS / (image.shape[0] * image.shape[1]))
    scale = min(working_scale(organs.radius, thresholds), fitting)
    response = respond(organs.probe, rescale(image, scale))
    return instances(response, organs.radius * scale, organs.smoothing, thresholds)


def instances(
    response: Activation, radius: float, smoothing: float, thresholds: Thresholds
) -> Instances:
    found = _basins(response, radius, smoothing, thresholds)
    return found._replace(labels=splitting.divide_clumps(found.labels, thresholds))


def _basins(
    response: Activation, radius: float, smoothing: float, thresholds: Thresholds
) -> Instances:
    area = math.pi * radius**2
    activation = cv2.GaussianBlur(np.clip(response, 0, 1), (0, 0), 0.1 * radius)
    mask = activation > float(np.clip(best_threshold(activation), *thresholds.activations))
    mask = _filled(mask, thresholds.largest_hole * area)
    surface = cv2.GaussianBlur(splitting.depth(mask), (0, 0), smoothing * radius)
    window = splitting.round_window((0.1 + 1.8 * smoothing) * radius)
    least = thresholds.least_area * area
    labels = splitting.without_small(splitting.split(mask, surface, window), least)
    clumps = splitting.objects(mask)[1]
    return Instances(labels, activation, clumps[clumps >= least])


def _filled(mask: Mask, largest: float) -> Mask:
    """A ring-shaped head becomes a disc, which the watershed leaves whole."""
    _, gaps, stats, _ = cv2.connectedComponentsWithStats((~mask).view(np.uint8), connectivity=4)
    return mask | (stats[:, cv2.CC_STAT_AREA] < largest)[np.asarray(gaps, np.int32)]


def evenest_smoothing(
    responses: Sequence[Activation], radius: float, thresholds: Thresholds
) -> float:
    """Too little shreds ragged plants and too much joins neighbours: both make sizes uneven."""

    def unevenness(smoothing: float) -> float:
        found = (_basins(response, radius, smoothing, thresholds) for response in responses)
        areas = np.concatenate([sizes(each.labels) for each in found])
        return float(areas.std() / areas.mean()) if len(areas) else 0.0

    each = [unevenness(smoothing) for smoothing in SMOOTHINGS]
    # Solid heads give nearly the same at all, and then the least smoothing parts the most.
    return SMOOTHINGS[int(np.argmin(each)) if each[0] > _CLEAR_GAIN * min(each) else 0]


def as_prediction(found: Instances, image: Image) -> Prediction:
    scale = np.array([image.shape[1::-1]]) / [found.labels.shape[::-1]]
    inside, pixels = found.labels > 0, sizes(found.labels)
    return Prediction(
        estimate=len(pixels),
        peaks=centres_of_labels(found.labels) * scale,
        scores=np.bincount(found.labels[inside], found.activation[inside])[1:] / pixels,
        areas=pixels * scale.prod(),
        clump_areas=found.clump_sizes * scale.prod(),
        labels=found.labels,
    )


def organs_in_tile(
    organs: ColourClass, thresholds: Thresholds, pixels: Image, valid: np.ndarray
) -> Objects:
    """Those of a tile that is unlike the others weigh nothing."""
    response = respond(organs.probe, pixels) * valid
    made = as_prediction(instances(response, organs.radius, organs.smoothing, thresholds), pixels)
    assert made.peaks is not None and made.scores is not None
    weight = float(not is_unlike(made, organs, pixels, thresholds))
    return Objects(made.peaks, made.scores, np.full(made.count, weight))


def is_unlike(made: Prediction, organs: ColourClass, image: Image, thresholds: Thresholds) -> bool:
    """Whether this one image's objects are not the folder's organs: bare soil, or another scale."""
    assert made.areas is not None
    areas, (least, most) = made.areas / (math.pi * organs.radius**2), thresholds.size_ratios
    covers = made.areas.sum() > thresholds.most_cover * image.shape[0] * image.shape[1]
    in_giants = areas[areas > 2 * most].sum() > thresholds.giant_share * areas.sum()
    usual = len(areas) < thresholds.fewest_to_judge or least < np.median(areas) < most
    return bool(covers or in_giants or not usual)
