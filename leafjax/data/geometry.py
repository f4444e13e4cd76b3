"""Resizing and warping images, and moving points and circles with them."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

import cv2
import numpy as np
from jaxtyping import Float
from pydantic import Field, model_validator

from leafjax.io.arrays import Image, Points
from leafjax.settings import Settings

Affine = Float[np.ndarray, "2 3"]
"""Maps (x, y, 1) to (x, y), with the origin in the top-left corner of the first pixel."""
Shape = tuple[int, int]
"""(height, width)"""

_LEAST_RADIUS = 4.0


class InputConfig(Settings, frozen=True):
    """Images are resized to `short_side`, or less if their other side would pass `long_side`."""

    short_side: int = Field(default=800, ge=32, le=4096)
    long_side: int = Field(default=1333, ge=32, le=8192)

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.long_side < self.short_side:
            raise ValueError("long_side is less than short_side")
        return self


class Circle(NamedTuple):
    """In pixels."""

    x: float
    y: float
    radius: float

    @property
    def centre(self) -> Float[np.ndarray, " 2"]:
        return np.array([self.x, self.y])

    def affine(self, linear: np.ndarray | None = None) -> Affine:
        """To the image's pixels, from a frame in which this is the unit circle."""
        return np.column_stack(
            [self.radius * (np.eye(2) if linear is None else linear), self.centre]
        )

    def moved(self, affine: Affine) -> "Circle":
        x, y = moved(self.centre[None], affine)[0].tolist()
        return Circle(x, y, self.radius * float(abs(np.linalg.det(affine[:, :2]))) ** 0.5)


def plant_around(points: Points) -> Circle | None:
    """Centred on the geometric median, which the crowd of young leaves pulls to the heart."""
    if len(points) < 2:
        return None
    spots = points[:, 0] + 1j * points[:, 1]
    centre = spots.mean()
    # The soft floor keeps the median from sticking to one point.
    floor = 0.1 * np.abs(spots - centre).max() + 1e-6
    for _ in range(8):
        weights = 1 / np.hypot(np.abs(spots - centre), floor)
        centre = weights @ spots / weights.sum()
    # Leaves reach past their centres, and farthest on a plant that has few.
    radius = max((1.35 + 0.9 / len(points)) * float(np.abs(spots - centre).max()), _LEAST_RADIUS)
    return Circle(float(centre.real), float(centre.imag), radius)


def moved(points: Points, affine: Affine) -> Points:
    return points @ affine[:, :2].T + affine[None, :, 2]


def rotation(angle: float) -> Float[np.ndarray, "2 2"]:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin], [sin, cos]])


def affine_between(source: np.ndarray, target: np.ndarray, linear: np.ndarray) -> Affine:
    """The one that takes the point `source` to `target`, and turns and scales by `linear`."""
    return np.column_stack([linear, target - linear @ source])


def warp(
    image: np.ndarray,
    affine: Affine,
    shape: Sequence[int],
    *,
    border: Sequence[int] | Literal["edge"] = (0,),
    nearest: bool = False,
) -> np.ndarray:
    """The image on a canvas of this shape, where `moved` would put its points."""
    # OpenCV puts the origin in the middle of the first pixel.
    pixelwise = np.column_stack([affine[:, :2], affine @ [0.5, 0.5, 1] - 0.5])
    if nearest:
        # Midway between two pixels, OpenCV's choice depends on how its threads share the rows.
        pixelwise[:, 2] += 3e-4
    return cv2.warpAffine(
        image,
        pixelwise,
        (shape[1], shape[0]),
        flags=cv2.INTER_NEAREST if nearest else cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE if border == "edge" else cv2.BORDER_CONSTANT,
        borderValue=(0,) if border == "edge" else border,
    )


def resized_shape(shape: Shape, config: InputConfig) -> Shape:
    scale = min(config.short_side / min(shape), config.long_side / max(shape))
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def resize(image: Image, config: InputConfig) -> Image:
    height, width = resized_shape((image.shape[0], image.shape[1]), config)
    method = cv2.INTER_AREA if height < image.shape[0] else cv2.INTER_LINEAR
    return cv2.resize(image, (width, height), interpolation=method)


def resized(config: InputConfig, image: Image, points: Points) -> tuple[Image, Points]:
    small = resize(image, config)
    return small, points * np.divide([small.shape[1::-1]], [image.shape[1::-1]])


def rescale(image: Image, scale: float) -> Image:
    shape = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    return cv2.resize(image, shape, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)


def pad(image: Image, canvas: Shape) -> Image:
    return np.pad(image, [(0, canvas[0] - image.shape[0]), (0, canvas[1] - image.shape[1]), (0, 0)])


def zoomed_part(
    image: Image, points: Points, middle: np.ndarray, side: int, zoom: float
) -> tuple[Image, Points]:
    """What lies around `middle`, zoomed to about `side`, and the points from its corner."""
    corner = np.maximum(middle - side / zoom / 2, 0).astype(int)
    (left, top), (right, bottom) = corner, np.ceil(middle + side / zoom / 2).astype(int)
    part = image[top:bottom, left:right]
    zoomed = rescale(part, zoom)
    return zoomed, (points - corner[None]) * [zoomed.shape[1::-1]] / [part.shape[1::-1]]
