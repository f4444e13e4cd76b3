"""Points from a heat map."""

import cv2
import numpy as np
from jaxtyping import Float

from leafjax.io.arrays import Points

FAINTEST_PEAK = 0.05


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
