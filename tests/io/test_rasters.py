import json

import numpy as np
import pyogrio.raw
import pytest
import rasterio
import shapely
from rasterio.enums import ColorInterp

from leafjax import LeafjaxError
from leafjax.data.dataset import Sample, check_samples, with_resolutions
from leafjax.io.geo.ground import read_ground
from leafjax.io.geo.plot_files import read_plots
from leafjax.io.geo.rasters import Raster, open_raster
from leafjax.io.images import read_image
from leafjax.models.object_scale import squared

from scenes.mosaics import CRS, NORTH, WEST

RGB = np.random.default_rng(0).integers(1, 255, size=(64, 96, 3), dtype=np.uint8)
PLACE = {"crs": CRS, "transform": rasterio.Affine(0.01, 0, WEST, 0, -0.01, NORTH)}
BOXES = [shapely.box(WEST + x, NORTH - 0.5, WEST + x + 0.2, NORTH) for x in (0, 0.3, 0.6)]
same = np.testing.assert_array_equal


@pytest.fixture
def write(tmp_path):
    def write(values, names=(), roles=(), tags=(), **profile):
        size = dict(zip(("height", "width", "count"), values.shape, strict=True))
        path = tmp_path / "field.tif"
        with rasterio.open(path, "w", dtype=values.dtype, **size, **PLACE | profile) as file:
            if roles:
                file.colorinterp = [ColorInterp[role] for role in roles]
            file.write(values.transpose(2, 0, 1))
            for number, name in enumerate(names, 1):
                file.set_band_description(number, name)
            for number, each in enumerate(tags, 1):
                file.update_tags(number, **each)
        return path

    return write


def window(path, box=(0, 0, 96, 64)):
    with open_raster(path) as dataset:
        return Raster(dataset).read(box, 1.0)


@pytest.mark.parametrize("factor", [np.uint8(1), np.uint16(16), np.float32(1 / 255)])
@pytest.mark.parametrize(
    "naming",
    [
        {"names": ["Blue", "Green", "Red", "NIR"]},
        {"names": ["Blue", "Green", "Red", "NIR"], "profile": "GeoTIFF"},  # in field.tif.aux.xml
        {"roles": ["blue", "green", "red", "undefined"], "photometric": "minisblack"},
        {"tags": [{"wavelength": length} for length in (475, 560, 668, 842)]},
        {"tags": [{"ns": "IMAGERY", "CENTRAL_WAVELENGTH_UM": n} for n in (0.48, 0.56, 0.66, 0.8)]},
    ],
)
def test_bands_are_taken_by_name_and_infrared_is_no_alpha(write, naming, factor):
    infrared = RGB[..., 0] * (np.indices((64, 96))[1] > 40)
    path = write(np.dstack([RGB[..., ::-1], infrared]) * factor, **naming)
    same(window(path)[0], RGB)
    same(read_image(path), RGB)
    assert read_ground(path).resolution == pytest.approx(10, rel=1e-3)


