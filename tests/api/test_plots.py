import importlib.util
import json
from unittest.mock import Mock

import cv2
import numpy as np
import pyogrio.raw
import pytest
import rasterio
import rasterio.warp
import shapely
from scipy.spatial import KDTree

import leafjax
from leafjax.data.geometry import moved
from leafjax.io.files import write_csv
from leafjax.io.geo.rasters import ground_of, open_raster
from leafjax.jobs.plot_counts import open_orthomosaic, views_of_plots

from scenes.fields import generate_field
from scenes.mosaics import CRS, NORTH, WEST, write_mosaic

SIDE, GRID = 400, (2, 5)


@pytest.fixture(scope="module")
def plot(crop):
    drawn = (generate_field(crop._replace(cover=0.02), n, (SIDE, SIDE)) for n in range(100, 999))
    return next(field for field in drawn if np.abs(field[1] - SIDE / 2).max() < SIDE / 2 - 12)


@pytest.fixture
def field(plot, tmp_path):
    write_mosaic(tmp_path, plot[0], GRID)
    return tmp_path


@pytest.fixture
def count(field, field_model):
    def count(raster="field.tif", plots="plots.geojson", out=None):
        return leafjax.count(field / raster, out, model=field_model, plots=field / plots)

    return count


def rewrite(field, change, **profile):
    with rasterio.open(field / "field.tif") as source:
        bands, profile = change(source.read()), source.profile | profile
    size = {"count": len(bands), "height": bands.shape[1], "width": bands.shape[2]}
    with rasterio.open(field / "other.tif", "w", **profile | size | {"dtype": bands.dtype}) as file:
        file.write(bands)
    return "other.tif"


def test_each_plot_gets_its_count_its_attributes_and_its_points_in_place(
    field, field_model, plot, exit_status, table
):
    options = "--model", field_model, "--plots", field / "plots.geojson", "--out", field / "out"
    assert exit_status("count", field / "field.tif", *options) == 0
    rows, heads = table(field / "out/counts.csv"), len(plot[1])
    assert [(row["plot"], row["plot_row"]) for row in rows[4:6]] == [("P5", "1"), ("P6", "2")]
    assert {row["count"] for row in rows} == {str(heads)}
    # A metre of this grid is 1.0004 metres of ground.
    assert float(rows[0]["per_m2"]) == pytest.approx(heads / (4 * 1.0004) ** 2, rel=1e-4)

    about, _, shapes, (names, _) = pyogrio.raw.read(field / "out/points.geojson")
    degrees = shapely.get_coordinates(shapely.from_wkb(shapes))[names == "P7"]
    metres = np.transpose(rasterio.warp.transform(about["crs"], CRS, *degrees.T))
    true = [[WEST, NORTH]] + (plot[1] + SIDE) * [[0.01, -0.01]]
    assert KDTree(metres).query(true)[0].max() < 0.04


@pytest.mark.parametrize(("file", "crs"), [("a.shp", "EPSG:3857"), ("a.gpkg", "EPSG:4326")])
def test_plots_in_other_files_and_systems(field, count, plot, file, crs):
    about, _, shapes, values = pyogrio.raw.read(field / "plots.geojson")
    outlines = shapely.transform(
        shapely.from_wkb(shapes), lambda xy: np.transpose(rasterio.warp.transform(CRS, crs, *xy.T))
    )
    pyogrio.raw.write(
        field / file,
        shapely.to_wkb(outlines),
        values,
        about["fields"],
        geometry_type="Polygon",
        crs=crs,
    )
    assert [row.count for row in count(plots=file)] == [len(plot[1])] * 10


def test_tiles_16_bits_and_another_resolution_change_no_count(field, count, plot):
    def finer(bands):
        return np.stack([cv2.resize(band, None, fx=2.5, fy=2.5) for band in bands]) * np.uint16(257)

    transform = rasterio.Affine(0.004, 0, WEST, 0, -0.004, NORTH)
    tiled = {"tiled": True, "blockxsize": 256, "blockysize": 256}
    rows = count(rewrite(field, finer, transform=transform, **tiled))
    assert [row.count for row in rows] == [len(plot[1])] * 10


def test_a_geotiff_counted_whole_is_rescaled_too(plot, field_model, tmp_path):
    write_mosaic(tmp_path, cv2.resize(plot[0], None, fx=4, fy=4), (1, 1), metres=0.0025)
    assert leafjax.count(tmp_path / "field.tif", model=field_model)[0].count == len(plot[1])


