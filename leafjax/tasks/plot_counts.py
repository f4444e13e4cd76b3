"""Counting the plots of an orthomosaic. Importing this needs the geo extra."""

import contextlib
import dataclasses
import hashlib
import json
import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from leafjax.counting.plots import count_in_plots, survey
from leafjax.counting.rows import Counted, counted
from leafjax.data.photos import Photo
from leafjax.data.plots import Plot, read_plots
from leafjax.data.rasters import LONGITUDE_LATITUDE, Raster, is_local, open_raster, to_crs, to_map
from leafjax.data.sample import Image
from leafjax.errors import LeafjaxError
from leafjax.models.folder import Model
from leafjax.report.plots import field_map, plot_picture
from leafjax.tasks.output import GEOJSON_FILE, Output

log = logging.getLogger(__name__)

_VIEWS, _VIEW_SIDES = 10, (128, 1024)


class Field(NamedTuple):
    name: str
    raster: Raster
    plots: list[Plot]


@contextlib.contextmanager
def open_field(photos: Mapping[str, Photo], plots: Path) -> Iterator[Field]:
    (name, file), *others = photos.items()
    if others or not isinstance(file, Path):
        raise LeafjaxError("Plots are counted in one orthomosaic file at a time, with one page.")
    with open_raster(file) as dataset:
        yield Field(name, Raster(dataset), read_plots(plots, dataset))


def count_plots(
    output: Output, field: Field, model: Model, name: str, *, zoom: float | None, **sections: Any
) -> None:
    raster, plots = field.raster, field.plots
    if zoom is None and model.config.resolution_known is None:
        log.warning(
            "The model does not know its ground resolution, so the raster's %.3g mm a pixel is "
            "taken to be it. If it is not, give --scale.",
            raster.resolution,
        )
    output.begin(model, name, scale=zoom, resolution=raster.resolution)
    model = model.at_resolution(raster.resolution) if zoom is None else model.zoomed(zoom)

    def digest(pixels: Image) -> bytes:
        return hashlib.sha256(pixels.data).digest()

    found = survey(model, raster, plots, lambda tile, work: output.once(lambda: digest(tile), work))
    for plot, (made, area) in zip(
        plots, count_in_plots(model, found, plots, raster.resolution), strict=True
    ):
        row = dataclasses.replace(
            counted(field.name, made),
            plot=plot.name,
            area_m2=float(f"{area:.6g}") or None,
            attributes=plot.attributes,
        )
        output.add(row, None if output.folder is None else plot_picture(found, plot))
    if output.folder is not None:
        output.stage(GEOJSON_FILE, _geojson(output.rows, raster))
        sections["field_map"] = field_map(found, plots, output.rows)
    output.finish({"plots": len(plots)}, fields=True, **sections)


def _geojson(rows: Sequence[Counted], raster: Raster) -> str:
    """In longitude and latitude, as the format's standard asks, unless the raster has none."""
    dataset, features, head = raster.dataset, [], '"type":"FeatureCollection"'
    if local := is_local(dataset.crs):
        head += f',"crs":{json.dumps({"type": "name", "properties": {"name": dataset.crs.wkt}})}'
    for row in rows:
        if row.points is None or row.scores is None or not len(row.points):
            continue
        points, plot = row.points, json.dumps(row.plot)
        places = to_map(dataset, points) if local else to_crs(dataset, points, LONGITUDE_LATITUDE)
        features += [
            f'{{"type":"Feature","properties":{{"plot":{plot},"score":{score:.3f}}},'
            f'"geometry":{{"type":"Point","coordinates":[{x:.9f},{y:.9f}]}}}}'
            for (x, y), score in zip(places.tolist(), row.scores.tolist(), strict=True)
        ]
    return f'{{{head},"features":[\n' + ",\n".join(features) + "\n]}\n"


def views_of_plots(
    field: Field, examples: Sequence[tuple[float, float]]
) -> tuple[list[Image], list[tuple[float, float]]]:
    """Pictures for AutoCount to learn from, and the examples' places in the first."""
    size, stretch = field.raster.size_at(1.0), field.raster.stretch
    examples = [(x * stretch[0], y * stretch[1]) for x, y in examples]
    boxes = np.array([plot.outline.bounds for plot in field.plots]).reshape(-1, 2, 2)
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
        pixels, valid = field.raster.read((*corner, *sides), 1.0)
        origin = corner if position == 0 else origin
        if valid.mean() > 0.5 or (examples and position == 0 and valid.any()):
            pixels[~valid] = np.median(pixels[valid], axis=0)
            views.append(pixels)
    if not views:
        raise LeafjaxError(f"No plot lies on the data of {field.name}.")
    return views, [(x - origin[0], y - origin[1]) for x, y in examples]
