"""Counting the plots of an orthomosaic. Importing this needs the geo extra."""

import contextlib
import functools
import hashlib
import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from leafjax.errors import LeafjaxError
from leafjax.io.arrays import Image
from leafjax.io.geo.plot_files import Plot, read_plots
from leafjax.io.geo.rasters import LONGITUDE_LATITUDE, Raster, is_local, open_raster, to_crs, to_map
from leafjax.io.photos import Photo
from leafjax.jobs.output import GEOJSON_FILE, Output
from leafjax.layouts.plots import count_in_plots, survey_raster
from leafjax.models import flags
from leafjax.models.counter import Model
from leafjax.models.familiarity import Adaptation
from leafjax.models.tiles import Objects
from leafjax.report.plot_maps import field_map, plot_picture
from leafjax.results.checks import as_checked
from leafjax.results.rows import CountRow, points_geojson

log = logging.getLogger(__name__)

_VIEWS, _VIEW_SIDES = 10, (320, 1024)


class Orthomosaic(NamedTuple):
    name: str
    raster: Raster
    plots: list[Plot]


@contextlib.contextmanager
def open_orthomosaic(photos: Mapping[str, Photo], plots: Path) -> Iterator[Orthomosaic]:
    (name, file), *others = photos.items()
    if others or not isinstance(file, Path):
        raise LeafjaxError("Plots are counted in one orthomosaic file at a time, with one page.")
    with open_raster(file) as dataset:
        yield Orthomosaic(name, Raster(dataset), read_plots(plots, dataset))


def count_plots(
    output: Output,
    mosaic: Orthomosaic,
    model: Model,
    name: str,
    *,
    zoom: float | None,
    **sections: Any,
) -> None:
    raster, plots = mosaic.raster, mosaic.plots
    if zoom is None and model.counter.ground_resolution is None:
        log.warning(
            "The model does not know its ground resolution, so the raster's %.3g mm a pixel is "
            "taken to be it. If it is not, give --scale.",
            raster.resolution,
        )
    output.begin(model, name, scale=zoom, resolution=raster.resolution)
    model = model.scaled(raster.resolution, zoom)
    adaptation = Adaptation()
    if model.familiarity is not None and (views := _views(mosaic, ())[0]):
        digest = hashlib.sha256(b"views" + b"".join(view.tobytes() for view in views)).digest()
        adaptation = output.recall(Adaptation, digest) or output.keep(
            digest, model.adapted(views)[0]
        )
        model = model.scaled(None, adaptation.zoom)
    if (tiling := model.counter.tiling(model.variables)) is None:
        raise LeafjaxError(f"The model {name} counts whole photos, not plots.")

    def find(tiles: Sequence[Image], valid: Sequence[np.ndarray]) -> list[Objects]:
        output.tell_progress()
        digests = [hashlib.sha256(tile.data).digest() if output.folder else b"" for tile in tiles]
        known = [output.recall(Objects, digest) for digest in digests]
        new = [index for index, objects in enumerate(known) if objects is None]
        found = iter(
            tiling.find([adaptation.exposed(tiles[n]) for n in new], [valid[n] for n in new])
        )
        return [old or output.keep(d, next(found)) for d, old in zip(digests, known, strict=True)]

    survey = survey_raster(tiling._replace(find=find), raster, plots)
    counts = count_in_plots(model, tiling, survey, plots, raster.resolution)
    for plot, (made, area) in zip(plots, counts, strict=True):
        made = made if adaptation.is_familiar or made.withheld else made.flagged(flags.UNFAMILIAR)
        area_m2 = float(f"{area:.6g}") or None
        if check := output.check_of(mosaic.name, plot=plot.name):
            made = as_checked(made, check, None)
        outline = tuple(map(tuple, shapely.get_coordinates(plot.outline).tolist()))
        row = CountRow(
            mosaic.name,
            made,
            plot=plot.name,
            area_m2=area_m2,
            attributes=plot.attributes,
            outline=outline,
        )
        output.add(row, None if output.folder is None else plot_picture(survey, plot))
    if output.folder is not None:
        system = raster.dataset.crs.wkt if is_local(raster.dataset.crs) else None
        place = to_map if system else functools.partial(to_crs, crs=LONGITUDE_LATITUDE)
        geojson = points_geojson(output.rows, functools.partial(place, raster.dataset), system)
        output.stage(GEOJSON_FILE, geojson)
        sections["field_map"] = field_map(survey, plots, output.rows)
    output.finish({"plots": len(plots)}, fields=True, **sections)


def views_of_plots(
    mosaic: Orthomosaic, examples: Sequence[tuple[float, float]]
) -> tuple[list[Image], list[tuple[float, float]]]:
    """Pictures for AutoCount to learn from, and the examples' places in the first."""
    views, places = _views(mosaic, examples)
    if not views:
        raise LeafjaxError(f"No plot lies on the data of {mosaic.name}.")
    return views, places


def _views(
    mosaic: Orthomosaic, examples: Sequence[tuple[float, float]]
) -> tuple[list[Image], list[tuple[float, float]]]:
    size, stretch = mosaic.raster.size_at(1.0), mosaic.raster.stretch
    examples = [(x * stretch[0], y * stretch[1]) for x, y in examples]
    boxes = np.array([plot.outline.bounds for plot in mosaic.plots]).reshape(-1, 2, 2)
    boxes = np.clip(np.nan_to_num(boxes) * stretch[None, None], 0, size[None, None])
    boxes = boxes[(boxes[:, 1] > boxes[:, 0]).all(axis=1)]
    boxes = boxes[:: max(1, math.ceil(len(boxes) / _VIEWS))]
    windows = [(box.mean(axis=0), np.clip(box[1] - box[0], *_VIEW_SIDES)) for box in boxes]
    if examples:
        windows.insert(0, (np.mean(examples, axis=0), np.full(2, _VIEW_SIDES[1])))
    views, origin = [], np.zeros(2)
    for position, (middle, sides) in enumerate(windows):
        sides = np.minimum(sides, size).astype(int)
        corner = np.clip(middle - sides / 2, 0, size - sides).astype(int)
        pixels, valid = mosaic.raster.read((*corner, *sides), 1.0)
        origin = corner if position == 0 else origin
        if valid.mean() > 0.5 or (examples and position == 0 and valid.any()):
            pixels[~valid] = np.median(pixels[valid], axis=0)
            views.append(pixels)
    return views, [(x - origin[0], y - origin[1]) for x, y in examples]
