"""Finding the objects of a large image tile by tile, each object in exactly one tile."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy  # loads its parts when they are first used

from leafjax.io.arrays import OUTSIDE, Image, Points
from leafjax.models.prediction import Prediction

HALO = 32
"""A tile sees so many pixels beyond those that it owns."""
LARGEST_SIDE = 768
_SIDE_STEP = 128
"""Tiles come in few shapes, because each shape is compiled."""
_LEEWAY = 3.0
"""Two tiles may place one object this far apart."""


class Objects(NamedTuple):
    points: Points
    scores: np.ndarray
    weights: np.ndarray
    """What each adds to the count: less than 1 if it is doubtful, 2 for an unparted pair."""
    log_sizes: np.ndarray
    """Of how many times larger each looks than those that the model knows."""

    def where(self, chosen: np.ndarray) -> "Objects":
        return Objects(*(values[chosen] for values in self))


NO_OBJECTS = Objects(np.zeros((0, 2)), np.zeros(0), np.zeros(0), np.zeros(0))


class Tiling(NamedTuple):
    """A counter's part in counting an orthomosaic."""

    scale: float
    """By which the raster is resized."""
    find: Callable[[Sequence[Image], Sequence[np.ndarray]], list[Objects]]
    """The objects of each tile, from its pixels and from which of them hold data."""
    total: Callable[[Objects], Prediction]
    """Of a plot that holds these objects."""
    halo: int = HALO
    """Larger objects need a wider one, and tiles grow with it."""


class Tile(NamedTuple):
    left: int
    top: int
    width: int
    height: int


def tiles_of(shape: tuple[int, ...], largest: int = LARGEST_SIDE, halo: int = HALO) -> list[Tile]:
    """Row by row, all of one shape. Those at the edge reach past the image."""

    def along(length: int) -> tuple[int, range]:
        def side_for(number: int) -> int:
            return _SIDE_STEP * math.ceil((length / number + 2 * halo) / _SIDE_STEP)

        fewest = math.ceil(length / (largest - 2 * halo))
        side = side_for(min(range(fewest, fewest + 3), key=lambda n: n * side_for(n)))
        return side, range(-halo, length - halo, side - 2 * halo)

    (height, tops), (width, lefts) = along(shape[0]), along(shape[1])
    return [Tile(left, top, width, height) for top, left in itertools.product(tops, lefts)]


def cut(image: Image, tile: Tile) -> Image:
    pixels = np.full((tile.height, tile.width, 3), OUTSIDE, np.uint8)
    top, left = max(tile.top, 0), max(tile.left, 0)
    part = image[top : tile.top + tile.height, left : tile.left + tile.width]
    pixels[top - tile.top :, left - tile.left :][: part.shape[0], : part.shape[1]] = part
    return pixels


def join(
    tiles: Sequence[Tile], found: Sequence[Objects], shape: tuple[int, ...], halo: int = HALO
) -> Objects:
    """From each tile's objects in its own pixels, to all in the image's, the surest first."""
    leeway = _LEEWAY * halo / HALO
    owned, size = [NO_OBJECTS], np.array([shape[1::-1]])
    for tile, objects in zip(tiles, found, strict=True):
        corner, sides = np.reshape(tile, (2, 1, 2))
        # An object that the frame cuts may be placed just outside it.
        points = np.clip(objects.points + corner, 0, size)
        depth = np.minimum(points - corner, corner + sides - points).min(axis=1)
        owned.append(objects._replace(points=points).where(depth >= halo - leeway))
    owner = np.repeat(np.arange(len(owned)), [len(each.points) for each in owned])
    objects = Objects(*map(np.concatenate, zip(*owned, strict=True)))

    first, second = (
        scipy.spatial.KDTree(objects.points).query_pairs(leeway + 1, output_type="ndarray").T
    )
    single = np.ones(len(owner), bool)
    single[second[owner[first] != owner[second]]] = False
    objects = objects.where(single)
    return objects.where(np.argsort(-objects.scores, kind="stable"))
