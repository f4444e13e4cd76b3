"""The objects of an orthomosaic, and each plot's share of them."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from tqdm import tqdm

from leafjax.counting import fields, flags
from leafjax.counting.predict import calibrated
from leafjax.counting.prediction import Prediction
from leafjax.counting.tiles import HALO, NO_OBJECTS, Objects, Tile, join, tiles_of
from leafjax.data.plots import Plot
from leafjax.data.rasters import Raster
from leafjax.data.sample import Image
from leafjax.models.field import FieldConfig
from leafjax.models.folder import Model
from leafjax.threads import in_threads

_OVERVIEW_PIXELS = 32_000_000
_LEAST_DATA, _ALL_DATA = 0.5, 0.97
_SAMPLES_A_SIDE = 48

Remember = Callable[[Image, Callable[[], Objects]], Sequence[np.ndarray]]
"""Gives the objects of a tile's pixels, which it may know from an earlier run."""


class Survey(NamedTuple):
    objects: Objects
    """In the raster's pixels."""
    overview: np.ndarray
    """A small RGB copy of what was read, with a fourth channel that is 0 where there is no data."""
    shrink: np.ndarray
    """From the raster's (x, y) to the overview's."""


class PlotCount(NamedTuple):
    prediction: Prediction
    square_metres: float
    """Of the part that has data."""


def survey(model: Model, raster: Raster, plots: Sequence[Plot], remember: Remember) -> Survey:
    """Reads only the tiles that touch a plot."""
    scale, find = _finder(model)
    shape = tuple(np.maximum(raster.size_at(scale), 1)[::-1].tolist())
    scales = scale * raster.stretch[None]
    tiles = tiles_of(shape)
    corners = np.array(tiles, float) / np.tile(scales, 2)
    boxes = shapely.box(*corners[:, :2].T, *(corners[:, :2] + corners[:, 2:]).T)
    touched = shapely.STRtree(boxes).query([plot.outline for plot in plots], "intersects")[1]
    tiles = [tiles[index] for index in np.unique(touched)]
    step = next(2**n for n in range(16) if math.prod(shape) / 4**n <= _OVERVIEW_PIXELS)
    overview = np.zeros((*(math.ceil(side / step) for side in shape), 4), np.uint8)

    def look(tile: Tile) -> Objects:
        pixels, valid = raster.read(tile, scale)
        if not valid.any():
            return NO_OBJECTS
        _paste(overview, np.dstack([pixels, valid.view(np.uint8)]), tile, step)
        return Objects(*remember(pixels, lambda: find(pixels, valid)))

    found = tqdm(
        in_threads(look, tiles, 3), total=len(tiles), unit="tile", disable=None, leave=False
    )
    objects = join(tiles, list(found), shape)
    return Survey(objects._replace(points=objects.points / scales), overview, scales / step)


def _finder(model: Model) -> tuple[float, Callable[[Image, np.ndarray], Objects]]:
    """The scale that the model works at, and what finds the objects in a tile of it."""
    if isinstance(model.config, FieldConfig):
        return model.config.scale, lambda pixels, _: fields.find_objects(model, pixels)
    from leafjax.counting.organs import organ_finder  # scikit-image is slow to import

    return organ_finder(model)


def _paste(overview: np.ndarray, pixels: np.ndarray, tile: Tile, step: int) -> None:
    top, left = (math.ceil((edge + HALO) / step) for edge in (tile.top, tile.left))
    own = pixels[top * step - tile.top : -HALO, left * step - tile.left : -HALO]
    shape = [math.ceil(side / step) for side in own.shape[1::-1]]
    place = overview[top : top + shape[1], left : left + shape[0]]
    place[:] = cv2.resize(own, shape, interpolation=cv2.INTER_AREA)[: len(place), : place.shape[1]]


def count_in_plots(
    model: Model, found: Survey, plots: Sequence[Plot], resolution: float
) -> Iterator[PlotCount]:
    by_y = np.argsort(found.objects.points[:, 1])
    x, y = found.objects.points[by_y].T
    for plot in plots:
        share = _share_with_data(plot.outline, found)
        if share < _LEAST_DATA:
            yield PlotCount(Prediction(0.0, flags=(flags.NO_DATA,), withheld=True), 0.0)
            continue
        _, top, _, bottom = plot.outline.bounds
        near = slice(*np.searchsorted(y, [top, bottom]))
        inside = by_y[near][shapely.contains_xy(plot.outline, x[near], y[near])]
        made = _prediction(model, found.objects.where(np.sort(inside)))
        made = made if share >= _ALL_DATA else made.flagged(flags.SOME_DATA)
        area = plot.outline.area * (resolution / 1000) ** 2
        yield PlotCount(made, area * (1 if share >= _ALL_DATA else share))


def _prediction(model: Model, objects: Objects) -> Prediction:
    if isinstance(model.config, FieldConfig):
        return calibrated(model, fields.as_prediction(model.config, objects))
    from leafjax.counting.organs import organs_in_plot

    return organs_in_plot(model, objects)


def _share_with_data(outline: shapely.Geometry, found: Survey) -> float:
    if not outline.area:
        return 0.0
    # A grid along the plot's own sides hits a thin, slanted one as well as any.
    corner, *ends = shapely.get_coordinates(shapely.oriented_envelope(outline))[[0, 1, 3]]
    steps = (np.indices((_SAMPLES_A_SIDE,) * 2).reshape(2, -1).T + 0.5) / _SAMPLES_A_SIDE
    spots = corner[None] + steps @ (np.array(ends) - corner[None])
    spots = spots[shapely.contains_xy(outline, *spots.T)]
    cells = np.floor(spots * found.shrink).astype(int)
    columns, rows = cells[((cells >= 0) & (cells < [found.overview.shape[1::-1]])).all(axis=1)].T
    return np.count_nonzero(found.overview[rows, columns, 3]) / max(len(spots), 1)
