"""Random turns, zooms and flips that move points with their pixels, and random light and focus."""

import math

import cv2
import numpy as np
from pydantic import Field, PositiveInt

from leafjax.data.geometry import affine_between, moved, rotation, warp
from leafjax.data.textures import log_uniform, noise
from leafjax.io.arrays import Image, Points
from leafjax.settings import Settings

_QUARTER_TURN = np.array([[0, -1], [1, 0]])
_LUMA = np.array([[0.299, 0.587, 0.114]] * 3)
_ABOUT_GREY = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / math.sqrt(3)
_LEVELS = np.linspace(0, 1, 256)
_GREY_SHARE = 0.03


class AugmentConfig(Settings, frozen=True):
    rotation: float = Field(default=0.2, ge=0, le=math.pi)
    """The largest turn either way, in radians."""
    zoom: float = Field(default=0.1, ge=0, lt=1)
    """The largest change of scale either way."""
    warped_share: float = Field(default=1.0, ge=0, le=1)
    """The share of examples that are turned and zoomed. The others stay as sharp as the images
    that the model will be given."""
    camera: float = Field(default=0.0, ge=0, le=2)
    """The strength of changes to colour, focus and noise. 1 spans most laboratories."""
    lamp_share: float = Field(default=0.0, ge=0, le=1)
    """The share of examples that are under a purple or a sodium grow light, or are grey."""
    flips: bool = True
    quarter_turns: bool = False
    """For square images only, which lose nothing by them."""

    generated_share: float = Field(default=0.0, ge=0, le=1)
    """The share of examples that are generated plants."""
    generated_scenes: PositiveInt = 2000
    """How many different ones there are. Each takes about 50 kB in the cache folder."""
    transplanted_share: float = Field(default=0.0, ge=0, le=1)
    """The share of real plants with masks that get a generated background."""
    copy_paste_share: float = Field(default=0.0, ge=0, le=1)
    """The share of a field's dots that get another object pasted beside them, or of transplanted
    rosettes whose leaves are rearranged."""


OPTIONAL_AUGMENTATIONS = ("lamp_share", "generated_share", "transplanted_share", "copy_paste_share")
"""Those that a counter has to offer."""
NO_AUGMENTATION = AugmentConfig(warped_share=0, zoom=0, flips=False)


def random_linear(
    config: AugmentConfig, rng: np.random.Generator, *, square: bool = True
) -> np.ndarray:
    """A turn, zoom and flip as a 2 x 2 matrix."""
    linear = np.eye(2)
    if rng.random() < config.warped_share:
        angle = rng.uniform(-config.rotation, config.rotation)
        linear = rotation(angle) * (1 + config.zoom * rng.uniform(-1, 1))
    if config.flips:
        linear *= rng.choice([-1, 1], size=(2, 1))
    if config.quarter_turns and square:
        linear @= np.linalg.matrix_power(_QUARTER_TURN, int(rng.integers(4)))
    return linear


def augment(
    image: Image, points: Points, config: AugmentConfig, rng: np.random.Generator
) -> tuple[Image, Points]:
    """Zooms out where a point would leave the frame, so that the count stays true."""
    height, width = image.shape[:2]
    linear = random_linear(config, rng, square=height == width)
    middle = np.array([width, height]) / 2
    reach = np.abs((points - middle) @ linear.T) / middle
    linear /= reach.max(initial=1.0)
    affine = affine_between(middle, middle, linear)
    image = warp(image, affine, image.shape, border="edge")
    if config.camera:
        image = degrade(recolour(image, config.camera, rng), config.camera, rng)
    return image, moved(points, affine)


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


def relight(image: Image, rng: np.random.Generator) -> Image:
    """As under red and blue diodes, under a sodium lamp, or with a camera that sees no colour."""
    kind = rng.random()
    if kind < 0.45:
        weights = rng.dirichlet([6, 12, 2.5] if rng.random() < 0.7 else [1, 1.5, 0.7])
        return cv2.transform(image, np.tile(weights * log_uniform(rng, 0.8, 1.6), (3, 1)))
    purple, warm = ((0.9, 0.12, 0.8), (1.6, 0.85, 1.7)), ((1, 0.75, 0.15), (1.5, 1.1, 0.7))
    leak = rng.uniform(0, 0.12) * rng.random((3, 3))
    return cv2.transform(image, np.diag(rng.uniform(*(purple if kind < 0.87 else warm))) + leak)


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