@pytest.mark.parametrize("marking", ["nodata", "alpha", "white", "cropped"])
def test_plots_without_data_are_flagged_and_not_given_zero(field, count, plot, marking):
    edge = round(3.8 * SIDE)

    def hide(bands):
        if marking == "alpha":
            bands = np.concatenate([bands, np.full_like(bands[:1], 255)])
            bands[3, :, edge:] = 0
        else:
            bands[:, :, edge:] = 255 if marking == "white" else 7
        return bands[:, :, :edge] if marking == "cropped" else bands

    profile = {"nodata": {"nodata": 7}, "alpha": {"photometric": "rgb", "alpha": "yes"}}
    *_, whole, partly, outside = count(
        rewrite(field, hide, **profile.get(marking, {})), out=field / "o"
    )
    assert (whole.count, whole.flags) == (len(plot[1]), ())
    assert (partly.flag, partly.area_m2) == (
        "partly outside the data",
        pytest.approx(12.8, rel=0.03),
    )
    assert (outside.count, outside.per_m2, outside.flag) == (None, None, "outside the data")


def test_attributes_stay_text(field, count, table):
    plots = json.loads((field / "plots.geojson").read_text())
    plots["features"][0]["properties"] = {"plot_id": "=<b>ブ", "count": "+1,\n2"}
    (field / "plots.geojson").write_text(json.dumps(plots))
    count(out=field / "out")
    first = table(field / "out/counts.csv")[0]
    assert (first["plot"], first["plot_count"]) == ("'=<b>ブ", "'+1,\n2")
    assert "=<b>" not in (field / "out/report.html").read_text(encoding="utf-8")


def test_autocount_counts_plots_with_no_labels(field, plot):
    rows, model, _ = leafjax.autocount(
        field / "field.tif", field / "out", plots=field / "plots.geojson"
    )
    assert [row.count for row in rows] == [len(plot[1])] * 10
    assert model.counter.resolution == pytest.approx(10, rel=1e-3)


def test_the_resolution_of_a_raster_in_degrees(field):
    place = {"crs": "EPSG:4326", "transform": rasterio.Affine(2e-7, 0, 9, 0, -1e-7, 60)}
    with open_raster(field / rewrite(field, np.copy, **place)) as dataset:
        # At 60 degrees north, a degree is 55.80 km across and 111.41 km along.
        resolution = ground_of(dataset).resolution
        assert resolution == pytest.approx((2 * 5.580 * 11.141) ** 0.5, rel=1e-3)


def redraw_plots(field, transform, **members):
    """The same plots, for the same picture with another transform from its present pixels."""
    plots = json.loads((field / "plots.geojson").read_text())
    for feature in plots["features"]:
        (ring,) = feature["geometry"]["coordinates"]
        pixels = (np.array(ring) - [[WEST, NORTH]]) / [[0.01, -0.01]]
        ring[:] = moved(pixels, np.reshape(tuple(transform), (3, 3))[:2]).tolist()
    del plots["crs"]
    (field / "plots.geojson").write_text(json.dumps(plots | members))


def test_pixels_that_are_not_square_change_no_count_area_or_place(field, count, plot):
    # At 60 degrees north, a degree is 55.80 km across and 111.41 km along.
    square = rasterio.Affine(0.01 / 55_800, 0, 9, 0, -0.01 / 111_412, 60)
    redraw_plots(field, square)

    def wider(bands):
        return np.stack([cv2.resize(band, None, fx=2, fy=1) for band in bands])

    narrow = rasterio.Affine(square.a / 2, 0, 9, 0, square.e, 60)
    raster = rewrite(field, wider, crs="EPSG:4326", transform=narrow)
    rows = count(raster, out=field / "out")
    assert [row.count for row in rows] == [len(plot[1])] * 10
    assert rows[6].area_m2 == pytest.approx(16, rel=1e-3)
    assert KDTree(rows[6].points / [[2, 1]]).query(plot[1] + SIDE)[0].max() < 4

    example = (plot[1][0] + SIDE) * [2, 1]
    with open_orthomosaic({"a": field / raster}, field / "plots.geojson") as opened:
        views, ((x, y),) = views_of_plots(opened, [tuple(example)])
    true_x, true_y = plot[1][0].astype(int)
    assert views[0][int(y), int(x)] == pytest.approx(plot[0][true_y, true_x], abs=30)


def test_a_whole_geotiff_with_narrow_pixels_is_made_square(plot, field_model, tmp_path):
    write_mosaic(tmp_path, cv2.resize(plot[0], None, fx=4, fy=1), (1, 1))
    narrow = rasterio.Affine(0.0025, 0, WEST, 0, -0.01, NORTH)
    file = tmp_path / rewrite(tmp_path, np.copy, transform=narrow)
    (row,) = leafjax.count(file, model=field_model)
    assert row.count == len(plot[1])
    assert KDTree(row.points / [[4, 1]]).query(plot[1])[0].max() < 4


