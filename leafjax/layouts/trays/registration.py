"""Which photos show the same tray, and how it moved: by the crumbs of soil that both show."""

import collections
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import UInt8

from leafjax.data.geometry import Affine, Circle
from leafjax.io.arrays import Image, Points
from leafjax.layouts.trays.regions import Region

_LANDMARKS = 1000
_LEAST_MATCHES = 15
_CANDIDATES = 4
"""The photos that each one is compared with."""
_TOLERANCE = 0.008
"""As a share of the tray's size."""


class Landmarks(NamedTuple):
    points: Points
    descriptors: UInt8[np.ndarray, "points 32"]


class Link(NamedTuple):
    a: int
    b: int
    affine: Affine
    """From the pixels of photo `a` to those of photo `b`."""

    @property
    def is_turned(self) -> bool:
        return bool(abs(self.affine[1, 0]) > self.affine[0, 0])


def find_landmarks(
    image: Image, scale: float, pots: Sequence[Region], plants: Sequence[Circle]
) -> Landmarks:
    """Only inside the pots, as trays of one make and their bench look the same in every photo.

    `image` is the photo times `scale`.
    """
    mask = np.zeros(image.shape[:2], np.uint8)
    for x, y, width, height in np.reshape(pots, (-1, 6))[:, 2:] * scale:
        axes = round(0.38 * width), round(0.38 * height)
        cv2.ellipse(mask, (int(x + width / 2), int(y + height / 2)), axes, 0, 0, 360, 255, -1)
    for x, y, radius in np.reshape(plants, (-1, 3)) * scale:
        cv2.circle(mask, (int(x), int(y)), round(0.9 * radius), 0, -1)
    orb = cv2.ORB.create(_LANDMARKS, nlevels=3, edgeThreshold=16, fastThreshold=7)
    found, descriptors = orb.detectAndCompute(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), mask)
    return Landmarks(
        (np.reshape([each.pt for each in found], (-1, 2)) / scale).round(),
        descriptors if found else np.zeros((0, 32), np.uint8),
    )


def link_photos(photos: Sequence[Landmarks]) -> Iterator[Link]:
    for a, b in _likely_pairs(photos):
        if (affine := register(photos[a], photos[b])) is not None:
            yield Link(a, b, affine)


def _likely_pairs(photos: Sequence[Landmarks]) -> list[tuple[int, int]]:
    """A few for each photo, by locality-sensitive hashing, and each photo with the next."""
    owners = np.repeat(np.arange(len(photos)), [len(each.points) for each in photos])
    descriptors = np.concatenate([np.zeros((0, 32), np.uint8), *(p.descriptors for p in photos)])
    votes = []
    for start in range(10):
        keys = descriptors[:, start:30:10] @ np.array([1, 2**8, 2**16])
        order = np.argsort(keys, kind="stable")
        a, b = owners[order[:-1]], owners[order[1:]]
        votes.append((a * len(photos) + b)[(np.diff(keys[order]) == 0) & (a != b)])
    codes, counts = np.unique(np.concatenate(votes), return_counts=True)
    pairs = [(n, n + 1) for n in range(len(photos) - 1)]
    taken: collections.Counter[int] = collections.Counter()
    for code in codes[np.argsort(-counts, kind="stable")[: 8 * _CANDIDATES * len(photos)]].tolist():
        pair = divmod(code, len(photos))
        if min(taken[n] for n in pair) < _CANDIDATES:
            taken.update(pair)
            pairs.append(pair)
    return sorted(set(pairs))


def register(a: Landmarks, b: Landmarks) -> Affine | None:
    if min(len(a.points), len(b.points)) < _LEAST_MATCHES:
        return None
    # What repeats from pot to pot has a second match as good as the first, and is dropped.
    nearest = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(a.descriptors, b.descriptors, k=2)
    pairs = {m.trainIdx: m.queryIdx for m, second in nearest if m.distance < 0.8 * second.distance}
    if len(pairs) < _LEAST_MATCHES:
        return None
    source, target = a.points[list(pairs.values())], b.points[list(pairs)]
    size = np.ptp(b.points, axis=0).max()
    affine, inliers = cv2.estimateAffinePartial2D(
        source, target, ransacReprojThreshold=_TOLERANCE * size
    )
    if affine is None:
        return None
    matched = target[inliers.ravel() > 0]
    spots = np.unique(matched // (2 * _TOLERANCE * size), axis=0)
    # One pot may have been moved, so the matches must reach over much of the tray.
    is_wide = len(spots) >= _LEAST_MATCHES and np.ptp(matched, axis=0).max() > 0.4 * size
    return affine if is_wide and 0.5 < np.linalg.norm(affine[:, 0]) < 2 else None
