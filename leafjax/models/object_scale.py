"""The scale at which a field's objects are counted, from their dots."""

import dataclasses
import math
from collections.abc import Sequence

import cv2
import numpy as np

from leafjax.data.dataset import CheckedSample, Dataset, Sample, median_resolution
from leafjax.data.fingerprints import fingerprint
from leafjax.data.matching import neighbour_gaps
from leafjax.io.arrays import Image, Points
from leafjax.io.geo.ground import read_ground, with_square_pixels
from leafjax.io.images import encode_png, read_image

_WORKING_SPACING = 34.0
"""Pixels between neighbours: enough to tell them apart, and no more time than that needs."""
_LEAST_RADIUS = 18.0
"""Objects that stand far apart must keep the texture that tells them from look-alikes."""
_SCALES = (0.02, 2.0)
_RINGS = np.geomspace(0.01, 1, 25)
"""In units of the spacing."""
_MOST_PHOTOS, _MOST_DOTS = 24, 200


def squared(sample: CheckedSample) -> CheckedSample:
    """With its pixels made square on the ground, and its points moved along."""
    if (ground := read_ground(sample.file)) is None or ground.stretch == (1, 1):
        return sample
    image, factors = with_square_pixels(read_image(sample.file), ground)
    points = None if sample.points is None else sample.points * factors
    file, marks = encode_png(image), fingerprint(sample.name, image)
    return dataclasses.replace(sample, file=file, points=points, fingerprint=marks)


def to_one_resolution(dataset: Dataset) -> tuple[float | None, list[float]]:
    """Their median ground resolution, and the factor that brings each photo to it."""
    usual = median_resolution(dataset)
    return usual, [s.resolution / usual if s.resolution and usual else 1 for s in dataset]


def object_scale(samples: Sequence[Sample], factors: Sequence[float]) -> float:
    """For photos that `factors` have first brought to one ground resolution."""
    step = math.ceil(len(samples) / _MOST_PHOTOS)
    spacings, profiles = [], []
    for sample, factor in list(zip(samples, factors, strict=True))[::step]:
        image = read_image(sample.file)
        spacings.append(factor * _spacing(image, sample))
    spacing = float(np.median(spacings))
    for sample, factor in list(zip(samples, factors, strict=True))[::step]:
        if sample.points is not None and len(sample.points):
            rings = _RINGS * spacing / factor
            profiles.append(_contrast(read_image(sample.file), sample.points, rings))
    scale = _WORKING_SPACING / spacing
    if profiles:
        contrast = np.mean(profiles, axis=0)
        radius = spacing * _RINGS[np.flatnonzero(contrast >= contrast.max() / 2)[-1]]
        scale = max(scale, min(_LEAST_RADIUS / radius, 1.0))
    if abs(scale - 1) < 0.1:  # not worth the blur of resizing
        return 1.0
    return float(f"{np.clip(scale, *_SCALES):.2g}")


def usual_gap(points: Points) -> float:
    return max(1.0, float(np.median(neighbour_gaps(points))))


def _spacing(image: Image, sample: Sample) -> float:
    """The usual distance to the nearest neighbour; from a count, that of a loose scatter."""
    if sample.points is not None and len(sample.points) > 1:
        return usual_gap(sample.points)
    return 0.5 * math.sqrt(image.shape[0] * image.shape[1] / max(sample.count or 0, 1))


def _contrast(image: Image, points: Points, rings: np.ndarray) -> np.ndarray:
    """How far the mean colour at each distance from the dots is from that at the last."""
    points = points[:: math.ceil(len(points) / _MOST_DOTS)]
    turns = np.exp(2j * np.pi * np.arange(12) / 12)
    spots = (points @ [1, 1j])[None, :, None] + rings[:, None, None] * turns[None, None]
    x, y = (
        np.clip(along, 0, side - 1).astype(int).reshape(len(rings), -1)
        for along, side in zip((spots.real, spots.imag), image.shape[1::-1], strict=True)
    )
    colours = cv2.cvtColor(image[y, x], cv2.COLOR_RGB2Lab).mean(axis=1)
    return np.linalg.norm(colours - colours[-1:], axis=1)
