"""Resizing images for a network, and padding them to one of a few shapes."""

import math

import cv2
import numpy as np

from leafjax.data.sample import Image
from leafjax.models.inputs import InputConfig

Shape = tuple[int, int]


def resized_shape(shape: Shape, config: InputConfig) -> Shape:
    scale = min(config.short_side / min(shape), config.long_side / max(shape))
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def resize(image: Image, config: InputConfig) -> Image:
    height, width = resized_shape((image.shape[0], image.shape[1]), config)
    method = cv2.INTER_AREA if height < image.shape[0] else cv2.INTER_LINEAR
    return cv2.resize(image, (width, height), interpolation=method)


def rescale(image: Image, scale: float) -> Image:
    shape = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    return cv2.resize(image, shape, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)


def canvas_shape(shape: Shape, config: InputConfig) -> Shape:
    """The padded shape for a resized one: each side is one of four lengths, so at most 7 in all."""
    step = max(1, math.ceil((config.long_side - config.short_side) / 3))
    height, width = (
        config.short_side + step * math.ceil(max(0, side - config.short_side) / step)
        for side in shape
    )
    return height, width


def pad_rows(rows: np.ndarray, length: int) -> np.ndarray:
    """Filled up with ones, which are safe to divide by and to take the logarithm of."""
    padded = np.ones((length, rows.shape[1]), np.float32)
    padded[: len(rows)] = rows
    return padded


def pad(image: Image, canvas: Shape) -> Image:
    return np.pad(image, [(0, canvas[0] - image.shape[0]), (0, canvas[1] - image.shape[1]), (0, 0)])
