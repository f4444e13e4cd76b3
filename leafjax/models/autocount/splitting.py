"""From a mask to single organs, by watershed."""

from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Int
from scipy import ndimage
from scipy.cluster.vq import kmeans2
from skimage.morphology import disk
from skimage.segmentation import watershed

from leafjax.io.arrays import Labels
from leafjax.models.autocount.mask_search import Activation, Mask
from leafjax.models.autocount.thresholds import Thresholds

Sizes = Int[np.ndarray, " objects"]


class Instances(NamedTuple):
    labels: Labels
    """Numbered from 1 without gaps, at whatever scale the work was done."""
    activation: Activation
    clump_sizes: Sizes
    """Of the objects before they were split."""


def objects(mask: Mask) -> tuple[Labels, Sizes]:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return labels, stats[1:, cv2.CC_STAT_AREA]


def sizes(labels: Labels) -> Sizes:
    return np.bincount(labels[labels > 0])[1:]


def depth(mask: Mask) -> Activation:
    """Each pixel's distance from the nearest one outside the mask."""
    distance = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.minimum(distance, max(mask.shape))  # a full mask has no outside


def split(mask: Mask, surface: Activation, window: np.ndarray) -> Labels:
    """An object for each highest point of `surface` within `window`. One with none stays whole."""
    number, labels, boxes, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    is_peak = mask & (surface == cv2.dilate(surface, window))
    _, markers = cv2.connectedComponents(is_peak.view(np.uint8))
    _, first = np.unique(markers[is_peak], return_index=True)
    # Only clumps need the watershed, and each in its own box needs little memory.
    for clump in np.flatnonzero(np.bincount(labels[is_peak][first]) > 1):
        left, top, width, height, _ = boxes[clump]
        box = np.s_[top : top + height, left : left + width]
        inside = labels[box] == clump
        basins = watershed(-surface[box], markers[box] * inside, connectivity=2, mask=inside)
        found, part = np.unique(basins[inside], return_inverse=True)
        labels[box][inside] = np.where(part, number + part - 1, clump)
        number += len(found) - 1
    return labels


def divide_clumps(labels: Labels, thresholds: Thresholds) -> Labels:
    """Cut up what is too large for one organ: a deep overlap leaves the watershed no waist."""
    if not labels.any():
        return labels
    shares = sizes(labels) / np.median(sizes(labels))
    # Where single organs vary much in size, a large one is no proof of a clump.
    largest_single = np.exp(thresholds.unusual_size * np.median(np.abs(np.log(shares))))
    divided, number, boxes = labels.copy(), len(shares), ndimage.find_objects(labels)
    for index in np.flatnonzero(
        (shares > thresholds.pair_area) & (shares < thresholds.largest_clump)
    ):
        inside = labels[boxes[index]] == index + 1
        pixels = np.argwhere(inside).astype(np.float32)
        across, along = np.linalg.eigvalsh(np.cov(pixels.T))
        parts = 2 if along > thresholds.pair_length**2 * across else 1
        if shares[index] > largest_single:
            parts = max(parts, int(shares[index] + 0.3))
        if parts > 1:
            part = kmeans2(pixels, parts, minit="++", seed=0)[1]
            divided[boxes[index]][inside] = np.where(part, number + part, index + 1)
            number += parts - 1
    return divided


def without_small(labels: Labels, least_area: float) -> Labels:
    return only(labels, 1 + np.flatnonzero(sizes(labels) >= least_area))


def only(labels: Labels, wanted: np.ndarray) -> Labels:
    """Numbered anew."""
    kept = np.isin(np.arange(labels.max() + 1), wanted)
    return (np.cumsum(kept, dtype=np.int32) * kept)[labels]


def round_window(radius: float) -> np.ndarray:
    return disk(max(1, round(radius)))
