import base64
import json
import math
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import PIL.Image
import pytest

import leafjax
from leafjax.io.files import files_in
from leafjax.jobs import output
from leafjax.models.counter import Model
from leafjax.report.scores import metrics_table

from scenes.mosaics import write_mosaic
from scenes.painted import PaintedCounter, paint, painted_model

STORED = Path(__file__).parents[1] / "stored"
MODEL = painted_model()
PLANT = [(10, 10, 13, 6), (30, 30, 5, 4), (40, 50, 25, 8)]
"""Leaves of 78, 20 and 200 pixels, which are 13, 5 and 25 long."""
OTHER = [(100, 20, 5, 4), (110, 40, 13, 6)]
TRAITS = "area,diameter,perimeter,convex_hull_area,compactness,hue,centre_x,centre_y,unit"


def read(path):
    return np.asarray(PIL.Image.open(path))


def column(rows, name):
    return [row[name] for row in rows]


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in files_in(folder)}


@pytest.fixture
def photos(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    PIL.Image.fromarray(paint(PLANT, OTHER)).save(folder / "=a.png")
    PIL.Image.fromarray(paint()).save(folder / "empty.png")
    (folder / "torn.png").write_text("no image")
    return folder


@pytest.fixture
def pots(tmp_path):
    """The right-hand plant comes first, and the last pot is outside the photo."""
    regions = "1,1,80,0,80,70\n1,2,0,0,80,70\n2,1,0,70,80,30\n2,2,900,0,80,70\n"
    (tmp_path / "pots.csv").write_text("row,col,x,y,width,height\n" + regions)
    return tmp_path / "pots.csv"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_traits_points_and_masks_describe_the_same_leaves(photos, out):
    plant, _, torn = leafjax.count(photos, out, model=MODEL, masks=True)
    header, first, *others = (out / "traits.csv").read_text().splitlines()
    assert header == f"image,{TRAITS}"
    assert first.startswith(f"'=a.png,298,{math.hypot(54, 47):.3f},{34 + 14 + 62}.0,")
    assert others == ["empty.png,0,0.0,0.0,0.0,,,,,px", "torn.png,,,,,,,,,"]
    assert (plant.traits.area, plant.lengths.tolist(), torn.traits) == (298, [13, 5, 25], None)
    assert (out / "points.csv").read_text().splitlines()[:2] == [
        "image,x,y,score,area,length,unit",
        "'=a.png,16.5,13.0,0.9,78,13.0,px",
    ]
    mask = read(out / "masks/=a.png.png")
    assert mask.dtype == np.uint16
    np.testing.assert_array_equal(mask, paint(PLANT)[..., 2])
    np.testing.assert_array_equal(read(out / "masks/empty.png.png"), np.zeros((100, 160)))
    assert len(files_in(out / "masks")) == 2


def test_a_tray_has_one_mask_in_the_order_of_its_points(photos, pots, out, table):
    leafjax.count(photos / "=a.png", out, model=MODEL, tray=pots, masks=True, resolution=0.5)
    traits, points, counts = (table(out / f"{name}.csv") for name in ("traits", "points", "counts"))
    assert ",".join(traits[0]) == f"image,row,col,{TRAITS}"
    assert all(column(traits, key) == column(counts, key) for key in ("image", "row", "col"))
    assert column(traits, "area") == ["24.5", "74.5", "0", ""]
    assert ",".join(points[0]) == "image,x,y,score,row,col,area,length,unit"
    assert column(points, "length") == ["2.5", "6.5", "6.5", "2.5", "12.5"]
    np.testing.assert_array_equal(read(out / "masks/=a.png.png"), paint(OTHER + PLANT)[..., 2])
    assert "at 0.5 mm to a pixel" in (out / "report.html").read_text()


@pytest.mark.parametrize(
    ("hidden", "least", "kept", "interval"),
    [
        (0, 2.5, [0, 1, 2], (2, 4)),
        (0, 3, [0, 2], (1, 3)),
        (2, 3, [0, 2], (1, 5)),
        (0, 99, [], (0, 1)),
    ],
)
def test_short_leaves_leave_the_count_the_points_and_the_mask_but_not_the_traits(
    out, table, hidden, least, kept, interval
):
    options = {"model": painted_model(hidden), "resolution": 0.5}
    (whole,) = leafjax.count(paint(PLANT), **options)
    (row,) = leafjax.count(paint(PLANT), out, min_leaf=least, masks=True, **options)
    assert (row.count, row.detected, (row.low, row.high)) == (len(kept), len(kept), interval)
    assert (row.traits, row.flags) == (whole.traits, whole.flags)
    np.testing.assert_array_equal(row.points, whole.points[kept])
    assert list(map(float, column(table(out / "points.csv"), "area"))) == list(whole.areas[kept])
    expected = paint([PLANT[n] for n in kept])[..., 2]
    np.testing.assert_array_equal(read(out / "masks/array0.png"), expected)
    assert f"Only leaves of {least} mm or more" in (out / "report.html").read_text()


def test_short_leaves_leave_a_trays_mask(pots, out):
    options = {"tray": pots, "masks": True, "resolution": 1, "min_leaf": 6}
    rows = leafjax.count(paint(PLANT, OTHER), out, model=MODEL, **options)
    assert [row.count for row in rows] == [1, 2, 0, None]
    expected = paint([OTHER[1], PLANT[0], PLANT[2]])[..., 2]
    np.testing.assert_array_equal(read(out / "masks/array0.png"), expected)


def test_a_geotiff_states_its_resolution_unless_the_user_does(tmp_path):
    pytest.importorskip("rasterio")
    write_mosaic(tmp_path, paint(PLANT), (1, 1), metres=0.002)
    (row,) = leafjax.count(tmp_path / "field.tif", model=MODEL, min_leaf=11)
    assert (row.count, row.traits.unit) == (2, "mm")
    assert row.traits.area == pytest.approx(4 * 298, rel=0.01)
    assert leafjax.count(tmp_path / "field.tif", model=MODEL, resolution=1)[0].traits.area == 298


def test_a_field_model_takes_the_resolution_for_its_scale(caplog):
    model, photo = leafjax.load_model(STORED / "autocount2"), STORED / "heads/images/0.png"
    leafjax.count(photo, model=model, resolution=8)
    assert "--resolution changes nothing" in caplog.text
    known = Model(model.counter.override({"resolution": 4}), model.variables)
    given, scaled, plain = (
        leafjax.count(photo, model=known, **options)[0].points.tolist()
        for options in ({"resolution": 8}, {"scale": 2}, {})
    )
    assert given == scaled != plain


@pytest.mark.parametrize("is_tray", [False, True])
def test_a_run_in_parts_gives_the_same_files(photos, pots, tmp_path, monkeypatch, is_tray):
    options = {"model": MODEL, "tray": is_tray and pots}
    leafjax.count(photos, tmp_path / "whole", masks=True, **options)
    leafjax.count(photos, tmp_path / "added", shard=(1, 1), **options)
    leafjax.count(photos, tmp_path / "added", masks=True, **options)
    for part in 1, 2:
        leafjax.count(photos, tmp_path / "parts", masks=True, shard=(part, 2), **options)
    monkeypatch.delattr(PaintedCounter, "all_plants")
    leafjax.count(photos, tmp_path / "parts", masks=True, **options)
    assert Path("masks/=a.png.png") in (whole := contents(tmp_path / "whole"))
    assert contents(tmp_path / "parts") == contents(tmp_path / "added") == whole


def test_a_later_run_leaves_no_stale_traits_or_masks_and_spares_edited_ones(photos, out):
    leafjax.count(photos, out, model=MODEL, masks=True)
    assert len(leafjax.count([photos, out], model=MODEL)) == 3  # masks are no photos
    leafjax.count(photos, out, model=STORED / "rosette2")
    assert set(map(str, contents(out))) == {"counts.csv", "points.csv", "report.html", "run.json"}
    assert (out / "points.csv").read_text().startswith("image,x,y,score\n")
    leafjax.count(photos, out, model=MODEL)
    (out / "traits.csv").write_text("image,area\n")
    with pytest.raises(leafjax.LeafjaxError, match=r"traits\.csv that was edited"):
        leafjax.count(photos, out, model=MODEL)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": STORED / "rosette2", "masks": True}, "no outlines of leaves, which --masks"),
        ({"model": STORED / "rosette2", "min_leaf": 1, "resolution": 1}, "which --min-leaf needs"),
        ({"min_leaf": 1}, r"pixel in =a\.png is unknown\. Give --resolution"),
        ({"resolution": 0}, "--resolution takes millimetres, more than 0, and not 0"),
        ({"resolution": 1, "min_leaf": math.nan}, "--min-leaf takes millimetres"),
        ({"masks": True, "out": None}, "they need `out`"),
        ({"model": STORED / "autocount2", "plots": "a", "resolution": 1}, "its own resolution"),
    ],
)
def test_what_cannot_be_measured_is_refused_before_any_work(photos, out, options, message):
    with pytest.raises(leafjax.LeafjaxError, match=message):
        leafjax.count(photos, **{"out": out, "model": MODEL} | options)
    assert not out.exists()


