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
import rasterio.transform
import rasterio.warp
from jaxtyping import Bool
from rasterio.enums import MaskFlags, Resampling
from rasterio.io import DatasetReader

from leafjax.errors import LeafjaxError
from leafjax.io.arrays import OUTSIDE, Image, Points
from leafjax.io.depth import to_8_bits, white_level
from leafjax.io.geo.ground import Ground
from leafjax.io.images import reading
from leafjax.io.tiffs import raster_bands

MOST_RASTER_PIXELS = 50_000_000_000
LONGITUDE_LATITUDE = "OGC:CRS84"
_CACHE_BYTES = 400_000_000
"""A striped file is decoded once if a row of tiles fits in here."""
_SPECK = np.ones((15, 15), np.uint8)
_FRINGE = np.ones((3, 3), np.uint8)
_FULL_DETAIL = 0.25
_NEARLY_SQUARE = 0.02
_SAMPLES_A_SIDE, _SAMPLE_SIDE = 16, 128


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


def to_map(dataset: DatasetReader, pixels: Points) -> Points:
    return np.column_stack(rasterio.transform.xy(dataset.transform, *pixels.T[::-1], offset="ul"))


def to_crs(dataset: DatasetReader, pixels: Points, crs: object) -> Points:
    try:
        return np.transpose(rasterio.warp.transform(dataset.crs, crs, *to_map(dataset, pixels).T))
    except rasterio._err.CPLE_BaseError as error:
        raise LeafjaxError(f"{dataset.name} does not lie where its system can: {error}") from error


def is_local(crs: rasterio.CRS) -> bool:
    """Whether it is a site's own grid, with no known place on the Earth."""
    return not (crs.is_projected or crs.is_geographic)


def metres_to_unit(crs: rasterio.CRS) -> float | None:
    """Of a local system."""
    with contextlib.suppress(rasterio.errors.CRSError):
        name, metres = crs.units_factor
        return None if (name.lower(), metres) == ("unknown", 1) else metres
    return None


def ground_of(dataset: DatasetReader) -> Ground | None:
    """The size of a pixel on the ground, in whatever units and projection the file is."""
    if not dataset.crs or dataset.transform.is_identity:
        return None
    corners = np.array([dataset.shape[::-1]]) / 2 + np.array([[0, 0], [100, 0], [0, 100]])
    if is_local(dataset.crs):
        metres = to_map(dataset, corners) * (metres_to_unit(dataset.crs) or 0)
    else:
        longitude, latitude = to_crs(dataset, corners, LONGITUDE_LATITUDE)[0]
        if not abs(latitude) <= 90:
            raise LeafjaxError(f"{dataset.name} states degrees, but its coordinates are none.")
        true_to_area = f"+proj=laea +datum=WGS84 +lon_0={longitude} +lat_0={latitude}"
        metres = to_crs(dataset, corners, true_to_area)
    sides = metres[1:] - metres[:1]
    if not 0 < (area := abs(np.linalg.det(sides))) < math.inf:
        return None
    aspect = float(np.divide(*np.linalg.norm(sides, axis=1)))
    wide = 1.0 if abs(aspect - 1) < _NEARLY_SQUARE else math.sqrt(aspect)
    return Ground(float(f"{10 * math.sqrt(area):.6g}"), (wide, 1 / wide))


