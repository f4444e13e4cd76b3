"""Close-ups that give every plant the same pixels, and its crowded centre the most."""

import functools
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float

from leafjax.data.sample import Image, Points
from leafjax.models.inputs import OUTSIDE, CloseUpConfig

_LEAST_RADIUS = 4.0


class Plant(NamedTuple):
    """A circle around a rosette, in pixels."""

    x: float
    y: float
    radius: float

    @property
    def centre(self) -> Float[np.ndarray, " 2"]:
        return np.array([self.x, self.y])

    def placing(self, linear: np.ndarray | None = None) -> "Placing":
        return np.column_stack(
            [self.radius * (np.eye(2) if linear is None else linear), self.centre]
        )


Placing = Float[np.ndarray, "2 3"]
"""An affine map to a photo's pixels, from a frame in which the plant is the unit circle."""


def plant_around(points: Points) -> Plant | None:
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
    return Plant(float(centre.real), float(centre.imag), radius)


def moved(points: Points, affine: np.ndarray) -> Points:
    return points @ affine[:, :2].T + affine[None, :, 2]


def from_closeup(points: Points, placing: Placing, config: CloseUpConfig) -> Points:
    unit = 2 * points / config.side - 1
    central = 1 / config.magnification
    stretch = central + (1 - central) * np.linalg.norm(unit, axis=-1, keepdims=True)
    return moved(unit * stretch, placing)


def to_closeup(points: Points, placing: Placing, config: CloseUpConfig) -> Points:
    unit = moved(points, cv2.invertAffineTransform(placing))
    central, distance = 1 / config.magnification, np.linalg.norm(unit, axis=-1, keepdims=True)
    stretch = (central + np.sqrt(central**2 + 4 * (1 - central) * distance)) / 2
    return (unit / stretch + 1) * config.side / 2


@functools.cache
def _grid(config: CloseUpConfig) -> Float[np.ndarray, "side side 2"]:
    pixels = np.indices((config.side, config.side))[::-1].reshape(2, -1).T + 0.5
    return from_closeup(pixels, np.eye(2, 3), config).reshape(config.side, -1, 2).astype(np.float32)


def close_up(image: Image, placing: Placing, config: CloseUpConfig) -> Image:
    # OpenCV puts the origin in the middle of the first pixel.
    sources = cv2.transform(_grid(config), placing - [[0, 0, 0.5]] * 2)
    return cv2.remap(image, sources, None, cv2.INTER_LINEAR, borderValue=OUTSIDE)


def surroundings(
    image: Image, plant: Plant, config: CloseUpConfig, *, reach: float
) -> tuple[Image, np.ndarray]:
    """The photo within `reach` radii of a plant, and the affine map from the photo's pixels to it.

    Detail finer than a close-up can show is averaged away, so that it does not alias.
    """
    size = np.array(image.shape[1::-1])
    start = np.clip(plant.centre - reach * plant.radius, 0, size - 1).astype(int)
    stop = np.clip(plant.centre + reach * plant.radius + 1, start + 1, size).astype(int)
    crop = image[start[1] : stop[1], start[0] : stop[0]]
    wanted = config.magnification * config.side / 2 / plant.radius
    if wanted < 0.85:
        shape = np.ceil((stop - start) * wanted).astype(int).tolist()
        crop = cv2.resize(crop, shape, interpolation=cv2.INTER_AREA)
    scale = crop.shape[1::-1] / (stop - start)
    return crop, np.column_stack([np.diag(scale), -scale * start])


def transformed(plant: Plant, affine: np.ndarray) -> Plant:
    x, y = moved(plant.centre[None], affine)[0].tolist()
    return Plant(x, y, plant.radius * float(abs(np.linalg.det(affine[:, :2]))) ** 0.5)
