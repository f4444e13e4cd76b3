"""Real plants cut out by their masks: their leaves rearranged, and new backgrounds behind them."""

import math
from typing import NamedTuple

import cv2
import numpy as np
import scipy  # loads its parts when they are first used
from jaxtyping import Int

from leafjax.data.geometry import Circle, affine_between, moved, rotation, warp
from leafjax.data.textures import blend
from leafjax.io.arrays import UNLABELLED, Image, Labels, Points
from leafjax.models.rosette.losses import ANY_LEAF, UNKNOWN
from leafjax.synthetic.backdrops import cast_shadow

Leaves = Int[np.ndarray, "height width"]
"""As in `Extras`."""

MOST_PASTED = 4
_MOST_CONTACT = 0.2
"""Of its outline, for a leaf to count as whole."""
_LEAST_VISIBLE_SHARE = 0.3


class Plant(NamedTuple):
    image: Image
    leaves: Leaves
    points: Points | None
    circle: Circle


def leaves_of_dots(labels: Labels, points: Points | None) -> Leaves:
    """A mask's leaves, each numbered as the dot that lies nearest its middle."""
    known = np.where(labels == UNLABELLED, 0, labels)
    numbers = np.full(int(known.max()) + 1, ANY_LEAF, np.int16)
    if points is not None and (len(numbers) > 2 or len(points) == 1):
        areas = np.bincount(known.ravel())
        values = np.flatnonzero(areas[1:]) + 1
        middles = np.reshape(scipy.ndimage.center_of_mass(known > 0, known, values), (-1, 2))
        gaps = np.linalg.norm(middles[:, None, ::-1] + 0.5 - points[None], axis=-1)
        gaps /= np.sqrt(areas[values, None]) + 2
        own, dots = scipy.optimize.linear_sum_assignment(np.minimum(gaps, 1))
        numbers[values[own]] = np.where(gaps[own, dots] < 1, dots + 1, ANY_LEAF)
    numbers[0] = 0
    return np.where(labels == UNLABELLED, np.int16(UNKNOWN), numbers[known])


def whole_leaves(leaves: Leaves) -> list[int]:
    """Those that little else touches, so that none is covered or leaves a gap when it is moved."""
    padded = np.pad(leaves, 1, constant_values=UNKNOWN)
    sides = [padded[1:-1, 2:], padded[1:-1, :-2], padded[2:, 1:-1], padded[:-2, 1:-1]]
    edges = [(leaves != side) & (leaves > 0) for side in sides]
    own = np.concatenate([leaves[edge] for edge in edges])
    touches = np.concatenate([side[edge] != 0 for side, edge in zip(sides, edges, strict=True)])
    return np.flatnonzero(np.bincount(own, touches) < _MOST_CONTACT * np.bincount(own)).tolist()


def rearranged(plant: Plant, whole: list[int], rng: np.random.Generator) -> Plant:
    """With some whole leaves gone, and turned copies of others under the rest.

    Its background is spoilt, so it has to be transplanted.
    """
    assert plant.points is not None
    image, points, middle = plant.image.copy(), [*plant.points], plant.circle.centre
    share = rng.uniform(0, 0.5)
    gone = [number for number in whole if rng.random() < share][: max(len(points) - 2, 0)]
    kept = [number for number in range(1, len(points) + 1) if number not in gone]
    numbers = np.array([*[0] * (len(points) + 1), UNKNOWN, ANY_LEAF], np.int16)
    numbers[kept] = np.arange(1, len(kept) + 1)
    leaves, points = numbers[plant.leaves], [points[number - 1] for number in kept]
    for number in rng.choice(whole, rng.integers(min(MOST_PASTED, len(whole)) + 1)):
        linear = rotation(rng.uniform(0, 2 * math.pi)) * rng.uniform(0.55, 1.05)
        affine = affine_between(middle, middle, linear * [1, rng.choice([-1, 1])])
        shape = warp((plant.leaves == number).view(np.uint8), affine, leaves.shape)
        visible = shape & (leaves == 0)
        if (area := cv2.countNonZero(visible)) > _LEAST_VISIBLE_SHARE * cv2.countNonZero(shape):
            copy = warp(plant.image, affine, leaves.shape)
            cv2.copyTo(cv2.convertScaleAbs(copy, alpha=rng.uniform(0.75, 1.05)), visible, image)
            moments = cv2.moments(visible)
            centroid = np.array([moments["m10"], moments["m01"]]) / area + 0.5
            is_clear = area > 0.85 * cv2.countNonZero(shape)
            points.append(moved(plant.points, affine)[number - 1] if is_clear else centroid)
            leaves[visible > 0] = len(points)
    return plant._replace(image=image, leaves=leaves, points=np.reshape(points, (-1, 2)))


def transplanted(plant: Plant, backdrop: Image, rng: np.random.Generator) -> Plant:
    opacity = cv2.GaussianBlur((plant.leaves != 0).astype(np.float32), (3, 3), 0.6)
    behind = cv2.resize(backdrop, opacity.shape[::-1])
    behind = cast_shadow(rng, behind, opacity, plant.circle.radius)
    return plant._replace(image=blend(behind, plant.image, opacity))
