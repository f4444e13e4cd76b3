"""Random light, colour, focus and noise, as other cameras and lamps would give."""

import math

import cv2
import numpy as np

from leafjax.data.generated.textures import log_uniform, noise
from leafjax.data.sample import Image

_LUMA = np.array([[0.299, 0.587, 0.114]] * 3)
_ABOUT_GREY = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / math.sqrt(3)
_LEVELS = np.linspace(0, 1, 256)
_GREY_SHARE = 0.03


def recolour(image: Image, strength: float, rng: np.random.Generator) -> Image:
    """Hue, saturation, white balance, exposure, haze and gamma. A `strength` of 1 is strong."""
    turn, saturation, gain, gamma, haze = strength * rng.normal(0, [0.2, 0.3, 0.27, 0.2, 9])
    hue = (
        np.eye(3) + math.sin(turn) * _ABOUT_GREY + (1 - math.cos(turn)) * _ABOUT_GREY @ _ABOUT_GREY
    )
    linear = np.exp(gain + rng.normal(0, 0.07 * strength, (3, 1))) * (
        _LUMA + math.exp(saturation) * (hue - _LUMA)
    )
    if rng.random() < _GREY_SHARE * strength:
        linear = _LUMA @ linear
    mixed = cv2.transform(image, np.column_stack([linear, np.full(3, haze)]))
    return cv2.LUT(mixed, np.round(255 * _LEVELS ** math.exp(gamma)).astype(np.uint8))


def degrade(image: Image, strength: float, rng: np.random.Generator) -> Image:
    """Now and then blurred, sharpened or noisy."""
    draw = rng.random() / strength
    if draw < 0.15:
        image = cv2.GaussianBlur(image, (0, 0), log_uniform(rng, 0.5, 1.6))
    elif draw < 0.35:
        amount = rng.uniform(0.3, 2)
        soft = cv2.GaussianBlur(image, (0, 0), log_uniform(rng, 0.8, 2.5))
        image = cv2.addWeighted(image, 1 + amount, soft, -amount, 0)
    if rng.random() < 0.25 * strength:
        grain = cv2.merge([noise(rng, image.shape, log_uniform(rng, 1, 3))] * 3)
        image = cv2.addWeighted(image, 1, grain, log_uniform(rng, 1, 7), 0, dtype=cv2.CV_8U)
    return image