def test_a_model_of_autocount_has_masks_to_give(out):
    leafjax.count(STORED / "heads/images/0.png", out, model=STORED / "autocount2", masks=True)
    assert read(out / "masks/0.png.png").max() == 16


def test_the_command_names_the_unit(photos, out, exit_status, capsys, monkeypatch):
    monkeypatch.setattr("leafjax.api.count.load_model", lambda _: MODEL)
    command = "count", photos / "=a.png", "--out", out
    assert exit_status(*command) == 0
    assert "traits.csv, in pixels; --resolution MM" in capsys.readouterr().out
    assert "Sizes are in pixels" in (out / "report.html").read_text()
    assert exit_status(*command, "--masks", "--resolution", 2, "--min-leaf", 20) == 0
    assert re.search(r"a.png: 2 \(1 to 3\).*in millimetres", capsys.readouterr().out, re.DOTALL)
    run = json.loads((out / "run.json").read_text())
    assert (run["masks"], run["resolution"], run["min_leaf"]) == (True, 2, 20)


def test_the_report_draws_each_leaf_in_the_page_or_beside_it(out, monkeypatch):
    leafjax.count(paint(PLANT), out, model=MODEL)
    page = (out / "report.html").read_text()
    drawing = base64.b64decode(re.search(r'svg\+xml;base64,([^"]+)', page)[1])
    svg = ElementTree.fromstring(drawing)
    assert f'<svg viewBox="{svg.get("viewBox")}">' in page
    shapes = [re.findall(r"\d+,\d+", path.get("d")) for path in svg.findall(".//{*}path")]
    assert set(shapes[0]) == {"10,10", "22,10", "22,15", "10,15"}
    assert sum(map(bool, shapes)) == 3
    monkeypatch.setattr(output, "_MOST_BYTES_IN_THE_PAGE", 0)
    leafjax.count(paint(PLANT), out, model=MODEL)
    assert 'src="leafjax_pictures/0.svg"' in (out / "report.html").read_text()
    assert (out / "leafjax_pictures/0.svg").read_bytes() == drawing


