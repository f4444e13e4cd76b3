"""The libraries for georeferenced files, which are an extra."""

import dataclasses
import importlib.util
from pathlib import Path

import PIL.Image

from leafjax.data.photos import Photo
from leafjax.data.sample import Sample
from leafjax.errors import LeafjaxError

_GEO_KEYS_TAG = 34735
_INSTALL = 'In leafjax\'s folder, run: pip install -e ".[geo]"'


def _has_geo() -> bool:
    return all(map(importlib.util.find_spec, ("rasterio", "pyogrio", "shapely")))


def require_geo() -> None:
    if not _has_geo():
        raise LeafjaxError(f"Georeferenced files need more libraries. {_INSTALL}")


def with_resolution(sample: Sample, *, required: bool = True) -> Sample:
    assert isinstance(sample.file, Path)
    return dataclasses.replace(sample, resolution=ground_resolution(sample.file, required=required))


def ground_resolution(file: Photo, *, required: bool = True) -> float | None:
    """Millimetres to a pixel, if the file is a GeoTIFF."""
    if not isinstance(file, Path) or file.suffix.lower() not in (".tif", ".tiff"):
        return None
    with PIL.Image.open(file) as picture:
        if _GEO_KEYS_TAG not in getattr(picture, "tag_v2", ()):
            return None
    if not required and not _has_geo():
        return None
    require_geo()
    from leafjax.data.rasters import open_raster, resolution_of

    with open_raster(file) as dataset:
        return resolution_of(dataset)
