"""From the network's maps of a close-up to each leaf's pixels in the photo."""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from leafjax.data.geometry import Circle
from leafjax.io.arrays import Points
from leafjax.models.peaks import at
from leafjax.models.prediction import NO_LEAVES, Outlines
from leafjax.models.rosette.closeups import CloseUpConfig, from_closeup, to_closeup
from leafjax.models.rosette.module import HEATMAP_STRIDE, KEY_STRIDE

MAPS = ("foreground", "embeddings", "keys")
_FINEST_GRID = 384
"""Pixels across a plant at which leaves are told apart. Its edge is drawn at any resolution."""
_FAINT = -8.0


def leaf_outlines(
    maps: Mapping[str, np.ndarray],
    plant: Circle,
    config: CloseUpConfig,
    points: Points,
    shape: tuple[int, ...],
) -> Outlines:
    """Every point gets a pixel at least, and every pixel of the plant a point."""
    if not len(points):
        return NO_LEAVES
    dots = to_closeup(points, plant.affine(), config).clip(0, config.side - 1)
    foreground, cells = _of_one_plant(maps["foreground"], dots)
    rim = from_closeup(cells, plant.affine(), config)
    marks, size = np.concatenate([rim, points]), np.array(shape[1::-1])
    margin = 1 + 0.03 * plant.radius
    start = np.clip(marks.min(axis=0) - margin, 0, size - 1).astype(int)
    box = np.clip(marks.max(axis=0) + margin + 1, start + 1, size).astype(int) - start

    grid = np.ceil(box * min(1, _FINEST_GRID / box.max())).astype(int)
    sources = _sources(plant, config, start, box, grid)
    logits = cv2.remap(foreground, sources - 0.5, None, cv2.INTER_LINEAR, borderValue=(_FAINT,))
    labels = _nearest_keys(maps, dots, sources, near=logits > _FAINT / 2)
    if (grid != box).any():
        logits = cv2.resize(logits, box.tolist(), interpolation=cv2.INTER_LINEAR)
        labels = cv2.resize(labels, box.tolist(), interpolation=cv2.INTER_NEAREST_EXACT)
    labels *= logits > 0
    rows, columns = np.clip(points - start[None], 0, box[None] - 1).astype(int).T[::-1]
    for number, place in enumerate(zip(rows, columns, strict=True), 1):
        if labels[place] != number and number not in labels:
            labels[place] = number
    return Outlines(labels, *start.tolist())


def _of_one_plant(foreground: np.ndarray, dots: Points) -> tuple[np.ndarray, Points]:
    """Without the blobs that are near no dot, which are moss or a neighbour's. Also its edge."""
    inside = (foreground > 0).view(np.uint8)
    number, blobs = cv2.connectedComponents(cv2.dilate(inside, np.ones((5, 5), np.uint8)))
    is_own = np.zeros(number, bool)
    is_own[at(blobs, dots)] = is_own[0] = True
    if not is_own.all():
        foreground = np.where(is_own.take(blobs.astype(int)), foreground, np.float32(_FAINT))
    inside = (foreground > 0).view(np.uint8)
    edges = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return foreground, np.concatenate([dots, *(edge[:, 0] + 0.5 for edge in edges)])


def _sources(
    plant: Circle, config: CloseUpConfig, start: np.ndarray, box: np.ndarray, grid: np.ndarray
) -> np.ndarray:
    """Where each cell of a grid over the box lies in the close-up: `to_closeup`, but faster."""
    x, y = (
        ((np.arange(n, dtype=np.float32) + 0.5) * (side / n) + first - middle)
        / (plant.radius * config.reach)
        for n, side, first, middle in zip(
            *(a.tolist() for a in (grid, box, start)), plant[:2], strict=True
        )
    )
    central = 1 / config.magnification
    distance = np.sqrt(np.add.outer(y * y, x * x))
    zoom = config.side / (central + np.sqrt(central**2 + 4 * (1 - central) * distance))
    return cv2.merge([x[None] * zoom, y[:, None] * zoom]) + np.float32(config.side / 2)


def _nearest_keys(
    maps: Mapping[str, np.ndarray], dots: Points, sources: np.ndarray, near: np.ndarray
) -> np.ndarray:
    # Training takes a cell's leaf from its first pixel.
    cells = (sources - 0.5) / HEATMAP_STRIDE
    halves = np.array_split(maps["embeddings"], math.ceil(maps["keys"].shape[-1] / 4), axis=-1)
    warped = (
        cv2.remap(half, cells, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        for half in halves
    )
    where = np.flatnonzero(near)
    embeddings = np.hstack([each.reshape(near.size, -1).take(where, axis=0) for each in warped])
    keys = maps["keys"][*(dots // KEY_STRIDE).astype(int).T[::-1]]
    nearness = embeddings @ keys.T - np.square(keys).sum(axis=1)[None] / 2
    labels = np.zeros(near.shape, np.uint8 if len(dots) < 256 else np.uint16)
    labels.put(where, nearness.argmax(axis=1) + 1)
    return labels
