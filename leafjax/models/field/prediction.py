"""Counting with the field counter: the objects of each tile, joined."""

import itertools
import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np
import scipy  # loads its parts when they are first used

from leafjax.data.geometry import rescale
from leafjax.errors import LeafjaxError
from leafjax.io.arrays import Image
from leafjax.iteration import in_chunks
from leafjax.models.field.module import STRIDE
from leafjax.models.field.thresholds import Thresholds
from leafjax.models.inference import batch_size
from leafjax.models.peaks import at, find_peaks
from leafjax.models.prediction import Prediction
from leafjax.models.tiles import LARGEST_SIDE, NO_OBJECTS, Objects, cut, join, tiles_of

_MOST_WORKING_PIXELS = 600_000_000
_BLOCK = 4

Find = Callable[[Sequence[Image]], list[Objects]]


def objects_in_photos(
    find: Find, images: Sequence[Image], scale: float, largest_tile: int = LARGEST_SIDE
) -> list[Objects]:
    if any(image[..., 0].size * scale**2 > _MOST_WORKING_PIXELS for image in images):
        raise LeafjaxError(
            f"At the model's scale, a photo has over {_MOST_WORKING_PIXELS:,} pixels."
        )
    scaled = [rescale(image, scale) for image in images]
    tiles = [tiles_of(image.shape, largest_tile) for image in scaled]
    pieces = (cut(image, tile) for image, own in zip(scaled, tiles, strict=True) for tile in own)
    found, joined = in_chunks(find, pieces, batch_size(largest_tile**2), threads=2), []
    for image, small, own in zip(images, scaled, tiles, strict=True):
        objects = join(own, list(itertools.islice(found, len(own))), small.shape)
        factors = np.array([image.shape[1::-1]]) / [small.shape[1::-1]]
        joined.append(objects._replace(points=objects.points * factors))
    return joined


def objects_of_density(
    density: np.ndarray, log_sizes: np.ndarray, stride: float, thresholds: Thresholds
) -> Objects:
    """Its peaks. Each weighs as much as the density that is nearest to it."""
    window = (2 * math.ceil(2 * thresholds.smoothing) + 1,) * 2
    smooth = cv2.GaussianBlur(density, window, thresholds.smoothing)
    peaks, heights = find_peaks(smooth / thresholds.height_of_one)
    if not len(peaks):
        return NO_OBJECTS
    cells = np.argwhere(density > 1e-3)
    _, nearest = scipy.spatial.KDTree(peaks).query(
        cells[:, ::-1] + 0.5, distance_upper_bound=thresholds.reach
    )
    masses = np.bincount(nearest, density[*cells.T], len(peaks) + 1)[:-1]
    scores = np.minimum(heights * np.minimum(masses, 1), 1) ** 0.5
    return Objects(peaks * stride, scores, masses, at(log_sizes, peaks))


def blocks_of_density(density: np.ndarray) -> Objects:
    """In place of objects, squares of ground with the density on them."""
    masses = density.reshape(len(density) // _BLOCK, _BLOCK, -1, _BLOCK).sum(axis=(1, 3))
    cells = np.argwhere(masses > 0)
    zeros = np.zeros(len(cells))
    return Objects((cells[:, ::-1] + 0.5) * _BLOCK * STRIDE, zeros, masses[*cells.T], zeros)


def count_blocks(blocks: Objects) -> Prediction:
    total = float(blocks.weights.sum())
    return Prediction(total, deviation=math.sqrt(max(total, 1)))
