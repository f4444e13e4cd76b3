"""Orthomosaics, read in windows."""

import contextlib
import math
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import rasterio
import rasterio.warp
from jaxtyping import Bool
from rasterio.enums import ColorInterp, MaskFlags, Resampling
from rasterio.io import DatasetReader

from leafjax.data.images import as_rgb
from leafjax.data.sample import Image, Points
from leafjax.data.views import moved
from leafjax.errors import LeafjaxError
from leafjax.models.inputs import OUTSIDE

MOST_RASTER_PIXELS = 50_000_000_000
LONGITUDE_LATITUDE = "OGC:CRS84"
_CACHE_BYTES = 400_000_000
"""A striped file is decoded once if a row of tiles fits in here."""
_SPECK = np.ones((15, 15), np.uint8)
_FRINGE = np.ones((3, 3), np.uint8)
_FULL_DETAIL = 0.25


@contextlib.contextmanager
def open_raster(path: Path) -> Iterator[DatasetReader]:
    try:
        with rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES), warnings.catch_warnings():
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            # Other drivers would follow a file's links to other files and hosts.
            with rasterio.open(path, driver="GTiff") as dataset:
                yield dataset
    except rasterio.errors.RasterioError as error:
        raise LeafjaxError(
            f"Cannot read {path} as a GeoTIFF: {error.__cause__ or error}"
        ) from error


def to_crs(dataset: DatasetReader, pixels: Points, crs: object) -> Points:
    x, y = moved(pixels, np.reshape(tuple(dataset.transform), (3, 3))[:2]).T
    return np.transpose(rasterio.warp.transform(dataset.crs, crs, x, y))


def resolution_of(dataset: DatasetReader) -> float | None:
    """Millimetres to a pixel on the ground, in whatever units and projection the file is."""
    if dataset.crs is None or not (dataset.crs.is_projected or dataset.crs.is_geographic):
        return None
    middle = np.array([dataset.shape[::-1]]) / 2
    corners = middle + np.array([[0, 0], [100, 0], [0, 100]])
    longitude, latitude = to_crs(dataset, corners, LONGITUDE_LATITUDE)[0]
    true_to_area = f"+proj=laea +datum=WGS84 +lon_0={longitude} +lat_0={latitude}"
    metres = to_crs(dataset, corners, true_to_area)
    return float(f"{10 * math.sqrt(abs(np.linalg.det(metres[1:] - metres[:1]))):.6g}")


class Raster:
    """Threads may share one."""

    def __init__(self, dataset: DatasetReader) -> None:
        if dataset.width * dataset.height > MOST_RASTER_PIXELS:
            raise LeafjaxError(f"{dataset.name} has more than {MOST_RASTER_PIXELS:,} pixels.")
        if (resolution := resolution_of(dataset)) is None:
            raise LeafjaxError(f"{dataset.name} has no coordinate system to place the plots by.")
        self.dataset, self.resolution = dataset, resolution
        self._bands, self._lock = _colour_bands(dataset), threading.Lock()
        self._has_mask = MaskFlags.all_valid not in dataset.mask_flag_enums[0]

    def read(
        self, window: tuple[int, int, int, int], scale: float
    ) -> tuple[Image, Bool[np.ndarray, "height width"]]:
        """The (left, top, width, height) of the raster times `scale`, and where it has data."""
        corner, size = np.array(window[:2]), np.array(window[2:])
        whole = np.array(self.dataset.shape[::-1])
        start = np.clip(corner, 0, np.floor(whole * scale)).astype(int)
        stop = np.clip(corner + size, 0, np.floor(whole * scale)).astype(int)
        image = np.full((*size[::-1], 3), OUTSIDE, np.uint8)
        valid = np.zeros(size[::-1], bool)
        if (stop > start).all():
            place = tuple(map(slice, (start - corner)[::-1], (stop - corner)[::-1]))
            first, last = (
                np.floor(start / scale + 0.5),
                np.minimum(np.ceil(stop / scale - 0.5), whole),
            )
            span = np.maximum(last - first, 1)
            pixels, has_data = self._read(first, span, scale)
            shape = (stop - start).tolist()
            method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
            image[place] = cv2.resize(pixels, shape, interpolation=method)
            valid[place] = cv2.resize(has_data, shape, interpolation=cv2.INTER_NEAREST)
            # Many files mark no data by plain black or white, and a glint is no hole.
            black, white = (cv2.inRange(image, (level,) * 3, (level,) * 3) for level in (0, 255))
            blank = ((black > 0) | (white > 0) | ~valid)[place].view(np.uint8)
            # Resizing leaves a fringe of the blank's colour around it.
            holes = cv2.dilate(cv2.morphologyEx(blank, cv2.MORPH_OPEN, _SPECK), _FRINGE)
            valid[place] = holes == 0
            if holes.any():
                image[~valid] = OUTSIDE
        return image, valid

    def _read(self, first: np.ndarray, span: np.ndarray, scale: float) -> tuple[Image, np.ndarray]:
        window = rasterio.windows.Window(*first, *span)
        shape = tuple(np.ceil(span[::-1] / max(1, int(_FULL_DETAIL / scale))).astype(int))
        with self._lock:
            bands = self.dataset.read(
                self._bands, window=window, out_shape=shape, resampling=Resampling.average
            )
            has_data = np.ones(shape, np.uint8)
            if self._has_mask:
                has_data = self.dataset.dataset_mask(window=window, out_shape=shape)
        if bands.dtype != np.uint8:
            bands = np.nan_to_num(bands) * (has_data[None] > 0)
        return as_rgb(cv2.merge(list(bands))), has_data


def _colour_bands(dataset: DatasetReader) -> list[int]:
    kinds, wanted = dataset.colorinterp, (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
    if set(wanted) <= set(kinds):
        return [kinds.index(colour) + 1 for colour in wanted]
    if dataset.count > 4 or ColorInterp.palette in kinds:
        raise LeafjaxError(f"{dataset.name} has no red, green and blue bands. Export it as RGB.")
    return [1, 2, 3] if dataset.count > 2 else [1]
