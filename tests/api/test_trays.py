import cv2
import numpy as np
import PIL.Image
import pytest

import leafjax
from leafjax.models.flags import OFF_GRID, SEVERAL, UNCERTAIN_POSITION

from scenes.benches import Scene, photograph
from scenes.trays import generate_tray

EMPTY = {(1, 1), (1, 2), (1, 3), (1, 4), (3, 2)}


@pytest.fixture(scope="module")
def tray():
    return generate_tray(0, (4, 4), empty=EMPTY)


@pytest.mark.parametrize("layout", [True, "4x4"])
def test_empty_pots_count_zero_and_shift_no_one(tray, layout):
    image, true = tray
    rows = leafjax.count(image, tray=layout)
    assert [(row.row, row.col) for row in rows] == list(true)
    assert {(row.row, row.col) for row in rows if row.count == 0} == EMPTY
    assert np.mean([abs(row.count - true[row.row, row.col]) for row in rows]) < 0.8


def test_a_plant_keeps_its_place_when_the_tray_moves(tray):
    image, true = tray
    moved = cv2.warpAffine(
        image,
        cv2.getRotationMatrix2D((400, 700), 3, 0.97),
        image.shape[1::-1],
        borderMode=cv2.BORDER_REPLICATE,
    )
    rows = leafjax.count(moved, tray=True)
    assert [(row.row, row.col) for row in rows] == list(true)
    assert {(row.row, row.col) for row in rows if row.count == 0} == EMPTY


def test_a_grid_that_is_too_small_is_flagged_and_so_is_no_tray_option(tray):
    assert all(OFF_GRID in row.flags for row in leafjax.count(tray[0], tray=(2, 2)))
    assert SEVERAL in leafjax.count(tray[0])[0].flags


def test_regions_from_a_file_reach_the_tables(tray, tmp_path, exit_status, table):
    PIL.Image.fromarray(tray[0]).save(tmp_path / "tray.png")
    (tmp_path / "pots.csv").write_text(
        "Row;Column;X;Y;Width;Height\n7;1;60;60;300;300\n7;2;60;360;300;300\n"
    )
    assert (
        exit_status("count", tmp_path, "--tray", tmp_path / "pots.csv", "--out", tmp_path / "out")
        == 0
    )
    empty, planted = table(tmp_path / "out/counts.csv")
    assert (empty["count"], empty["row"], empty["col"]) == ("0", "7", "1")
    assert int(planted["count"]) == pytest.approx(tray[1][2, 1], abs=2)
    assert {point["col"] for point in table(tmp_path / "out/points.csv")} == {"2"}


def test_parts_of_a_run_join_to_one_grid_and_the_report_shows_it(tmp_path):
    """Loose pots leave no trace, so only the first photo tells that the second lacks a column."""
    scene, photos = Scene(4, (2, 4), "round", tray=None), tmp_path / "photos"
    photos.mkdir()
    for name, day, removed in ("a&b", 2, ()), ("c", 3, {(1, 1), (2, 1)}):
        image = photograph(scene, day, removed=removed, turn=day)[0]
        PIL.Image.fromarray(image).save(photos / f"{name}.png")
    (photos / "broken.png").write_text("no image")
    parts = [leafjax.count(photos, tmp_path / "out", tray=True, shard=(n, 3)) for n in (1, 2, 3)]
    assert len(parts[2]) == 6
    rows = leafjax.count(photos, tmp_path / "out", tray=True)
    leafjax.count(photos, tmp_path / "whole", tray=True)
    for name in "counts.csv", "points.csv", "report.html":
        assert (tmp_path / "out" / name).read_text() == (tmp_path / "whole" / name).read_text()
    assert list(map(repr, leafjax.count(photos, tray=True))) == list(map(repr, rows))
    assert [row.image for row in rows] == ["a&b.png"] * 8 + ["broken.png"] + ["c.png"] * 8
    assert [(row.row, row.col) for row in rows if row.count == 0] == [(1, 1), (2, 1)]
    assert not any(UNCERTAIN_POSITION in row.flags for row in rows)
    page = (tmp_path / "out/report.html").read_text()
    assert page.count(">2,4</text>") == 2
    assert "a&b" not in page


def test_few_plants_without_pots_are_counted_and_every_row_is_flagged():
    empty = {(1, 1), (1, 2), (2, 1), (2, 3)}
    image = photograph(Scene(2, (2, 3), "none", tray=200), 3, empty=empty)[0]
    rows = leafjax.count(image, tray=(2, 3))
    assert sum(row.count > 0 for row in rows) == 2
    assert all(UNCERTAIN_POSITION in row.flags for row in rows)


@pytest.mark.real_data
@pytest.mark.parametrize("layout", [True, (4, 5)])
def test_a_real_tray_has_19_plants_in_20_pots(real_data, layout):
    rows = leafjax.count(real_data / "tray", tray=layout)
    assert [(row.row, row.col) for row in rows] == [
        (r, c) for r in range(1, 5) for c in range(1, 6)
    ]
    assert [(row.row, row.col) for row in rows if row.count == 0] == [(1, 4)]
