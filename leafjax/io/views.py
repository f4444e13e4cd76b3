"""The pixels of one row: a whole photo, a pot with its surroundings, or a plot."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from leafjax.io.arrays import Image, Points
from leafjax.io.corrections import Place
from leafjax.io.photos import Photo, pixels_of

_MARGIN = {"pot": 0.3, "plot": 0.05}
_MOST_PIXELS = 40_000_000


class View(NamedTuple):
    image: Image
    corner: np.ndarray
    """(x, y) in the photo."""
    zoom: np.ndarray
    """The view's pixels to one of the photo's, across and down."""
    resolution: float | None = None
    """Millimetres to one of the view's pixels, in an orthomosaic."""

    def placed(self, points: Points) -> Points:
        return (points - self.corner[None]) * self.zoom[None]

    def within(self, corners: Points) -> "View":
        """The part from one corner in the photo to another. It has at least a pixel."""
        low, high = self.placed(corners)
        start = np.clip(low, 0, np.subtract(self.image.shape[1::-1], 1)).astype(int)
        stop = np.maximum(high, start + 1).astype(int)
        part = self.image[start[1] : stop[1], start[0] : stop[0]]
        return self._replace(image=part, corner=self.corner + start / self.zoom)

    @property
    def box(self) -> list[float]:
        """Left, top, width and height in the photo."""
        return [*self.corner.tolist(), *(self.image.shape[1::-1] / self.zoom).tolist()]


def read_view(photo: Photo, place: Place) -> View:
    if not place.outline:
        return View(pixels_of(photo), np.zeros(2), np.ones(2))
    low, high = np.min(place.outline, axis=0), np.max(place.outline, axis=0)
    margin = _MARGIN["pot" if place.plot is None else "plot"] * min(high - low)
    low, high = low - margin, high + margin
    if place.plot is not None:
        assert isinstance(photo, Path)
        return _of_raster(photo, low, high)
    return read_view(photo, place._replace(outline=())).within(np.array([low, high]))


def _of_raster(path: Path, low: np.ndarray, high: np.ndarray) -> View:
    from leafjax.io.geo.rasters import Raster, open_raster  # needs the geo extra

    with open_raster(path) as dataset:
        raster = Raster(dataset)
        scale = min(1.0, float(np.sqrt(_MOST_PIXELS / np.prod(high - low + 1))))
        zoom = scale * raster.stretch
        corner, size = (
            np.floor(low * zoom).astype(int),
            np.ceil((high - low + 1) * zoom).astype(int),
        )
        image, _ = raster.read((*corner, *size), scale)
        return View(image, corner / zoom, zoom, raster.resolution / scale)
