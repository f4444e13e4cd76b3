"""A class of the network as a rule on colour, which no longer depends on the seed or the scale."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from leafjax.io.arrays import Image
from leafjax.models.autocount.mask_search import Activation, Mask

Probe = tuple[float, ...]
"""A weight for each colour feature, and last an offset."""

_ROUNDS = 6
_EVERY = 11
_FEWEST_PIXELS = 30
_ORGANS_SHARE_OF_SCATTER = 0.1
_ROWS_AT_A_TIME = 64


def _features(image: Image) -> Iterator[np.ndarray]:
    """Each channel, its share of the brightness, and the channels' products."""
    channels = [channel * np.float32(1 / 255) for channel in cv2.split(image)]
    brightness = sum(channels) + 0.25
    for index, channel in enumerate(channels):
        yield from (channel, channel / brightness)
        yield from (channel * other for other in channels[index:])


def _softened(image: Image) -> Image:
    return cv2.GaussianBlur(image, (0, 0), 0.8)


def respond(probe: Sequence[float], image: Image) -> Activation:
    """About 1 on the organs and 0 elsewhere."""
    soft, response = _softened(image), np.full(image.shape[:2], probe[-1], np.float32)
    for top in range(0, len(image), _ROWS_AT_A_TIME):  # a strip's features stay in the CPU's cache
        rows = slice(top, top + _ROWS_AT_A_TIME)
        for weight, feature in zip(probe[:-1], _features(soft[rows]), strict=True):
            response[rows] += weight * feature
    return response


def organ_mask(response: Activation, level: float = 0.5) -> Mask:
    return cv2.GaussianBlur(response, (0, 0), 1) > level


def fit_probe(image: Image, mask: Mask, level: float = 0.5) -> Probe | None:
    """Fisher's discriminant of the mask from the rest, refitted to its own mask until it settles.

    A higher `level` keeps the class from creeping into what is half like it.
    None if the class withers away or swallows the image.
    """
    sample = _softened(image).reshape(1, -1, 3)[:, ::_EVERY]
    features = np.concatenate(list(_features(np.ascontiguousarray(sample)))).astype(float)
    for _ in range(_ROUNDS):
        # Pixels at an organ's edge are mixed, so they belong to neither side.
        apart = cv2.dilate(mask.view(np.uint8), np.ones((5, 5))) == 0
        organs, rest = (features[:, side.ravel()[::_EVERY]] for side in (mask, apart))
        if min(organs.shape[1], rest.shape[1]) < _FEWEST_PIXELS:
            return None
        share = _ORGANS_SHARE_OF_SCATTER
        scatter = share * np.cov(organs) + (1 - share) * np.cov(rest) + 1e-7 * np.eye(len(features))
        gap = organs.mean(axis=1) - rest.mean(axis=1)
        weights = np.linalg.solve(scatter, gap)
        weights /= max(weights @ gap, 1e-9)
        probe = (*weights.tolist(), -float(weights @ rest.mean(axis=1)))
        mask = organ_mask(respond(probe, image), level)
    return probe