def test_a_fourth_band_that_gdal_calls_alpha_dims_nothing(write):
    path = write(np.dstack([RGB, RGB[..., 0]]))
    same(window(path)[0], RGB)
    same(read_image(path), RGB)
    feathered = np.tile(np.uint8([0, 51, *[255] * 94]), (64, 1))
    same(read_image(write(np.dstack([RGB, feathered])))[:, 1], RGB[:, 1] // 5)


@pytest.mark.parametrize("read", [window, read_image])
def test_unnamed_bands_and_false_colour_are_refused(write, read):
    for values, names in (np.dstack([RGB, RGB[..., 0]]).astype("u2"), ()), (RGB, ["NIR", "R", "G"]):
        with pytest.raises(LeafjaxError, match=r"field\.tif: its . bands .* not named red"):
            read(write(values, names))


def test_a_dark_tile_is_on_the_scale_of_the_whole_raster(write):
    picture = np.hstack([RGB // 32 + 1, RGB])
    same(window(write(picture * np.uint16(200)))[0], (picture[:, :96] * np.uint16(200)) >> 8)


@pytest.mark.parametrize(
    ("factor", "gap", "stated"),
    [
        (np.float32(1 / 255), np.nan, None),
        (np.float32(1), -9999, None),
        (np.float32(1 / 255), 9999, 9999),
        (np.uint16(16), 65535, None),
        (np.uint16(16), 60000, 60000),
        (np.int16(16), -32768, -32768),
    ],
)
def test_gaps_are_left_out_of_the_scale_and_the_data(write, factor, gap, stated):
    values = RGB * factor
    values[:, 48:] = gap
    pixels, valid = window(path := write(values, nodata=stated))
    assert valid[:, :47].all() and not valid[:, 48:].any()
    same(pixels[:, :47], RGB[:, :47])
    same(read_image(path)[:, :48], RGB[:, :48])


def test_a_labelled_photo_in_degrees_is_made_square_with_its_dots(write):
    picture = np.zeros_like(RGB)
    picture[40:44, 20:24] = 255
    path = write(picture, crs="EPSG:4326", transform=rasterio.Affine(1e-7, 0, 9, 0, -1e-7, 60))
    dataset = check_samples([Sample("a", path, "set", points=np.array([[22.0, 42.0]]))])
    sample = squared(*with_resolutions(dataset, required=True))
    image = read_image(sample.file)
    # At 60 degrees north, a degree is 55.80 km across and 111.41 km along.
    sides = np.multiply(image.shape[:2], sample.resolution)
    assert sides == pytest.approx([64 * 11.141, 96 * 5.580], rel=0.01)
    centre = np.argwhere(image[..., 0] > 127).mean(axis=0)[::-1] + 0.5
    assert sample.points[0] == pytest.approx(centre, abs=0.5)


@pytest.mark.parametrize(
    ("unit", "expected"), [('"metre",1', 10), ('"foot",0.3048', 3.048), ('"centimetre",0.01', 0.1)]
)
def test_the_resolution_in_a_local_system(write, unit, expected):
    assert read_ground(write(RGB, crs=f'LOCAL_CS["site",UNIT[{unit}]]')).resolution == expected


@pytest.fixture
def names(write, tmp_path):
    def names(file="a.geojson", ids=(None,) * 3, key=None, **columns):
        if file.endswith("json"):
            features = [
                {"type": "Feature", "geometry": box.__geo_interface__}
                | {"properties": {name: values[n] for name, values in columns.items()}}
                | ({} if ids[n] is None else {"id": ids[n]})
                for n, box in enumerate(BOXES)
            ]
            collection = {"type": "FeatureCollection", "features": features}
            (tmp_path / file).write_text(json.dumps(collection))
        else:
            arrays = [
                np.array(v, object if isinstance(v[0], str) else int) for v in columns.values()
            ]
            options = {
                "geometry_type": "Polygon",
                "crs": CRS,
                "layer_options": key and {"FID": key},
            }
            pyogrio.raw.write(tmp_path / file, shapely.to_wkb(BOXES), arrays, [*columns], **options)
        with open_raster(write(RGB)) as dataset:
            plots = read_plots(tmp_path / file, dataset)
        return [plot.name for plot in sorted(plots, key=lambda plot: plot.outline.bounds)]

    return names


@pytest.mark.filterwarnings("ignore:Normalized")
@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"ids": [3, 1, 2]}, "3 1 2"),
        ({"ids": ["007", 7, "B"]}, "007 7 B"),
        ({"ids": [0, 1, 2], "Plot ID": ["01", "1", "NA"]}, "01 1 NA"),
        ({"plot": ["2024/03/01", "2024/03/02", "2024/03/03"]}, "2024/03/01 2024/03/02 2024/03/03"),
        ({"plot": [1, 2, 1], "unique_id": ["a", "b", "c"]}, "a b c"),
        ({"file": "a.shp", "plot_number": [3, 1, 2]}, "3 1 2"),
        ({"file": "a.shp", "Id": [0, 0, 0], "PLOT_IDENTIFIER": ["03", "01", "02"]}, "03 01 02"),
        ({"file": "a.shp", "Id": [0, 0, 0]}, "1 2 3"),
        ({"file": "a.gpkg", "key": "plot_id", "plot_id": [9, 4, 6], "id": [1, 2, 3]}, "9 4 6"),
        ({"file": "a.gpkg", "fid": [9, 4, 6]}, "9 4 6"),
        ({"file": "a.shp", "OBJECTID": [9, 4, 6]}, "9 4 6"),
        ({"fid": [9, 4, 6]}, "9 4 6"),
    ],
)
def test_plots_keep_their_ids(names, given, expected):
    assert names(**given) == expected.split()


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"ids": [5, 5, 6]}, "feature id is 5 for 2 plots"),
        ({"ids": [5, None, 6]}, "feature id is empty for feature 2"),
        ({"ids": [0, 1, 2], "plot": ["a", " ", "c"]}, "plot is empty for feature 2"),
        ({"file": "a.gpkg", "plot_no": [7, 8, 7]}, "plot_no is 7 for 2 plots"),
    ],
)
def test_repeated_or_missing_ids_are_not_renumbered(names, given, cause):
    with pytest.raises(LeafjaxError, match=cause):
        names(**given)
