"""The pictures of an orthomosaic's report: each plot, and the map of all."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from leafjax.io.geo.plot_files import Plot
from leafjax.layouts.plots import RasterSurvey
from leafjax.report.pictures import Picture, data_address, jpeg
from leafjax.results.rows import CountRow

_PLOT_SIDE, _MAP_SIDE = 900, 1600
_MARGIN = 0.04


class MapPlot(NamedTuple):
    row: CountRow
    outline: str
    x: float
    y: float


class FieldMap(NamedTuple):
    source: str
    box: Sequence[float]
    plots: list[MapPlot]
    lettering: float


def plot_picture(found: RasterSurvey, plot: Plot) -> Picture | None:
    picture = _view(found, plot.outline.bounds, _PLOT_SIDE)
    return picture and picture._replace(outline=_path(plot.outline))


def field_map(
    found: RasterSurvey, plots: Sequence[Plot], rows: Sequence[CountRow]
) -> FieldMap | None:
    drawn = [
        (plot.outline, row) for plot, row in zip(plots, rows, strict=True) if plot.outline.area
    ]
    outlines = [outline for outline, _ in drawn]
    if not drawn or (picture := _view(found, shapely.total_bounds(outlines), _MAP_SIDE)) is None:
        return None
    marks = [MapPlot(row, _path(o), *o.point_on_surface().coords[0]) for o, row in drawn]
    breadth = float(np.median(2 * shapely.area(outlines) / shapely.length(outlines)))
    lettering = min(0.7 * breadth, max(picture.box[2:]) / 25)
    return FieldMap(data_address(picture.jpeg, "jpeg"), picture.box, marks, lettering)


def _view(found: RasterSurvey, bounds: Sequence[float], side: int) -> Picture | None:
    corners = np.nan_to_num(np.reshape(bounds, (2, 2))) * found.shrink
    corners += np.array([[-1], [1]]) * (1 + _MARGIN * np.ptp(corners, axis=0).max())
    start, stop = np.clip(corners, 0, [found.overview.shape[1::-1]]).astype(int)
    pixels = found.overview[start[1] : stop[1], start[0] : stop[0]]
    if not pixels[..., 3].any():
        return None
    left, top, width, height = (np.array([start, stop - start]) / found.shrink).round(1).flat
    # The dots are drawn in the raster's pixels, so the picture takes their shape again.
    size = (stop - start) * found.shrink.min() / found.shrink[0]
    size = np.maximum(size * min(1, side / size.max()), 1).round().astype(int)
    shown = cv2.resize(pixels, size.tolist(), interpolation=cv2.INTER_AREA)
    return Picture(jpeg(shown[..., :3]), (float(left), float(top), float(width), float(height)))


def _path(outline: shapely.Geometry) -> str:
    rings = map(shapely.get_coordinates, shapely.get_rings(shapely.get_parts(outline)))
    return "".join("M" + " ".join(f"{x:.1f} {y:.1f}" for x, y in ring.tolist()) for ring in rings)
