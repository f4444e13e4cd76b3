"""Random turns, zooms and flips that move points with their pixels."""

import math

import cv2
import numpy as np
from pydantic import Field

from leafjax.data.sample import Image, Points
from leafjax.models.resnet import IMAGENET_MEAN
from leafjax.settings import Settings


class AugmentConfig(Settings, frozen=True):
    rotation: float = Field(default=0.2, ge=0, le=math.pi)
    """The largest turn either way, in radians."""
    zoom: float = Field(default=0.1, ge=0, lt=1)
    """The largest change of scale either way."""
    flips: bool = True


def augment(
    image: Image, points: Points, config: AugmentConfig, rng: np.random.Generator
) -> tuple[Image, Points]:
    """Zooms out where a point would leave the frame, so that the count stays true."""
    angle = rng.uniform(-config.rotation, config.rotation)
    cos, sin = math.cos(angle), math.sin(angle)
    linear = np.array([[cos, -sin], [sin, cos]]) * rng.uniform(1 - config.zoom, 1 + config.zoom)
    if config.flips:
        linear *= rng.choice([-1, 1], size=(2, 1))

    height, width = image.shape[:2]
    middle = np.array([width, height]) / 2
    reach = np.abs((points - middle) @ linear.T) / np.maximum(middle - 0.5, 0.5)
    linear /= reach.max(initial=1.0)
    # OpenCV puts the origin in the middle of the first pixel.
    affine = np.column_stack([linear, (middle - 0.5) - linear @ (middle - 0.5)])
    moved = cv2.warpAffine(image, affine, (width, height), borderValue=IMAGENET_MEAN)
    return moved, (points - middle) @ linear.T + middle
