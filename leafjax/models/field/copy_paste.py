"""Copy-paste augmentation, because real pairs are the hardest cases and too rare to learn from."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from leafjax.data.geometry import affine_between, warp
from leafjax.data.matching import neighbour_gaps
from leafjax.data.textures import blend
from leafjax.io.arrays import Image, Points

_CLOSEST_SHARE = 0.1
_REACH, _LARGEST_REACH, _SOFT_EDGE = 0.7, 40, 4
"""Of a cut-out: in usual spacings, and in pixels."""
_MOST_CUTOUTS, _MOST_GROUND_PIXELS = 32, 20_000
_OPAQUE = (0.25, 0.55)
"""The likenesses between which a pixel turns from ground into object."""
_MOST_COVER = 0.08
"""If more of a photo has the objects' colour, that colour does not part them out."""


class Cutout(NamedTuple):
    pixels: Image
    opacity: np.ndarray
    dot: np.ndarray
    """From its middle."""


def closest_gaps(photos: Sequence[Points]) -> np.ndarray:
    """The distances between the closest neighbours. Copies stand no closer than real objects do."""
    gaps = np.concatenate([np.zeros(0), *(neighbour_gaps(p) for p in photos if len(p) > 1)])
    return np.sort(gaps)[: int(_CLOSEST_SHARE * len(gaps))]


def cut_out(image: Image, points: Points) -> list[Cutout]:
    """Objects that stand alone, parted from the ground by colour. Empty where colour cannot."""
    if len(points) < 2:
        return []
    pixels = image.reshape(-1, 3)
    ground = _lab(pixels[None, :: 1 + len(pixels) // _MOST_GROUND_PIXELS])[0]
    columns, rows = np.clip(points.astype(int), 0, np.array([image.shape[1::-1]]) - 1).T
    contrast = _lab(image[None, rows, columns])[0].mean(axis=0) - ground.mean(axis=0)
    axis = np.linalg.solve(np.cov(ground.T) + np.eye(3), contrast)  # Fisher's discriminant
    axis /= axis @ contrast + 1e-9
    offset = ground.mean(axis=0) @ axis

    def opacity(colours: np.ndarray) -> np.ndarray:
        return np.interp(colours @ axis - offset, _OPAQUE, (0, 1))

    if not 0 < opacity(ground).mean() < _MOST_COVER:
        return []
    spacings = neighbour_gaps(points)
    reach = int(np.clip(_REACH * np.median(spacings), _SOFT_EDGE, _LARGEST_REACH))
    radii = np.linalg.norm(np.indices((2 * reach,) * 2) + 0.5 - reach, axis=0)
    disc = np.clip((reach - radii) / _SOFT_EDGE, 0, 1)

    def around(dot: np.ndarray) -> Cutout:
        part = cv2.getRectSubPix(image, disc.shape, (np.round(dot) - 0.5).tolist())
        return Cutout(part, (opacity(_lab(part)) * disc).astype(np.float32), dot - np.round(dot))

    return list(map(around, points[spacings >= np.median(spacings)][:_MOST_CUTOUTS]))


def _lab(image: Image) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_RGB2Lab).astype(np.float32)


def beside(hosts: Points, others: Points, gaps: np.ndarray, rng: np.random.Generator) -> Points:
    """A place at one of `gaps` from each host, unless one of the `others` is nearer to it."""
    distances = rng.choice(gaps, len(hosts))
    steps = distances * np.exp(2j * np.pi * rng.random(len(hosts)))
    spots = hosts + np.column_stack([steps.real, steps.imag])
    # On whole pixels, or its blur would give a copy away.
    return np.round(spots[KDTree(others).query(spots)[0] > 0.99 * distances])


def paste(window: Image, spot: np.ndarray, cutout: Cutout, linear: np.ndarray) -> Image:
    """With the cut-out's middle on `spot`, turned by `linear`."""
    affine = affine_between(np.full(2, len(cutout.pixels) / 2), spot, linear)
    pixels, opacity = (warp(part, affine, window.shape) for part in cutout[:2])
    return blend(window, pixels, opacity)