def test_validation_points_are_in_a_narrow_geotiffs_own_pixels(field_model, crop, table, tmp_path):
    dots, narrow = [("image", "x", "y")], rasterio.Affine(0.0025, 0, WEST, 0, -0.01, NORTH)
    (tmp_path / "data").mkdir()
    for number in range(2):
        image, points = generate_field(crop, number, (192, 256))
        write_mosaic(tmp_path, cv2.resize(image, None, fx=4, fy=1), (1, 1))
        (tmp_path / rewrite(tmp_path, np.copy, transform=narrow)).rename(
            tmp_path / f"data/{number}.tif"
        )
        dots += [(f"{number}.tif", 4 * x, y) for x, y in points.tolist()]
    write_csv(tmp_path / "data/points.csv", dots)
    leafjax.train(tmp_path / "data", tmp_path / "model", start=field_model, steps=1)
    rows = table(tmp_path / "model/centres.csv")
    true = [dot[1:] for dot in dots if dot[0] == rows[0]["image"]]
    gaps = KDTree(true).query([(float(row["x"]), float(row["y"])) for row in rows])[0]
    assert len(rows) > 0.8 * len(true) and np.median(gaps) < 6


def test_a_broken_off_count_of_plots_goes_on_from_its_tiles(field, count, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("leafjax.jobs.plot_counts.field_map", Mock(side_effect=KeyboardInterrupt))
        count(out=field / "out")
    expected = [row.points.tolist() for row in count()]
    monkeypatch.setattr("leafjax.models.inference._COMPILED", None)
    assert [row.points.tolist() for row in count(out=field / "out")] == expected


def test_a_local_coordinate_system(field, count, plot):
    local = rasterio.Affine(0.01, 0, 0, 0, -0.01, 8)
    raster = rewrite(field, np.copy, crs='LOCAL_CS["site",UNIT["metre",1]]', transform=local)
    with pytest.raises(leafjax.LeafjaxError, match="Draw the plots in the raster's system"):
        count(raster)
    redraw_plots(field, local)
    rows = count(raster, out=field / "out")
    assert {(row.count, row.area_m2) for row in rows} == {(len(plot[1]), 16)}
    about, _, shapes, (names, _) = pyogrio.raw.read(field / "out/points.geojson")
    metres = shapely.get_coordinates(shapely.from_wkb(shapes))[names == "P1"]
    assert "site" in about["crs"]
    assert KDTree(metres).query([[0, 8]] + plot[1] * [[0.01, -0.01]])[0].max() < 0.04


def test_wrong_inputs_are_named(field, count, monkeypatch):
    (field / "cut.geojson").write_text((field / "plots.geojson").read_text()[:300])
    (field / "dot.json").write_text('{"type": "Point", "coordinates": [1, 2]}')
    (field / "cut.tif").write_bytes((field / "field.tif").read_bytes()[:900_000])
    for given, cause in [
        ({"plots": "cut.geojson"}, "Cannot read the plots"),
        ({"plots": "dot.json"}, "needs a polygon"),
        ({"raster": "cut.tif"}, "Cannot read .*cut.tif"),
        ({"raster": rewrite(field, np.copy, crs=None)}, "no coordinate system"),
    ]:
        with pytest.raises(leafjax.LeafjaxError, match=cause):
            count(**given)
    with pytest.raises(leafjax.LeafjaxError, match="need a field model"):
        leafjax.count(field / "field.tif", plots=field / "plots.geojson")
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(leafjax.LeafjaxError, match=r'pip install -e "\.\[geo\]"'):
        count(plots="plots.geojson")


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("raster", "plots", "number", "first_vertex"),
    [
        ("pliman/lettuce.tif", "pliman/lettuce_plots.geojson", 6, "M10.5 27.7"),
        ("pliman/soy_ortho.tif", "pliman/soy_ortho_plots.geojson", 15, "M7.5 4"),
        ("plantcv/rgb.tif", "plantcv/square_crop_with_plotname.geojson", 2, "M196.0 115.5"),
    ],
)
def test_real_orthomosaics(real_data, field_model, tmp_path, raster, plots, number, first_vertex):
    folder = real_data / "formats/orthomosaic"
    rows = leafjax.count(folder / raster, tmp_path, model=field_model, plots=folder / plots)
    assert len({row.plot for row in rows if row.count is not None}) == number
    assert first_vertex in (tmp_path / "report.html").read_text(encoding="utf-8")
