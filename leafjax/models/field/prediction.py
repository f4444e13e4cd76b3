"""Counting with the field counter: the objects of each tile, and their shares of the count."""

import dataclasses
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
from leafjax.models.peaks import find_peaks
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


def objects_of_density(density: np.ndarray, thresholds: Thresholds) -> Objects:
    """Its peaks. Each weighs as much as the density that is nearest to it."""
    peaks, heights = find_peaks(cv2.GaussianBlur(density, (3, 3), 0.5) / thresholds.height_of_one)
    if not len(peaks):
        return NO_OBJECTS
    cells = np.argwhere(density > 1e-3)
    _, nearest = scipy.spatial.KDTree(peaks).query(
        cells[:, ::-1] + 0.5, distance_upper_bound=thresholds.reach
    )
    masses = np.bincount(nearest, density[*cells.T], len(peaks) + 1)[:-1]
    return Objects(peaks * STRIDE, np.minimum(heights * np.minimum(masses, 1), 1) ** 0.5, masses)


def blocks_of_density(density: np.ndarray) -> Objects:
    """In place of objects, squares of ground with the density on them."""
    masses = density.reshape(len(density) // _BLOCK, _BLOCK, -1, _BLOCK).sum(axis=(1, 3))
    cells = np.argwhere(masses > 0)
    return Objects((cells[:, ::-1] + 0.5) * _BLOCK * STRIDE, np.zeros(len(cells)), masses[*cells.T])


def shares_of_the_count(masses: np.ndarray, thresholds: Thresholds) -> np.ndarray:
    """For all the objects of one photo or plot."""
    # Where all plants are large, each looks a little like a pair. The usual one is not.
    singles = masses[(masses > 0.5) & (masses < 1.5)]
    excess = thresholds.levelling * max(np.median(singles) - 1, 0) if len(singles) else 0
    levelled = masses / (1 + excess * len(singles) / (len(singles) + thresholds.few_objects))
    masses, (half, one_and_a_half) = thresholds.gain * levelled, thresholds.half_masses
    evened = np.interp(masses, (0, half, 1, one_and_a_half, 2), (0, 0.5, 1, 1.5, 2))
    shares = np.where(masses < 2, evened, masses)
    for _ in range(thresholds.sharpenings):
        shares = shares - np.sin(2 * np.pi * shares) / (2 * np.pi)
    return shares


def count_objects(objects: Objects, thresholds: Thresholds) -> Prediction:
    shares = shares_of_the_count(objects.weights, thresholds)
    estimate, fractions = float(shares.sum()), shares % 1
    # Each doubtful object is a coin's toss, and a little is wrong with all alike.
    variance = np.sum(fractions * (1 - fractions)) + (thresholds.shared_error * estimate) ** 2
    deviation = math.sqrt(variance + 0.05)
    made = Prediction(estimate, objects.points, objects.scores, deviation=deviation)
    return dataclasses.replace(made, objects=whole_objects(shares, made.count))


def count_blocks(blocks: Objects) -> Prediction:
    total = float(blocks.weights.sum())
    return Prediction(total, deviation=math.sqrt(max(total, 1)))


def whole_objects(shares: np.ndarray, count: int) -> np.ndarray:
    """Each peak's share, rounded. If that makes more than the count, the most doubtful give way."""
    objects = np.floor(shares + 0.5).astype(int)
    surplus = max(objects.sum() - count, 0)
    objects[np.argsort(shares - objects, kind="stable")[:surplus]] -= 1
    return objects
