"""Eq. 1: the mask that holds the most of a class's probability in the fewest pixels."""

import functools
import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float
from skimage.morphology import disk

Activation = Float[np.ndarray, "height width"]
Mask = Bool[np.ndarray, "height width"]

_FEWEST_OBJECTS = 3
_LEVELS = 1024
_PARTS, _PART = 4, 64
"""A collage has so many squares along a side, of so many pixels."""
_FAR_WORSE = 0.03


class MaskSettings(NamedTuple):
    blur: float
    threshold: float
    dilation: int
    erosion: int


def make_mask(activation: Activation, settings: MaskSettings) -> Mask:
    if settings.blur:
        size = 2 * round(4 * settings.blur) + 1
        activation = cv2.GaussianBlur(
            activation, (size, size), settings.blur, borderType=cv2.BORDER_REPLICATE
        )
    mask = (activation > settings.threshold).view(np.uint8)
    return cv2.erode(cv2.dilate(mask, disk(settings.dilation)), disk(settings.erosion)) > 0


def mask_loss(activation: Activation, mask: Mask) -> float:
    """Infinite for a mask of under three objects."""
    held = float(activation.sum(where=mask, dtype=float))
    if held <= 0 or cv2.connectedComponents(mask.view(np.uint8))[0] <= _FEWEST_OBJECTS:
        return math.inf
    return -math.log(held / activation.sum(dtype=float)) - math.log(held / np.count_nonzero(mask))


def evolve_settings(activation: Activation, evaluations: int, seed: int) -> MaskSettings:
    """The portfolio discrete (1+1) search: redraw some settings, and keep what is no worse.

    Most trials are far worse. On a large image, a collage of a few parts of it shows that sooner.
    """
    rng, parts = np.random.default_rng(seed), _collage(activation)

    @functools.cache
    def loss(settings: MaskSettings, *, is_rough: bool = False) -> float:
        own = parts if is_rough and parts is not None else activation
        return mask_loss(own, make_mask(own, settings))

    best, least = MaskSettings(5.0, 0.5, 5, 5), math.inf
    for _ in range(evaluations):
        fresh = rng.uniform(0, 10), rng.random(), *rng.integers(11, size=2).tolist()
        redrawn = rng.permutation(len(best))[: rng.integers(1, len(best))]
        values: list[Any] = [fresh[n] if n in redrawn else own for n, own in enumerate(best)]
        trial = MaskSettings(*values)
        if (
            parts is not None
            and loss(trial, is_rough=True) > loss(best, is_rough=True) + _FAR_WORSE
        ):
            continue
        if loss(trial) <= least:
            best, least = trial, loss(trial)
    return best


def _collage(activation: Activation) -> Activation | None:
    """Squares from where the class is sparse to where it is dense. None for a small image."""
    rows, columns = (side // _PART for side in activation.shape)
    if rows * columns < 4 * _PARTS**2:
        return None
    grid = activation[: rows * _PART, : columns * _PART].reshape(rows, _PART, columns, _PART)
    squares = grid.swapaxes(1, 2).reshape(-1, _PART, _PART)
    ranks = np.linspace(0, len(squares) - 1, 2 * _PARTS**2 + 1)[1::2].astype(int)
    chosen = squares[np.argsort(squares.sum(axis=(1, 2)))[ranks]]
    return np.block([list(row) for row in chosen.reshape(_PARTS, _PARTS, _PART, _PART)])


def best_threshold(activation: Activation) -> float:
    """The optimum of Eq. 1, found in one pass over a map with values from 0 to 1.

    Of all masks with n pixels the n highest hold the most, so no blur, dilation or erosion can
    beat a plain threshold, and only n is left to choose.
    """
    pixels = cv2.calcHist([activation], [0], None, [_LEVELS], [0, 1 + 1e-6]).ravel()[::-1]
    held = np.cumsum(pixels * (np.arange(_LEVELS, 0, -1) - 0.5))
    return 1 - (int(np.argmax(held**2 / np.maximum(np.cumsum(pixels), 1))) + 1) / _LEVELS
