"""From a mask to single organs, by watershed."""

from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Int
from scipy import ndimage
from skimage.morphology import disk
from skimage.segmentation import watershed

from leafjax.data.masks import Labels
from leafjax.unlabelled.masks import Activation, Mask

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


def halve_oblongs(labels: Labels, least_area: float, least_length: float) -> Labels:
    """Cut across the middle each object that is both larger and longer than one organ could be.

    Two organs that overlap far leave no waist for the watershed. `least_length` is in widths.
    """
    halved, number = labels.copy(), int(labels.max())
    boxes = ndimage.find_objects(labels)
    for index in np.flatnonzero(sizes(labels) > least_area):
        inside = labels[boxes[index]] == index + 1
        pixels = np.argwhere(inside)
        (across, along), axes = np.linalg.eigh(np.cov(pixels.T))
        if along > least_length**2 * across:
            number += 1
            beyond = (pixels - pixels.mean(axis=0, keepdims=True)) @ axes[:, 1] > 0
            halved[boxes[index]][inside] = np.where(beyond, number, index + 1)
    return halved


def without_small(labels: Labels, least_area: float) -> Labels:
    kept = np.concatenate([[False], sizes(labels) >= least_area])
    return (np.cumsum(kept, dtype=np.int32) * kept)[labels]


def round_window(radius: float) -> np.ndarray:
    return disk(max(1, round(radius)))
