"""Random windows of the dotted photos, with their features, targets and folds."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.spatial
from jaxtyping import Float, Int

from leafjax.data.augment import AugmentConfig, degrade, random_linear, recolour
from leafjax.data.dataset import CheckedSample, Dataset
from leafjax.data.geometry import affine_between, moved, warp, zoomed_part
from leafjax.data.splits import SplitConfig, assign_folds
from leafjax.io.arrays import Image, Points
from leafjax.models.frozen.module import SIGMA, SUBCELLS
from leafjax.nn.backbones.vit import STRIDE

CELLS = 24
"""Along a window."""
UNLABELLED = -1
_SIDE, _MAP_STRIDE = CELLS * STRIDE, STRIDE / SUBCELLS
_TURNS = AugmentConfig(warped_share=0, quarter_turns=True)
ZOOM, _WIDEST_ZOOM, _WIDE_SHARE = 0.35, 0.85, 0.25
"""Logarithms. Windows that are zoomed past the first only teach how large objects look."""
_NEAR_A_DOT, _CAMERA = 0.6, 0.5
_MOST_OVERLAPPING = 6


class Window(NamedTuple):
    pixels: Image
    heat: Float[np.ndarray, "height width"]
    folds: Int[np.ndarray, "height width"]
    """The head that must not learn from each cell, or `UNLABELLED` off the photo."""
    log_zoom: float


class Folds:
    """Whole photos where there are enough that share no plant. Otherwise quarters of each."""

    def __init__(self, dataset: Dataset, number: int) -> None:
        self._number, self._of_photo = number, assign_folds(dataset, SplitConfig(folds=number))
        names = sorted(set(self._of_photo.values()))
        self._of_photo = {
            photo: names.index(fold) % number for photo, fold in self._of_photo.items()
        }
        self.are_photos = len(names) >= number

    def at(self, sample: CheckedSample, places: Points) -> np.ndarray:
        if self.are_photos:
            return np.full(len(places), self._of_photo[sample])
        # Each quarter holds about as many dots.
        x, y = (sample.dots if len(sample.dots) else np.array([sample.shape[::-1]]) / 2).T
        is_right = places[:, 0] > (middle := np.median(x))
        heights = [np.median(y[side]) if side.any() else 0 for side in (x <= middle, x > middle)]
        return (2 * is_right + (places[:, 1] > np.where(is_right, *heights[::-1]))) % self._number


def cell_centres(shape: Sequence[int]) -> Points:
    """Of a head's map, row by row, in the pixels that the backbone saw."""
    return (np.indices(shape).reshape(2, -1).T[:, ::-1] + 0.5) * _MAP_STRIDE


def draw_window(
    sample: CheckedSample, image: Image, scale: float, folds: Folds, rng: np.random.Generator
) -> Window:
    log_zoom = rng.uniform(-1, 1) * (_WIDEST_ZOOM if rng.random() < _WIDE_SHARE else ZOOM)
    zoom, size, dots = scale * math.exp(log_zoom), np.array(image.shape[1::-1]), sample.dots
    middle, reach = rng.uniform(0, size), _SIDE / zoom / 2
    if len(dots) and rng.random() < _NEAR_A_DOT:
        middle = dots[rng.integers(len(dots))] + rng.uniform(-reach, reach, 2)
    leeway = np.maximum(size / 2 - reach, 0)
    middle = np.clip(middle, size / 2 - leeway, size / 2 + leeway)

    # The photo's corners and the middle are moved along with the dots.
    part, points = zoomed_part(
        image, np.vstack([[0, 0], size, middle, dots]), middle, _SIDE + 2, zoom
    )
    affine = affine_between(points[2].round(), np.full(2, _SIDE / 2), random_linear(_TURNS, rng))
    pixels = warp(part, affine, (_SIDE, _SIDE), border="edge")
    pixels = degrade(recolour(pixels, _CAMERA * rng.uniform(0.2, 1.2), rng), _CAMERA / 2, rng)

    shape = (CELLS * SUBCELLS,) * 2
    cells = cell_centres(shape)
    in_part = (cells - affine[None, :, 2]) @ np.linalg.inv(affine[:, :2]).T
    shares = (in_part - points[:1]) / (points[1:2] - points[:1])
    own = np.where(
        ((shares > 0) & (shares < 1)).all(axis=1), folds.at(sample, shares * size[None]), UNLABELLED
    )
    gaps = scipy.spatial.KDTree(moved(points[3:], affine)).query(cells, _MOST_OVERLAPPING)[0]
    heat = np.exp(-0.5 * (gaps / _MAP_STRIDE / SIGMA) ** 2).sum(axis=1).astype(np.float32)
    return Window(pixels, heat.reshape(shape), own.astype(np.int8).reshape(shape), log_zoom)