def test_points_with_sizes_are_read_back_as_points(photos, out, tmp_path):
    (row,) = leafjax.count(photos / "=a.png", out, model=MODEL, resolution=0.1)
    for source in out, out / "points.csv":
        points = leafjax.convert(source, tmp_path / "converted.csv")
        np.testing.assert_array_equal(points["=a.png"], row.points)


@pytest.mark.parametrize("is_tray", [False, True])
def test_growth_finds_the_rate_of_area_in_the_folder_and_in_the_rows(tmp_path, pots, out, is_tray):
    (photos := tmp_path / "series").mkdir()
    for day in range(5):
        leaves = [(5, 5, 4 * 2**day, 10), (5, 30, 4 * 2**day, 5)]
        PIL.Image.fromarray(paint(leaves)).save(photos / f"p_{day}.png")
    rows = leafjax.count(photos, out, model=MODEL, resolution=0.1, tray=is_tray and pots)
    for number, source in enumerate([out, rows]):
        pattern, into = "p_{day}.png" if is_tray else "{plant}_{day}.png", tmp_path / str(number)
        growth = leafjax.growth(source, into, pattern=pattern, trait="area")
        rates = [plant.rate[0] for plant in growth.plants if plant.rate]
        assert rates == [pytest.approx(math.log(2), rel=1e-3)]
        assert "Area (mm²)" in (into / "report.html").read_text()


def test_evaluation_shows_the_scores_of_masks(tmp_path, out, exit_status, capsys, monkeypatch):
    for folder in "images", "labels":
        (tmp_path / "data" / folder).mkdir(parents=True)
    PIL.Image.fromarray(paint([(0, 0, 9, 10), (50, 0, 9, 10)])).save(tmp_path / "data/images/a.png")
    true = paint([(0, 0, 10, 10), (50, 0, 10, 10)])[..., 2]
    PIL.Image.fromarray(true).save(tmp_path / "data/labels/a.png")
    (tmp_path / "data/counts.csv").write_text("image,count\na.png,2\n")
    monkeypatch.setattr("leafjax.api.evaluate.load_model", lambda _: MODEL)
    monkeypatch.setattr("leafjax.api.evaluate.read_run", lambda *_: None)
    assert exit_status("evaluate", "rosette", tmp_path / "data", "--out", out) == 0
    assert "SBD 0.95, FBD 0.95, area off by 10.0%" in capsys.readouterr().out
    assert "<dd>-10.0%</dd><dt>bias of area" in (out / "report.html").read_text()
    printed = metrics_table(json.loads((out / "metrics.json").read_text()))
    assert re.search(r"0\.947 +\| 0\.947 +\| 10\.0%", printed)
