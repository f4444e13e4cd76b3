"""The size of a photo's pixels on the ground, which a GeoTIFF states."""

import importlib.util
import os
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from leafjax.errors import LeafjaxError
from leafjax.io.arrays import Image
from leafjax.io.images import is_tiff, reading
from leafjax.io.photos import Photo

_INSTALL = 'In leafjax\'s folder, run: pip install -e ".[geo]"'


class Ground(NamedTuple):
    resolution: float
    """Millimetres to the side of a square with a pixel's area."""
    stretch: tuple[float, float] = (1, 1)
    """A pixel's width and height in such sides. In degrees, pixels are taller than wide."""


def _has_geo() -> bool:
    return all(map(importlib.util.find_spec, ("rasterio", "pyogrio", "shapely")))


def require_geo() -> None:
    if not _has_geo():
        raise LeafjaxError(f"Georeferenced files need more libraries. {_INSTALL}")


def read_ground(photo: Photo | bytes, *, required: bool = False) -> Ground | None:
    """None unless it is a GeoTIFF. Without the geo extra, one is refused only if `required`."""
    if not isinstance(photo, os.PathLike):
        return None
    with reading(file := Path(photo)) as stream:
        if not is_tiff(stream):
            return None
        from leafjax.io.tiffs import open_tiff

        with open_tiff(stream) as tiff:
            if not tiff.is_geotiff or not (required or _has_geo()):
                return None
    require_geo()
    from leafjax.io.geo.rasters import ground_of, open_raster

    with open_raster(file) as dataset:
        return ground_of(dataset)


def with_square_pixels(image: Image, ground: Ground | None) -> tuple[Image, np.ndarray]:
    """The image in the ground's proportions, and the [[x, y]] factors that lead there."""
    if ground is None or ground.stretch == (1, 1):
        return image, np.ones((1, 2))
    size = np.array(image.shape[1::-1])
    square = np.maximum(size * ground.stretch, 1).round().astype(int)
    return cv2.resize(image, square.tolist()), (square / size)[None]
