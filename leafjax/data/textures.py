"""Random numbers, colours and patterns that the drawings are made from."""

import colorsys
import functools
import math

import cv2
import numpy as np
from jaxtyping import Float

Plane = Float[np.ndarray, "height width"]
Colour = Float[np.ndarray, " 3"]
"""RGB, from 0 to 255."""

SUBPIXEL_BITS = 4
_NOISE_SIDE = 1024


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def sometimes(rng: np.random.Generator, share: float, low: float, high: float) -> float:
    """A strength between `low` and `high` in `share` of the draws, and otherwise 0."""
    return rng.uniform(low, high) if rng.random() < share else 0.0


def colour(hue: float, saturation: float, value: float) -> Colour:
    """From a hue in degrees."""
    return 255 * np.array(colorsys.hsv_to_rgb(hue / 360 % 1, saturation, value), np.float32)


@functools.cache
def _white_noise() -> Plane:
    return np.random.default_rng(0).standard_normal((_NOISE_SIDE, _NOISE_SIDE), np.float32)


def noise(rng: np.random.Generator, shape: tuple[int, ...], grain: float) -> Plane:
    """Smooth noise with a spread of about 1, in blobs `grain` pixels wide."""
    rows, columns = (min(math.ceil(side / max(grain, 1)) + 1, _NOISE_SIDE) for side in shape[:2])
    # Cutting from one sheet is ten times as fast as drawing new numbers.
    top, left = (int(rng.integers(_NOISE_SIDE - side + 1)) for side in (rows, columns))
    patch = _white_noise()[top : top + rows, left : left + columns]
    return cv2.resize(patch, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def ramp(values: np.ndarray) -> np.ndarray:
    return np.clip(values, 0, 1)


def fixed_point(points: np.ndarray) -> np.ndarray:
    """Points as OpenCV draws them, with the origin in the middle of the first pixel."""
    return np.round((points - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32)


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    """Nearly a Gaussian blur, in a time that does not grow with `sigma`."""
    if sigma < 1.5:
        return cv2.GaussianBlur(image, (0, 0), max(sigma, 0.1))
    window = (2 * round(1.2 * sigma) + 1,) * 2
    return cv2.blur(cv2.blur(image, window), window)


def shaded(image: np.ndarray, light: Plane) -> np.ndarray:
    """An 8-bit picture times a light level for each pixel."""
    return cv2.multiply(image, cv2.merge([light] * 3), dtype=cv2.CV_8U)


def blend(below: np.ndarray, above: np.ndarray, opacity: Plane) -> np.ndarray:
    """`above` is an 8-bit picture like `below`, or a colour."""
    if above.ndim == 1:
        above = filled(below.shape, above)
    return cv2.blendLinear(above, below, opacity, 1 - opacity)


def filled(shape: tuple[int, ...], paint: Colour) -> np.ndarray:
    return cv2.merge([np.full(shape[:2], level, np.uint8) for level in np.clip(paint, 0, 255)])
