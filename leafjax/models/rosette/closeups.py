"""Close-ups that give every plant the same pixels, and its crowded centre the most."""

import functools

import cv2
import numpy as np
from jaxtyping import Float
from pydantic import Field

from leafjax.data.geometry import Affine, Circle, moved, plant_around
from leafjax.io.arrays import OUTSIDE, Image, Points
from leafjax.settings import Settings

_CORNER_REACH = 1.4


class CloseUpConfig(Settings, frozen=True):
    side: int = Field(default=192, ge=32, le=1024)
    magnification: float = Field(default=2.3, ge=1, le=4)
    """How much larger the plant's centre is shown than an even zoom would show it."""
    reach: float = Field(default=1.25, ge=1, le=2)
    """From the middle to an edge, in the plant's radii. Leaf tips lie past the radius at times."""


def plant_of_dots(points: Points, shape: tuple[int, ...]) -> Circle | None:
    """One dot says nothing of the plant's size, so the photo's shape has to."""
    if len(points) == 1:
        return Circle(float(points[0, 0]), float(points[0, 1]), min(shape[:2]) / 4)
    return plant_around(points)


def from_closeup(points: Points, affine: Affine, config: CloseUpConfig) -> Points:
    """`affine` leads to the photo's pixels from a frame in which the plant is the unit circle."""
    unit = 2 * points / config.side - 1
    central = 1 / config.magnification
    stretch = central + (1 - central) * np.linalg.norm(unit, axis=-1, keepdims=True)
    return moved(config.reach * unit * stretch, affine)


def to_closeup(points: Points, affine: Affine, config: CloseUpConfig) -> Points:
    unit = moved(points, cv2.invertAffineTransform(affine)) / config.reach
    central, distance = 1 / config.magnification, np.linalg.norm(unit, axis=-1, keepdims=True)
    stretch = (central + np.sqrt(central**2 + 4 * (1 - central) * distance)) / 2
    return (unit / stretch + 1) * config.side / 2


@functools.cache
def _grid(config: CloseUpConfig) -> Float[np.ndarray, "side side 2"]:
    pixels = np.indices((config.side, config.side))[::-1].reshape(2, -1).T + 0.5
    return from_closeup(pixels, np.eye(2, 3), config).reshape(config.side, -1, 2).astype(np.float32)


def close_up(
    image: np.ndarray, affine: Affine, config: CloseUpConfig, *, beyond: int | None = None
) -> np.ndarray:
    """Of a photo, or of labels, which have the value `beyond` past their edge."""
    # OpenCV puts the origin in the middle of the first pixel.
    sources = cv2.transform(_grid(config), affine - [[0, 0, 0.5]] * 2)
    if beyond is not None:
        return cv2.remap(image, sources, None, cv2.INTER_NEAREST, borderValue=(beyond,))
    return cv2.remap(image, sources, None, cv2.INTER_LINEAR, borderValue=OUTSIDE)


def surroundings(
    image: Image, plant: Circle, config: CloseUpConfig, *, reach: float
) -> tuple[Image, np.ndarray]:
    """The photo within `reach` radii of a plant, and the affine map from the photo's pixels to it.

    Detail finer than a close-up can show is averaged away, so that it does not alias.
    """
    size = np.array(image.shape[1::-1])
    start = np.clip(plant.centre - reach * plant.radius, 0, size - 1).astype(int)
    stop = np.clip(plant.centre + reach * plant.radius + 1, start + 1, size).astype(int)
    crop = image[start[1] : stop[1], start[0] : stop[0]]
    wanted = config.magnification * config.side / 2 / config.reach / plant.radius
    if wanted < 0.85:
        shape = np.ceil((stop - start) * wanted).astype(int).tolist()
        crop = cv2.resize(crop, shape, interpolation=cv2.INTER_AREA)
    scale = crop.shape[1::-1] / (stop - start)
    return crop, np.column_stack([np.diag(scale), -scale * start])


def view_of(
    plant: Circle, config: CloseUpConfig, image: Image, points: Points
) -> tuple[Image, Points]:
    """The upright close-up that is counted, and the photo's points in it."""
    return closeup_of(image, plant, config), to_closeup(points, plant.affine(), config)


def closeup_of(image: Image, plant: Circle, config: CloseUpConfig) -> Image:
    near, affine = surroundings(image, plant, config, reach=_CORNER_REACH * config.reach)
    return close_up(near, plant.moved(affine).affine(), config)
