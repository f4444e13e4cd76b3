"""The size, shape and colour of an outlined plant, and the size of each leaf.

Lengths run between the centres of pixels, as in PlantCV (Gehan et al. 2017).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from leafjax.io.arrays import Image, Labels
from leafjax.io.geo.ground import Ground
from leafjax.models.prediction import Outlines

Contours = Sequence[np.ndarray]
"""The outer edge of each piece, as OpenCV gives it: the columns and rows of its pixels."""

_HUES = np.exp(2j * np.pi * np.arange(1, 180) / 180)
"""OpenCV's steps of 2 degrees, without 0, which it also gives to grey."""
_LEAST_PIECE = 0.1
"""Of a leaf's largest piece. A smaller one may be a stray speck, and adds nothing to its length."""


class Traits(NamedTuple):
    """The columns of traits.csv."""

    area: int | float
    """Whole in pixels, also when it comes back from the journal."""
    diameter: float
    perimeter: float
    convex_hull_area: float
    compactness: float | None
    hue: float | None
    """In degrees. None in a grey photo."""
    centre_x: float | None
    """With `centre_y`, always in pixels."""
    centre_y: float | None
    unit: str
    """px or mm, and its square for areas."""


class LeafSizes(NamedTuple):
    """For each point, in the unit of the plant's traits."""

    areas: np.ndarray
    lengths: np.ndarray


class Leaf(NamedTuple):
    pixels: int
    contours: Contours
    """In the photo."""


def plant_traits(image: Image, outlines: Outlines, ground: Ground | None) -> Traits:
    labels, left, top = outlines
    unit, plant = "px" if ground is None else "mm", (labels > 0).view(np.uint8)
    if not (pixels := int(np.count_nonzero(plant))):
        return Traits(0, 0.0, 0.0, 0.0, None, None, None, None, unit)
    contours, sides = _contours(plant), _pixel_sides(ground)
    hull, moments = _hull(contours), cv2.moments(plant, binaryImage=True)
    hull_pixels = cv2.contourArea(hull)
    perimeter = sum(cv2.arcLength((c[:, 0] * sides).astype(np.float32), True) for c in contours)
    return Traits(
        _area(pixels, ground),
        _rounded(_longest(hull, sides)),
        _rounded(perimeter),
        _area(hull_pixels, ground),
        round(pixels / hull_pixels, 4) if hull_pixels else 1.0,
        _mean_hue(image[top : top + plant.shape[0], left : left + plant.shape[1]], plant),
        round(left + moments["m10"] / pixels + 0.5, 2),
        round(top + moments["m01"] / pixels + 0.5, 2),
        unit,
    )


def leaves_of(outlines: Outlines, number: int) -> list[Leaf]:
    """Those with the labels 1 to `number`."""
    labels, left, top = outlines
    leaves = []
    for label, (first, stop) in enumerate(_row_spans(labels, number), 1):
        own = (labels[first:stop] == label).view(np.uint8)
        pixels = int(np.count_nonzero(own))
        leaves.append(Leaf(pixels, _contours(own, (left, top + first)) if pixels else ()))
    return leaves


def leaf_sizes(leaves: Sequence[Leaf], ground: Ground | None) -> LeafSizes:
    sides = _pixel_sides(ground)
    lengths = (_longest(_hull(_without_specks(own)), sides) if own else 0 for _, own in leaves)
    return LeafSizes(
        np.array([_area(leaf.pixels, ground) for leaf in leaves]),
        np.array(list(map(_rounded, lengths))),
    )


def _row_spans(labels: Labels, number: int) -> list[tuple[int, int]]:
    """The rows that each label lies in, from one pass over the box."""
    if not labels.size:
        return [(0, 0)] * number
    height, width = labels.shape
    flat, is_in_row = labels.ravel(), np.zeros((number + 1, height), bool)
    changes = np.flatnonzero(flat[1:] != flat[:-1]) + 1
    is_in_row[flat[changes], changes // width] = is_in_row[labels[:, 0], np.arange(height)] = True
    firsts, stops = is_in_row[1:].argmax(axis=1), height - is_in_row[1:, ::-1].argmax(axis=1)
    return list(zip(firsts.tolist(), stops.tolist(), strict=True))


def _contours(mask: np.ndarray, corner: tuple[int, int] = (0, 0)) -> Contours:
    return cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=corner)[0]


def _without_specks(contours: Contours) -> Contours:
    areas = list(map(cv2.contourArea, contours))
    least = _LEAST_PIECE * max(areas)
    return [piece for piece, area in zip(contours, areas, strict=True) if area >= least]


def _hull(contours: Contours) -> np.ndarray:
    return cv2.convexHull(np.concatenate(contours))


def _pixel_sides(ground: Ground | None) -> np.ndarray:
    resolution, stretch = ground or Ground(1)
    return resolution * np.array([stretch], float)


def _longest(hull: np.ndarray, sides: np.ndarray) -> float:
    """The maximum Feret diameter."""
    corners = (hull[:, 0] * sides).view(complex)
    return float(np.abs(corners - corners.T).max())


def _area(pixels: float, ground: Ground | None) -> float:
    return pixels if ground is None else _rounded(pixels * ground.resolution**2, digits=8)


def _rounded(value: float, digits: int = 5) -> float:
    return float(f"{value:.{digits}g}")


def _mean_hue(image: Image, plant: np.ndarray) -> float | None:
    """On the circle, so that purple and red leaves do not average to cyan."""
    hsv = cv2.cvtColor(image, cv2.COLOR_RGB2HSV)
    pixels = cv2.calcHist([hsv], [0], plant, [180], [0, 180]).ravel()[1:]
    if not pixels.any():
        return None
    mean = (pixels * _HUES).sum()
    return round(math.degrees(math.atan2(mean.imag, mean.real)) % 360, 1)
