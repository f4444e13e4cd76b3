"""The objects of an orthomosaic, and each plot's share of them."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from tqdm import tqdm

from leafjax.io.geo.plot_files import Plot
from leafjax.io.geo.rasters import Raster
from leafjax.iteration import in_chunks
from leafjax.models import flags
from leafjax.models.counter import Model
from leafjax.models.inference import batch_size
from leafjax.models.prediction import Prediction
from leafjax.models.tiles import (
    HALO,
    LARGEST_SIDE,
    NO_OBJECTS,
    Objects,
    Tile,
    Tiling,
    join,
    tiles_of,
)

_OVERVIEW_PIXELS = 32_000_000
_LEAST_DATA, _ALL_DATA = 0.5, 0.97
_SAMPLES_A_SIDE = 48


class RasterSurvey(NamedTuple):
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


def survey_raster(tiling: Tiling, raster: Raster, plots: Sequence[Plot]) -> RasterSurvey:
    """Reads only the tiles that touch a plot."""
    scale = tiling.scale
    shape = tuple(np.maximum(raster.size_at(scale), 1)[::-1].tolist())
    scales = scale * raster.stretch[None]
    tiles = tiles_of(shape, LARGEST_SIDE + 12 * (tiling.halo - HALO), tiling.halo)
    corners = np.array(tiles, float) / np.tile(scales, 2)
    boxes = shapely.box(*corners[:, :2].T, *(corners[:, :2] + corners[:, 2:]).T)
    touched = shapely.STRtree(boxes).query([plot.outline for plot in plots], "intersects")[1]
    tiles = [tiles[index] for index in np.unique(touched)]
    step = next(2**n for n in range(16) if math.prod(shape) / 4**n <= _OVERVIEW_PIXELS)
    overview = np.zeros((*(math.ceil(side / step) for side in shape), 4), np.uint8)

    def look(batch: list[Tile]) -> list[Objects]:
        filled = {}
        for tile in batch:
            pixels, valid = raster.read(tile, scale)
            if valid.any():
                _paste(overview, np.dstack([pixels, valid.view(np.uint8)]), tile, step, tiling.halo)
                filled[tile] = pixels, valid
        found = iter(tiling.find(*zip(*filled.values(), strict=True)) if filled else ())
        return [next(found) if tile in filled else NO_OBJECTS for tile in batch]

    each = in_chunks(look, tiles, batch_size(LARGEST_SIDE**2), threads=3)
    found = tqdm(each, total=len(tiles), unit="tile", disable=None, leave=False)
    objects = join(tiles, list(found), shape, tiling.halo)
    return RasterSurvey(objects._replace(points=objects.points / scales), overview, scales / step)


def _paste(overview: np.ndarray, pixels: np.ndarray, tile: Tile, step: int, halo: int) -> None:
    top, left = (math.ceil((edge + halo) / step) for edge in (tile.top, tile.left))
    own = pixels[top * step - tile.top : -halo, left * step - tile.left : -halo]
    shape = [math.ceil(side / step) for side in own.shape[1::-1]]
    place = overview[top : top + shape[1], left : left + shape[0]]
    place[:] = cv2.resize(own, shape, interpolation=cv2.INTER_AREA)[: len(place), : place.shape[1]]


def count_in_plots(
    model: Model,
    tiling: Tiling,
    found: RasterSurvey,
    plots: Sequence[Plot],
    resolution: float,
) -> Iterator[PlotCount]:
    by_y = np.argsort(found.objects.points[:, 1])
    x, y = found.objects.points[by_y].T
    for plot in plots:
        share = _share_with_data(plot.outline, found)
        if share < _LEAST_DATA:
            yield PlotCount(Prediction.without_count(flags.NO_DATA), 0.0)
            continue
        _, top, _, bottom = plot.outline.bounds
        near = slice(*np.searchsorted(y, [top, bottom]))
        inside = by_y[near][shapely.contains_xy(plot.outline, x[near], y[near])]
        made = model.calibrated(tiling.total(found.objects.where(np.sort(inside))))
        made = made if share >= _ALL_DATA else made.flagged(flags.SOME_DATA)
        area = plot.outline.area * (resolution / 1000) ** 2
        yield PlotCount(made, area * (1 if share >= _ALL_DATA else share))


def _share_with_data(outline: shapely.Geometry, found: RasterSurvey) -> float:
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
