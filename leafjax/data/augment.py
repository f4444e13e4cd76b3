"""Random light, turns, zooms and flips that move points with their pixels."""

import math

import cv2
import numpy as np
from pydantic import Field, PositiveInt

from leafjax.data.lighting import degrade, recolour
from leafjax.data.sample import Image, Points
from leafjax.settings import Settings

_QUARTER_TURN = np.array([[0, -1], [1, 0]])


class AugmentConfig(Settings, frozen=True):
    rotation: float = Field(default=0.2, ge=0, le=math.pi)
    """The largest turn either way, in radians."""
    zoom: float = Field(default=0.1, ge=0, lt=1)
    """The largest change of scale either way."""
    warped_share: float = Field(default=1.0, ge=0, le=1)
    """The share of examples that are turned and zoomed. The others stay as sharp as the images
    that the model will be given."""
    exposure: float = Field(default=0.0, ge=0, lt=1)
    """The largest change of brightness either way. Each colour changes by up to a quarter more."""
    camera: float = Field(default=0.0, ge=0, le=2)
    """The strength of changes to colour, focus and noise. 1 spans most laboratories."""
    flips: bool = True
    quarter_turns: bool = False
    """For square images only, which lose nothing by them."""

    generated_share: float = Field(default=0.0, ge=0, le=1)
    """The share of examples that are generated plants. For the fused counter only."""
    generated_scenes: PositiveInt = 2000
    """How many different ones there are. Each takes about 50 kB in the cache folder."""
    transplanted_share: float = Field(default=0.0, ge=0, le=1)
    """The share of real plants that get a generated background. For the fused counter only."""
    twin_share: float = Field(default=0.0, ge=0, le=1)
    """The share of dots that get another object laid beside them. For the field counter only."""


NO_AUGMENTATION = AugmentConfig(warped_share=0, zoom=0, flips=False)


def random_linear(
    config: AugmentConfig, rng: np.random.Generator, *, square: bool = True
) -> np.ndarray:
    """A turn, zoom and flip as a 2 x 2 matrix."""
    linear = np.eye(2)
    if rng.random() < config.warped_share:
        angle = rng.uniform(-config.rotation, config.rotation)
        cos, sin = math.cos(angle), math.sin(angle)
        linear = np.array([[cos, -sin], [sin, cos]]) * (1 + config.zoom * rng.uniform(-1, 1))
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
    # OpenCV puts the origin in the middle of the first pixel.
    affine = np.column_stack([linear, (middle - 0.5) - linear @ (middle - 0.5)])
    moved = cv2.warpAffine(image, affine, (width, height), borderMode=cv2.BORDER_REPLICATE)
    if config.exposure:
        gains = 1 + config.exposure * (rng.uniform(-1, 1) + rng.uniform(-0.25, 0.25, 3))
        moved = cv2.transform(moved, np.diag(gains))
    if config.camera:
        moved = degrade(recolour(moved, config.camera, rng), config.camera, rng)
    return moved, (points - middle) @ linear.T + middle
