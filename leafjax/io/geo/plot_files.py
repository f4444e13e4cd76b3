"""A field's plots, from a vector file."""

import json
import logging
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyogrio
import pyogrio.raw
import rasterio.transform
import rasterio.warp
import shapely
from rasterio.io import DatasetReader

from leafjax.errors import LeafjaxError
from leafjax.io.arrays import Points
from leafjax.io.geo.plot_ids import Columns, plot_names
from leafjax.io.geo.rasters import is_local, metres_to_unit
from leafjax.io.tables import MOST_TABLE_BYTES

log = logging.getLogger(__name__)

MOST_PLOTS = 200_000
_DRIVERS = {".geojson": "GeoJSON:", ".json": "GeoJSON:", ".gpkg": "", ".shp": ""}
_FAR_AWAY = 1e9


class Plot(NamedTuple):
    name: str
    outline: shapely.Geometry
    """In the raster's pixels."""
    attributes: dict[str, object]


class _Layer(NamedTuple):
    crs: str | None
    shapes: np.ndarray
    columns: Columns
    keys: list[object]
    """The features' own ids, outside their attributes."""


def read_plots(path: Path, dataset: DatasetReader) -> list[Plot]:
    stated, shapes, columns, keys = _read(path)
    kinds = shapely.get_dimensions(shapes)
    if not len(shapes) or (kinds != 2).any():
        which = f"its feature {np.argmax(kinds != 2) + 1} is none" if len(shapes) else "it has none"
        raise LeafjaxError(f"{path} needs a polygon for each plot, and {which}.")
    crs = _system(path, stated, shapes, dataset.crs)

    def to_pixels(corners: Points) -> Points:
        try:
            if is_local(crs):
                units = (metres_to_unit(crs) or 1) / (metres_to_unit(dataset.crs) or 1)
                projected = corners * units
            else:
                projected = np.transpose(rasterio.warp.transform(crs, dataset.crs, *corners.T))
        except rasterio._err.CPLE_BaseError as error:
            raise LeafjaxError(f"Cannot bring {path} into the raster's system: {error}") from error
        projected = np.clip(projected, -_FAR_AWAY, _FAR_AWAY)
        rows, columns = rasterio.transform.rowcol(dataset.transform, *projected.T, op=np.positive)
        return np.column_stack([columns, rows])

    outlines = shapely.make_valid(shapely.transform(shapes, to_pixels))
    return [
        Plot(name, outline, {column: values[index] for column, values in columns.items()})
        for index, (name, outline) in enumerate(
            zip(plot_names(columns, keys, path), outlines, strict=True)
        )
    ]


def _system(path: Path, stated: str | None, shapes: np.ndarray, own: rasterio.CRS) -> rasterio.CRS:
    """That of the plots, where `own` is the raster's."""
    crs = None if stated is None else rasterio.CRS.from_user_input(stated)
    # GeoJSON that names no system is read as degrees, whatever its numbers are.
    cannot_be_degrees = is_local(own) or np.abs(shapely.total_bounds(shapes)).max() > 360
    if (
        crs is None
        or "undefined" in crs.wkt[:40].lower()
        or (crs.is_geographic and cannot_be_degrees)
    ):
        log.warning("%s names no coordinate system, so the raster's is taken", path)
        return own
    if is_local(crs) != is_local(own):
        raise LeafjaxError(
            f"Only one of {path} and the raster is in a local coordinate system, so neither can "
            "be placed on the other. Draw the plots in the raster's system."
        )
    return crs


def _read(path: Path) -> _Layer:
    if path.suffix.lower() not in _DRIVERS:
        raise LeafjaxError(f"{path} is no GeoJSON, shapefile (.shp) or GeoPackage.")
    if path.stat().st_size > MOST_TABLE_BYTES:
        raise LeafjaxError(f"{path} is larger than {MOST_TABLE_BYTES:,} bytes.")
    source = f"{_DRIVERS[path.suffix.lower()]}{path.resolve()}"
    try:
        layers = [name for name, kind in pyogrio.list_layers(source) if kind is not None]
        if len(layers) != 1:
            raise LeafjaxError(f"{path} must have one layer of plots, not: {', '.join(layers)}.")
        about = pyogrio.read_info(source, layers[0], force_feature_count=True)
        if about["features"] > MOST_PLOTS:
            raise LeafjaxError(f"{path} has more than {MOST_PLOTS:,} plots.")
        if about["driver"] == "GeoJSON":
            return _Layer(about["crs"], *_geojson(json.loads(path.read_bytes())))
        _, keys, shapes, values = pyogrio.raw.read(
            source, layers[0], force_2d=True, datetime_as_string=True, return_fids=True
        )
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, ValueError) as error:
        raise LeafjaxError(f"Cannot read the plots in {path}: {error}") from error
    columns = {
        name: [_plain(value) for value in column.tolist()]
        for name, column in zip(about["fields"], values, strict=True)
    }
    # A GeoPackage's key is a column to its user. A shapefile's is only the feature's place.
    if (key := about["fid_column"]) and key.lower() != "fid":
        columns = {key: keys.tolist()} | columns
    own = keys.tolist() if key else [None] * len(shapes)
    return _Layer(about["crs"], shapely.from_wkb(shapes, on_invalid="ignore"), columns, own)


def _geojson(document: dict[str, Any]) -> tuple[np.ndarray, Columns, list[object]]:
    """GDAL would renumber repeated and missing ids, and rewrite a name like 12-03-01 as a date."""
    features = document.get(
        "features", [document if "geometry" in document else {"geometry": document}]
    )
    if not all(isinstance(feature, dict) for feature in features):
        raise ValueError("one of its features is no JSON object")
    rows = [own if isinstance(own := each.get("properties"), dict) else {} for each in features]
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: [_plain(row.get(name)) for row in rows] for name in names}
    shapes = np.array([_shape(feature.get("geometry")) for feature in features], object)
    return shapely.force_2d(shapes), columns, [_plain(each.get("id")) for each in features]


def _shape(geometry: Any) -> shapely.Geometry | None:
    try:
        return shapely.geometry.shape(geometry)
    except (AttributeError, LookupError, TypeError, ValueError, shapely.errors.ShapelyError):
        return None  # reported with its number


def _plain(value: object) -> object:
    """A column of whole numbers with a gap arrives as floats."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else value if np.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
