"""A field's plots, from a vector file."""

import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyogrio
import pyogrio.raw
import rasterio.warp
import shapely
from rasterio.io import DatasetReader

from leafjax.data.sample import Points
from leafjax.data.tables import MOST_TABLE_BYTES, column_name
from leafjax.data.views import moved
from leafjax.errors import LeafjaxError

log = logging.getLogger(__name__)

MOST_PLOTS = 200_000
_DRIVERS = {".geojson": "GeoJSON:", ".json": "GeoJSON:", ".gpkg": "", ".shp": ""}
_NAME_COLUMNS = ("plot", "plotid", "plotname", "plotno", "plotnumber", "name", "id", "uniqueid")
_FAR_AWAY = 1e9


class Plot(NamedTuple):
    name: str
    outline: shapely.Geometry
    """In the raster's pixels."""
    attributes: dict[str, object]


def read_plots(path: Path, dataset: DatasetReader) -> list[Plot]:
    crs, shapes, columns = _read(path)
    kinds = shapely.get_dimensions(shapes)
    if not len(shapes) or (kinds != 2).any():
        which = f"its feature {np.argmax(kinds != 2) + 1} is none" if len(shapes) else "it has none"
        raise LeafjaxError(f"{path} needs a polygon for each plot, and {which}.")
    # GeoJSON that names no system is read as degrees, whatever its numbers are.
    in_degrees = crs is not None and rasterio.CRS.from_user_input(crs).is_geographic
    if crs is None or (in_degrees and np.abs(shapely.total_bounds(shapes)).max() > 360):
        log.warning("%s names no coordinate system, so the raster's is taken", path)
        crs = dataset.crs

    def to_pixels(corners: Points) -> Points:
        try:
            projected = np.transpose(rasterio.warp.transform(crs, dataset.crs, *corners.T))
        except rasterio._err.CPLE_BaseError as error:
            raise LeafjaxError(f"Cannot bring {path} into the raster's system: {error}") from error
        projected = np.clip(projected, -_FAR_AWAY, _FAR_AWAY)
        return moved(projected, np.reshape(tuple(~dataset.transform), (3, 3))[:2])

    outlines = shapely.make_valid(shapely.transform(shapes, to_pixels))
    return [
        Plot(name, outline, {column: values[index] for column, values in columns.items()})
        for index, (name, outline) in enumerate(
            zip(_names(columns, len(shapes)), outlines, strict=True)
        )
    ]


def _read(path: Path) -> tuple[str | None, np.ndarray, dict[str, list[object]]]:
    if path.suffix.lower() not in _DRIVERS:
        raise LeafjaxError(f"{path} is no GeoJSON, shapefile (.shp) or GeoPackage.")
    if path.stat().st_size > MOST_TABLE_BYTES:
        raise LeafjaxError(f"{path} is larger than {MOST_TABLE_BYTES:,} bytes.")
    source = f"{_DRIVERS[path.suffix.lower()]}{path.resolve()}"
    try:
        layers = [name for name, kind in pyogrio.list_layers(source) if kind is not None]
        if len(layers) != 1:
            raise LeafjaxError(f"{path} must have one layer of plots, not: {', '.join(layers)}.")
        about, _, shapes, values = pyogrio.raw.read(
            source, layers[0], force_2d=True, max_features=MOST_PLOTS + 1, datetime_as_string=True
        )
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise LeafjaxError(f"Cannot read the plots in {path}: {error}") from error
    if len(shapes) > MOST_PLOTS:
        raise LeafjaxError(f"{path} has more than {MOST_PLOTS:,} plots.")
    columns = {
        name: [_plain(value) for value in column.tolist()]
        for name, column in zip(about["fields"], values, strict=True)
    }
    return about["crs"], shapely.from_wkb(shapes, on_invalid="ignore"), columns


def _plain(value: object) -> object:
    """A column of whole numbers with a gap arrives as floats."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else value if np.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)


def _names(columns: dict[str, list[object]], number: int) -> list[str]:
    """From a column that tells all plots apart, or else their numbers from 1."""
    by_name = {column_name(name): values for name, values in columns.items()}
    for values in (by_name[name] for name in _NAME_COLUMNS if name in by_name):
        if len({*values} - {None}) == number:
            return list(map(str, values))
    return [str(position + 1) for position in range(number)]
