"""Counting with the field model."""

import dataclasses
import functools
import math

import cv2
import jax
import numpy as np
import scipy  # loads its parts when they are first used

from leafjax.counting.peaks import find_peaks
from leafjax.counting.prediction import Prediction
from leafjax.counting.tiles import LARGEST_SIDE, NO_OBJECTS, Objects, cut, join, tiles_of
from leafjax.data.canvas import rescale
from leafjax.data.sample import Image
from leafjax.errors import LeafjaxError
from leafjax.models.field import STRIDE, FieldConfig
from leafjax.models.folder import Model
from leafjax.models.network import Variables
from leafjax.threads import in_threads

_MOST_WORKING_PIXELS = 600_000_000
_HEIGHT_OF_ONE = 0.17
"""Of the smoothed density, at an object that is certain."""
_BLOCK = 4
_REACH = 5
"""In cells. Density farther from any peak is haze, and does not add up to objects."""
_MAYBE_ONE, _MAYBE_TWO = 0.6, 1.35
"""Masses at even odds. The network gives look-alikes too much, and pairs too little."""
_FEW_OBJECTS = 10
"""So many show their usual mass half as well as a great many."""


@functools.partial(jax.jit, static_argnums=0)
def _density(config: FieldConfig, variables: Variables, pixels: jax.Array) -> jax.Array:
    # Full float32 on accelerators too, so that a count does not depend on the hardware.
    with jax.default_matmul_precision("highest"):
        outputs = config.build().apply(variables, pixels[None], None)
    assert isinstance(outputs, dict)
    return outputs["density"][0]


def count_field(model: Model, image: Image, largest_tile: int = LARGEST_SIDE) -> Prediction:
    assert isinstance(model.config, FieldConfig)
    return as_prediction(model.config, objects_in_photo(model, image, largest_tile))


def objects_in_photo(model: Model, image: Image, largest_tile: int = LARGEST_SIDE) -> Objects:
    assert isinstance(model.config, FieldConfig)
    if image.shape[0] * image.shape[1] * model.config.scale**2 > _MOST_WORKING_PIXELS:
        raise LeafjaxError(
            f"At the model's scale, a photo has over {_MOST_WORKING_PIXELS:,} pixels."
        )
    small = rescale(image, model.config.scale)
    tiles = tiles_of(small.shape, largest_tile)
    found = in_threads(lambda tile: find_objects(model, cut(small, tile)), tiles, threads=2)
    objects = join(tiles, list(found), small.shape)
    scale = np.array([image.shape[1::-1]]) / [small.shape[1::-1]]
    return objects._replace(points=objects.points * scale)


def find_objects(model: Model, pixels: Image) -> Objects:
    """The peaks of the density map. Each weighs as much as the density that is nearest to it."""
    config = model.config
    assert isinstance(config, FieldConfig)
    # Only the layers are compiled in, so that another scale needs no new code.
    layers = config.model_copy(update={"scale": 1.0, "resolution": None, "gain": 1.0})
    density = np.asarray(_density(layers, model.variables, pixels))
    if not np.isfinite(density).all():
        raise LeafjaxError("The model gives a count that is not finite.")
    if not config.places_points:
        return _blocks(density)
    peaks, heights = find_peaks(cv2.GaussianBlur(density, (3, 3), 0.5) / _HEIGHT_OF_ONE)
    if not len(peaks):
        return NO_OBJECTS
    cells = np.argwhere(density > 1e-3)
    _, nearest = scipy.spatial.KDTree(peaks).query(
        cells[:, ::-1] + 0.5, distance_upper_bound=_REACH
    )
    masses = np.bincount(nearest, density[*cells.T], len(peaks) + 1)[:-1]
    return Objects(peaks * STRIDE, np.minimum(heights * np.minimum(masses, 1), 1) ** 0.5, masses)


def _blocks(density: np.ndarray) -> Objects:
    """In place of objects, squares of ground with the density on them."""
    masses = density.reshape(len(density) // _BLOCK, _BLOCK, -1, _BLOCK).sum(axis=(1, 3))
    cells = np.argwhere(masses > 0)
    return Objects((cells[:, ::-1] + 0.5) * _BLOCK * STRIDE, np.zeros(len(cells)), masses[*cells.T])


def nearly_whole(masses: np.ndarray) -> np.ndarray:
    """Drawn towards whole numbers, or many faint masses would pass for an object."""
    return masses - np.sin(2 * np.pi * masses) / (2 * np.pi)


def _levelled(masses: np.ndarray) -> np.ndarray:
    """Where all plants are large, each looks a little like a pair. The usual one is not."""
    singles = masses[(masses > 0.5) & (masses < 1.5)]
    excess = np.median(singles) - 1 if len(singles) else 0
    return masses / (1 + max(excess, 0) * len(singles) / (len(singles) + _FEW_OBJECTS))


def shares_of_the_count(config: FieldConfig, masses: np.ndarray) -> np.ndarray:
    """For all the objects of one photo or plot."""
    if not config.firm:
        return nearly_whole(config.gain * masses)
    masses = config.gain * _levelled(masses)
    evened = np.interp(masses, (0, _MAYBE_ONE, 1, _MAYBE_TWO, 2), (0, 0.5, 1, 1.5, 2))
    return nearly_whole(nearly_whole(np.where(masses < 2, evened, masses)))


def as_prediction(config: FieldConfig, objects: Objects) -> Prediction:
    if not config.places_points:
        total = float(objects.weights.sum())
        return Prediction(total, deviation=math.sqrt(max(total, 1)))
    weights = shares_of_the_count(config, objects.weights)
    estimate, fractions = float(weights.sum()), weights % 1
    # Each doubtful object is a coin's toss, and a little is wrong with all alike.
    variance = float(np.sum(fractions * (1 - fractions))) + (0.02 * estimate) ** 2 + 0.05
    made = Prediction(estimate, objects.points, objects.scores, deviation=math.sqrt(variance))
    return dataclasses.replace(made, objects=whole_objects(weights, made.count))


def whole_objects(shares: np.ndarray, count: int) -> np.ndarray:
    """Each peak's share, rounded. If that makes more than the count, the most doubtful give way."""
    objects = np.floor(shares + 0.5).astype(int)
    surplus = max(objects.sum() - count, 0)
    objects[np.argsort(shares - objects, kind="stable")[:surplus]] -= 1
    return objects
