"""Deep and floating-point values to 8 bits, on one scale for a whole image, stack or raster."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from leafjax.errors import LeafjaxError
from leafjax.io.arrays import Image

_DEPTHS = (8, 10, 12, 14, 16, 24, 32)
_STRAY_PERCENT = 0.5
_MOST_SAMPLED = 1_000_000
_PATCH = np.ones((3, 3), np.uint8)
_FLOAT_RANGES = {1: (0, 2), 255: (16, 320)}
"""For each white level, where the brightest values may lie. Reflectance can pass 1."""


class Values(NamedTuple):
    """A picture as its file holds it."""

    colours: np.ndarray
    """(height, width, bands) of grey, RGB or CMYK."""
    alpha: np.ndarray | None = None
    bits: int | None = None
    """The significant ones, where the file states them."""
    inverted: bool = False
    """Whether the values are amounts of ink."""
    orientation: int = 1
    """As in EXIF."""

    def upright(self, pixels: np.ndarray) -> np.ndarray:
        turn = self.orientation
        pixels = pixels.swapaxes(0, 1) if turn in (5, 6, 7, 8) else pixels
        return pixels[:: -1 if turn in (3, 4, 7, 8) else 1, :: -1 if turn in (2, 3, 6, 7) else 1]


def as_8_bit_rgb(values: Values, least_white: int | None = None) -> Image:
    """What is transparent is black, for what the user cannot see is not to be counted."""
    colours, alpha = values.colours, values.alpha
    if colours.dtype.kind == "f" and np.isnan(colours).all():
        raise LeafjaxError("all values are NaN")
    if colours.dtype.kind in "if" and np.nanmax(colours) < 0:
        raise LeafjaxError("all values are negative")
    if alpha is not None and alpha.min() == alpha.max():
        alpha = None
    if alpha is not None and colours.dtype != np.uint8:
        colours = np.where(alpha[..., None] > 0, colours, 0)
    if least_white is not None and (colours.dtype.kind == "f" or colours.max() <= least_white):
        white = least_white
    else:
        white = max(white_level([colours], values.bits), least_white or 0)
    pixels = to_8_bits(colours, white)
    if values.inverted:
        pixels = 255 - pixels
    if pixels.shape[2] == 4:
        pixels = _dimmed(pixels[..., :3], pixels[..., 3])
    if alpha is not None:
        opacity = alpha if alpha.dtype == np.uint8 else to_8_bits(alpha / np.nanmax(alpha), 1)
        pixels = _dimmed(pixels, opacity)
    pixels = values.upright(pixels)
    return np.ascontiguousarray(np.broadcast_to(pixels, (*pixels.shape[:2], 3)))


def white_level(parts: Sequence[np.ndarray], bits: int | None = None) -> int:
    """The value that stands for white, from (height, width, bands) parts of one picture.

    Cameras fill only some of the 16 bits, and few files state how many. Where `bits` does not,
    it is the least depth that holds all but stray values.
    """
    dtype = parts[0].dtype
    if dtype.kind not in "buif":
        raise LeafjaxError(f"values of type {dtype} are no brightness")
    if dtype.kind == "b":
        return 1
    if dtype.itemsize == 1 and dtype.kind == "u":
        return 2 ** (bits or 8) - 1
    step = 1 + sum(part.size for part in parts) // _MOST_SAMPLED
    values = np.concatenate([p.reshape(-1, p.shape[2])[::step].ravel() for p in parts])
    values = values[np.isfinite(values) & (values != 0)]
    # The lowest of negative values is often a mark for no data, as -9999 is.
    values = values[values != values.min(initial=0)]
    if dtype.kind == "f":
        white = _white_of_floats(values)
    else:
        white = _white_of_integers(parts, values, bits)
    if (low := _percentile(values, 10 * _STRAY_PERCENT)) < -white / 10:
        raise LeafjaxError(f"many values are negative, such as {low:g}. Export it as 8-bit RGB")
    return white


def to_8_bits(values: np.ndarray, white: int) -> np.ndarray:
    """What lies outside 0 to `white` is clipped, and NaN is black."""
    if values.dtype == np.uint8 and white == 255:
        return values
    if values.dtype.kind in "ui" and white >= 255:
        clipped = np.clip(values, 0, min(white, np.iinfo(values.dtype).max))
        return np.right_shift(clipped, white.bit_length() - 8, out=clipped).astype(np.uint8)
    scaled = np.fmin(np.fmax(values, 0), np.float32(white), dtype=np.result_type(values, "f4"))
    if white > 255:
        return to_8_bits(scaled.astype(np.uint16), white)
    scaled *= 255 / white
    return np.rint(scaled, out=scaled).astype(np.uint8)


def _dimmed(pixels: np.ndarray, share: np.ndarray) -> np.ndarray:
    return (pixels.astype(np.uint16) * share[..., None] // 255).astype(np.uint8)


def _white_of_floats(values: np.ndarray) -> int:
    top = max(_percentile(values, 100 - 2 * _STRAY_PERCENT), 0)
    if (
        _FLOAT_RANGES[255][1] < top < 2**16 and (values % 1 == 0).all()
    ):  # a camera's values, converted
        return next(2**depth - 1 for depth in _DEPTHS if top < 2**depth)
    for white, (least, most) in _FLOAT_RANGES.items():
        if least <= top <= most:
            return white
    raise LeafjaxError(
        f"values reach {top:g}, so they run neither from 0 to 1 nor from 0 to 255. "
        "Export it as 8-bit RGB"
    )


def _white_of_integers(parts: Sequence[np.ndarray], values: np.ndarray, bits: int | None) -> int:
    full = min(int(np.iinfo(values.dtype).max), 2**32 - 1)
    # The type's own maximum marks stuck pixels and no data, whatever the camera's depth.
    values = values[values != full]
    if values.itemsize == 2 and np.gcd.reduce(values) in (256, 257):  # widened from 8 bits
        return full
    top = _percentile(values, 100 - _STRAY_PERCENT)
    # Values that pass the stated bits were scaled up to fill the type, as PNG asks.
    for depth in [bits] if bits and 2**bits - 1 < full else _DEPTHS:
        white = 2**depth - 1
        if top <= white < full and not any(_has_patch(part, white, full) for part in parts):
            return white
    return full


def _has_patch(part: np.ndarray, low: int, high: int) -> bool:
    """A small bright seedling on black is as few pixels as the hot ones, but they lie together."""
    if part.max() <= low:
        return False
    between = np.asarray(((part > low) & (part < high)).any(axis=2), np.uint8)
    return bool(cv2.erode(between, _PATCH, borderValue=(0,)).any())


def _percentile(values: np.ndarray, percent: float) -> float:
    return float(np.percentile(values, percent, method="lower")) if values.size else 0.0
