"""The libraries for georeferenced files, which are an extra."""

import dataclasses
import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from leafjax.data.images import encode_png, is_tiff, read_image, reading
from leafjax.data.photos import Photo
from leafjax.data.sample import Image, Sample
from leafjax.errors import LeafjaxError

if TYPE_CHECKING:
    from leafjax.data.rasters import Ground

_INSTALL = 'In leafjax\'s folder, run: pip install -e ".[geo]"'


def _has_geo() -> bool:
    return all(map(importlib.util.find_spec, ("rasterio", "pyogrio", "shapely")))


def require_geo() -> None:
    if not _has_geo():
        raise LeafjaxError(f"Georeferenced files need more libraries. {_INSTALL}")


def with_resolution(sample: Sample, *, required: bool = True) -> Sample:
    """With its pixels made square on the ground, and its points moved along."""
    assert isinstance(sample.file, Path)
    if (ground := _ground(sample.file, required=required)) is None:
        return dataclasses.replace(sample, resolution=None)
    if ground.stretch == (1, 1):
        return dataclasses.replace(sample, resolution=ground.resolution)
    image, factors = _stretched(read_image(sample.file), ground.stretch)
    points = None if sample.points is None else sample.points * factors
    return dataclasses.replace(
        sample, file=encode_png(image), points=points, resolution=ground.resolution
    )


def ground_resolution(file: Photo) -> float | None:
    """Millimetres to a pixel, if the file is a GeoTIFF."""
    ground = _ground(file, required=True)
    return None if ground is None else ground.resolution


def with_square_pixels(photo: Photo, image: Image) -> tuple[Image, np.ndarray]:
    """The photo's `image` in the ground's proportions, and the [[x, y]] factors that lead there."""
    ground = _ground(photo, required=False)
    if ground is None or ground.stretch == (1, 1):
        return image, np.ones((1, 2))
    return _stretched(image, ground.stretch)


def _stretched(image: Image, stretch: tuple[float, float]) -> tuple[Image, np.ndarray]:
    size = np.array(image.shape[1::-1])
    square = np.maximum(size * stretch, 1).round().astype(int)
    return cv2.resize(image, square.tolist()), (square / size)[None]


def _ground(photo: Photo, *, required: bool) -> "Ground | None":
    if isinstance(photo, np.ndarray):
        return None
    with reading(file := Path(photo)) as stream:
        if not is_tiff(stream):
            return None
        from leafjax.data.tiffs import open_tiff

        with open_tiff(stream) as tiff:
            if not tiff.is_geotiff:
                return None
    if not required and not _has_geo():
        return None
    require_geo()
    from leafjax.data.rasters import ground_of, open_raster

    with open_raster(file) as dataset:
        return ground_of(dataset)
