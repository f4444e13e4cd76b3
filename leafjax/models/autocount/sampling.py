"""Tiles from all over a folder, at several scales, for the fit to look at."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from leafjax.io.arrays import Image
from leafjax.iteration import in_threads
from leafjax.models.counter import Readers

_MOST_PHOTOS = 28
_SIDE, _SIDE_STEP, _LEAST_SIDE = 384, 64, 192
"""Of a tile. They come in few shapes, because each shape is compiled."""


class TileSample(NamedTuple):
    tiles: list[Image]
    scale: float
    examples: np.ndarray = np.zeros((0, 2))
    """The user's points. The nth lies in the nth tile."""


def sample_scales(
    images: Readers, scales: Sequence[float], tiles: int, examples: Sequence[tuple[float, float]]
) -> list[TileSample]:
    """About so many tiles at each scale. One that leaves too little of a photo is skipped."""
    chosen = np.unique(
        np.linspace(0, len(images) - 1, min(tiles, _MOST_PHOTOS)).round().astype(int)
    )

    def of_photo(index: int) -> list[list[Image]]:
        image, rng = images[index](), np.random.default_rng(index)
        number = math.ceil(tiles / len(chosen))
        return [_spread(image, scale, number, rng) for scale in scales]

    each, first, samples = list(in_threads(of_photo, chosen.tolist())), images[0](), []
    for position, scale in enumerate(scales):
        if spread := [tile for photo in each for tile in photo[position]]:
            around = [_around(first, scale, np.array(point)) for point in examples]
            points = np.reshape([point for _, point in around], (-1, 2))
            samples.append(TileSample([tile for tile, _ in around] + spread, scale, points))
    return samples


def _sides(image: Image, scale: float) -> np.ndarray:
    """A tile's (width, height)."""
    size = scale * np.array(image.shape[1::-1])
    return np.clip(size // _SIDE_STEP * _SIDE_STEP, _SIDE_STEP, _SIDE).astype(int)


def _spread(image: Image, scale: float, number: int, rng: np.random.Generator) -> list[Image]:
    size, sides = np.array(image.shape[1::-1]), _sides(image, scale)
    if scale < 1 and sides.prod() < _LEAST_SIDE**2:
        return []
    reach = sides / scale
    starts = (
        np.linspace(0, max(whole - part, 0), math.ceil(whole / part - 0.1))
        for whole, part in zip(size, reach, strict=True)
    )
    corners = rng.permutation(list(itertools.product(*starts)))[:number]
    return [_cut(image, corner, reach, sides) for corner in corners]


def _around(image: Image, scale: float, point: np.ndarray) -> tuple[Image, np.ndarray]:
    size, sides = np.array(image.shape[1::-1]), _sides(image, scale)
    reach = np.minimum(sides / scale, size)
    corner = np.clip(point - reach / 2, 0, size - reach)
    return _cut(image, corner, reach, sides), (point - corner) * sides / reach


def _cut(image: Image, corner: np.ndarray, reach: np.ndarray, sides: np.ndarray) -> Image:
    (left, top), (right, bottom) = np.round([corner, corner + reach]).astype(int)
    method = cv2.INTER_AREA if reach[0] > sides[0] else cv2.INTER_LINEAR
    return cv2.resize(image[top:bottom, left:right], sides.tolist(), interpolation=method)


def mosaic(tiles: Sequence[np.ndarray]) -> np.ndarray:
    """One below the other, with zeros between them."""
    width = max(tile.shape[1] for tile in tiles)
    return np.vstack([np.pad(tile, [(0, 2), (0, width - tile.shape[1])]) for tile in tiles])