class Raster:
    """Read with square pixels and one brightness scale. Threads may share one."""

    def __init__(self, dataset: DatasetReader) -> None:
        if dataset.width * dataset.height > MOST_RASTER_PIXELS:
            raise LeafjaxError(f"{dataset.name} has more than {MOST_RASTER_PIXELS:,} pixels.")
        if (ground := ground_of(dataset)) is None:
            raise LeafjaxError(
                f"{dataset.name} has no coordinate system with known units to place the plots by."
            )
        self.dataset, self.resolution = dataset, ground.resolution
        self.stretch = np.array(ground.stretch)
        """From the raster's (x, y) to those in square pixels."""
        self._lock = threading.Lock()
        with reading(path := Path(dataset.name)):
            colours, alpha = raster_bands(path)
            self._bands = [index + 1 for index in colours]
            self._alpha = None if alpha is None else alpha + 1
            flags = dataset.mask_flag_enums[colours[0]]
            # GDAL's mask follows any band that is marked as alpha, even one named NIR.
            self._has_mask = not {MaskFlags.all_valid, MaskFlags.alpha} & {*flags}
            self._white = self._white_level()

    def size_at(self, scale: float) -> np.ndarray:
        """(width, height) in square pixels."""
        return np.floor(np.array(self.dataset.shape[::-1]) * (scale * self.stretch)).astype(int)

    def read(
        self, window: tuple[int, int, int, int], scale: float
    ) -> tuple[Image, Bool[np.ndarray, "height width"]]:
        """The (left, top, width, height) of the raster at `size_at(scale)`, and its data mask."""
        corner, size = np.array(window[:2]), np.array(window[2:])
        whole, scales = np.array(self.dataset.shape[::-1]), scale * self.stretch
        start = np.clip(corner, 0, self.size_at(scale)).astype(int)
        stop = np.clip(corner + size, 0, self.size_at(scale)).astype(int)
        image = np.full((*size[::-1], 3), OUTSIDE, np.uint8)
        valid = np.zeros(size[::-1], bool)
        if (stop > start).all():
            place = tuple(map(slice, (start - corner)[::-1], (stop - corner)[::-1]))
            first, last = (
                np.floor(start / scales + 0.5),
                np.minimum(np.ceil(stop / scales - 0.5), whole),
            )
            span = np.maximum(last - first, 1)
            coarse = np.ceil(span / np.maximum(1, np.floor(_FULL_DETAIL / scales)))
            values, has_data = self._read(first, span, coarse, Resampling.average)
            pixels = to_8_bits(values, self._white)
            shape = (stop - start).tolist()
            method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
            image[place] = np.atleast_3d(cv2.resize(pixels, shape, interpolation=method))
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

    def _read(
        self, first: np.ndarray, span: np.ndarray, size: np.ndarray, resampling: Resampling
    ) -> tuple[np.ndarray, np.ndarray]:
        """(height, width, bands) of the file's own values, and 1 where they are data."""
        shape = tuple(size[::-1].astype(int))
        part = {"window": rasterio.windows.Window(*first, *span), "out_shape": shape}
        has_data = np.ones(shape, bool)
        with self._lock:
            bands = self.dataset.read(self._bands, resampling=resampling, **part)
            if self._has_mask:
                has_data &= self.dataset.read_masks(self._bands, **part).any(axis=0)
            if self._alpha is not None:
                has_data &= self.dataset.read(self._alpha, **part) > 0
        if bands.dtype == np.uint8:
            return np.atleast_3d(cv2.merge(list(bands))), has_data.view(np.uint8)
        has_data &= np.isfinite(bands).all(axis=0)
        return np.dstack(list(np.where(has_data, bands, 0))), has_data.view(np.uint8)

    def _white_level(self) -> int:
        """From windows all over the raster, so that it does not depend on the plots."""
        stated = self.dataset.tags(self._bands[0], "IMAGE_STRUCTURE").get("NBITS")
        bits = None if stated is None else int(stated)
        if self.dataset.dtypes[0] == "uint8":
            return white_level([np.zeros((1, 1, 1), np.uint8)], bits)
        whole = np.array(self.dataset.shape[::-1])
        span = np.minimum(whole, _SAMPLE_SIDE)
        lefts, tops = (
            np.linspace(0, side - own, min(_SAMPLES_A_SIDE, math.ceil(side / own))).round()
            for side, own in zip(whole, span, strict=True)
        )
        corners = [np.array([left, top]) for top in tops for left in lefts]
        parts = [self._read(corner, span, span, Resampling.nearest)[0] for corner in corners]
        if not any(part.any() for part in parts):  # a narrow strip of data between the windows
            size = np.minimum(whole, _SAMPLES_A_SIDE * _SAMPLE_SIDE)
            parts = [self._read(np.zeros(2), whole, size, Resampling.nearest)[0]]
        return white_level(parts, bits)
