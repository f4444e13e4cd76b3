"""Points from a heat map."""

import cv2
import numpy as np
import scipy  # loads its parts when they are first used
from jaxtyping import Float

from leafjax.io.arrays import Points

FAINTEST_PEAK = 0.05
_NEIGHBOURS, _STOPS = 7, 11


def find_peaks(
    heatmap: Float[np.ndarray, "height width"],
) -> tuple[Points, Float[np.ndarray, " points"]]:
    """The local maxima in cells and their heights, highest first. A plateau gives one point."""
    highest_near = cv2.dilate(heatmap, np.ones((3, 3), np.uint8))
    is_peak = (heatmap == highest_near) & (heatmap >= FAINTEST_PEAK)
    rows, columns = np.nonzero(is_peak)
    plateau = cv2.connectedComponents(is_peak.view(np.uint8))[1][rows, columns] - 1
    _, first, sizes = np.unique(plateau, return_index=True, return_counts=True)

    logs = np.log(np.maximum(np.pad(heatmap, 1, mode="reflect"), FAINTEST_PEAK / 2))
    top = logs[rows + 1, columns + 1]
    x = columns + 0.5 + _vertex(logs[rows + 1, columns], top, logs[rows + 1, columns + 2])
    y = rows + 0.5 + _vertex(logs[rows, columns + 1], top, logs[rows + 2, columns + 1])
    points = np.stack([np.bincount(plateau, x), np.bincount(plateau, y)], axis=-1) / sizes[:, None]
    scores = heatmap[rows[first], columns[first]]
    order = np.argsort(-scores, kind="stable")
    return points[order], scores[order]


def _vertex(before: np.ndarray, top: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The top of the parabola through three cells: on logarithms, exact for a Gaussian."""
    return (after - before) / np.maximum(2 * (2 * top - before - after), 1e-9)


def at(values: Float[np.ndarray, "height width"], peaks: Points) -> np.ndarray:
    columns, rows = np.minimum(peaks.astype(int), np.array([values.shape[::-1]]) - 1).T
    return values[rows, columns]


def dips(heatmap: Float[np.ndarray, "height width"], peaks: Points) -> np.ndarray:
    """The least share of its height that each peak loses on a straight way to a higher one nearby.

    The peaks come highest first.
    """
    if len(peaks) < 2:
        return np.ones(len(peaks))
    near = scipy.spatial.KDTree(peaks).query(peaks, min(_NEIGHBOURS, len(peaks)))[1]
    ways = np.linspace(peaks[near[:, :1]].repeat(near.shape[1], 1), peaks[near], _STOPS) - 0.5
    heights = scipy.ndimage.map_coordinates(heatmap, ways.T[::-1], order=1, mode="nearest").T
    saddles = heights.min(axis=0) * (near < np.arange(len(peaks))[:, None])
    return 1 - saddles.max(axis=1) / heights[0, :, 0]


def usual_height(heights: np.ndarray) -> float:
    """Of the clear peaks. Each weighs as its square, so that noise hardly counts."""
    return float(np.sum(heights**3) / max(np.sum(heights**2), 1e-9))
