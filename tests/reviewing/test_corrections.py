import errno
import shutil

import numpy as np
import PIL.Image
import pytest
import scipy

import leafjax
from leafjax.api.review import serving
from leafjax.data.loading import read_samples
from leafjax.io.corrections import Correction, append_corrections, read_corrections
from leafjax.io.images import read_image
from leafjax.results.checks import Audit
from leafjax.synthetic.rosettes import generate_rosette

from scenes.fields import generate_field
from scenes.mosaics import write_mosaic
from scenes.trays import generate_tray

DOTS = [[100.0, 120.0], [150.0, 130.5]]


@pytest.fixture
def corrected(results, client):
    with serving(results) as address:
        client(address).save("a_1.png", points=DOTS)
        client(address).save("a_2.png", state="excluded", reason="=dead")
    return results


def by_name(table, folder):
    return {row["image"]: row for row in table(folder / "counts.csv")}


def test_every_table_has_the_corrections_and_the_other_rows_stay(results, client, table, request):
    before = by_name(table, results)["a_3.png"]
    rows = by_name(table, request.getfixturevalue("corrected"))
    assert [*rows["a_1.png"].values()] == ["a_1.png", "2", "2", "2", "2", "", "yes"]
    assert (rows["a_2.png"]["count"], rows["a_2.png"]["checked"]) == ("", "excluded: =dead")
    assert rows["a_3.png"] == before | {"checked": ""}
    points = [row for row in table(results / "points.csv") if row["checked"]]
    assert [[float(row["x"]), float(row["y"])] for row in points] == DOTS
    first, second, _ = table(results / "traits.csv")
    assert float(first["area"]) == sum(float(row["area"]) for row in points) > 0
    assert not second["area"] and "excluded: =dead" in (results / "report.html").read_text()


@pytest.mark.parametrize("number", [0, 1])
def test_a_plant_may_be_left_with_one_dot_or_none(results, client, table, number):
    with serving(results) as address:
        client(address).save("a_1.png", points=DOTS[:number])
    assert by_name(table, results)["a_1.png"]["count"] == str(number)


def test_a_photo_that_is_added_meanwhile_is_counted_too(results, client, table, tmp_path):
    with serving(results) as address:
        PIL.Image.fromarray(generate_rosette(9).image).save(tmp_path / "photos/b.png")
        client(address).save("a_1.png", points=DOTS)
    assert [row["checked"] for row in table(results / "counts.csv")] == ["yes", "", "", ""]


def test_a_count_that_its_progress_function_ends_changes_nothing(corrected, tmp_path):
    def impatient(rows):
        seen.append(rows)
        if rows == 2:
            raise RuntimeError

    before, seen = (corrected / "counts.csv").read_bytes(), []
    with pytest.raises(RuntimeError):
        leafjax.count(tmp_path / "photos", corrected, model="generated", progress=impatient)
    assert seen == [0, 1, 2] and (corrected / "counts.csv").read_bytes() == before


def test_they_outlast_a_move_more_photos_and_another_model(corrected, tmp_path, table, client):
    (moved := tmp_path / "moved").mkdir()
    for name in ("photos", "results"):
        shutil.move(tmp_path / name, moved)
    with serving(moved / "results") as address:
        assert client(address).row("a_1.png")["points"] == DOTS
    (moved / "more").mkdir()
    PIL.Image.fromarray(generate_rosette(9).image).save(moved / "more/b.png")
    leafjax.count([moved / "photos", moved / "more"], moved / "results", model="generated")
    rows = by_name(table, moved / "results")
    assert (rows["photos/a_1.png"]["count"], rows["more/b.png"]["checked"]) == ("2", "")


def test_those_of_a_changed_photo_are_kept_aside_and_reported(corrected, tmp_path, caplog):
    original = (file := tmp_path / "photos/a_1.png").read_bytes()
    PIL.Image.fromarray(generate_rosette(9).image).save(file)
    assert not leafjax.count(tmp_path / "photos", corrected)[0].checked
    assert "corrections of a_1.png are kept but not used" in caplog.text
    assert "kept but not used: a_1.png" in (corrected / "report.html").read_text()
    file.write_bytes(original)
    assert leafjax.count(tmp_path / "photos", corrected)[0].count == 2


def test_training_takes_only_the_checked_rows_and_growth_takes_them_as_exact(corrected):
    (sample,) = read_samples(corrected)
    assert (sample.name, sample.count, sample.points.tolist()) == ("a_1.png", 2, DOTS)
    (plant,) = leafjax.growth(corrected, pattern="{plant}_{day}.png").plants
    assert [each.flag == "corrected by hand" for each in plant.observations][:2] == [True, False]
    append_corrections(corrected, read_corrections(corrected)[:1])
    with pytest.raises(leafjax.LeafjaxError, match="lacks the latest corrections"):
        leafjax.growth(corrected, pattern="{plant}_{day}.png")


def test_a_stale_tab_and_a_full_disk_lose_nothing(results, client, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with serving(results) as address:
        page = client(address)
        page.save("a_1.png", points=DOTS)
        saved = (results / "corrections.jsonl").read_bytes()
        assert page.save("a_1.png", points=[], revision=0)[0] == 409
        with monkeypatch.context() as patch:
            patch.setattr("os.fsync", full)
            assert "No space left" in page.save("a_1.png", points=[])[1]
        assert page.row("a_1.png")["points"] == DOTS
    assert (results / "corrections.jsonl").read_bytes() == saved


def test_a_line_that_was_broken_off_spoils_no_other(tmp_path, caplog):
    line = Correction(state="checked", image="a.png", photo="0123")
    append_corrections(tmp_path, [line])
    with (tmp_path / "corrections.jsonl").open("ab") as file:
        file.write(b'{"state": "chec')
    append_corrections(tmp_path, [line])
    assert read_corrections(tmp_path) == [line, line] and "Line 2 " in caplog.text
    (tmp_path / "corrections.jsonl").write_text('{"version": 2}')
    with pytest.raises(leafjax.LeafjaxError, match="newer leafjax"):
        read_corrections(tmp_path)


def test_a_pot_is_corrected_and_trained_on_by_itself(tmp_path, client, table):
    PIL.Image.fromarray(image := generate_tray(0, (2, 3))[0]).save(tmp_path / "tray.png")
    leafjax.count(tmp_path / "tray.png", results := tmp_path / "results", tray=(2, 3))
    with serving(results) as address:
        points = client(address).row(title := "tray.png, row 2, column 3")["points"][:2]
        client(address).save(title, points=points)
    assert [row["checked"] for row in table(results / "counts.csv")] == [*[""] * 5, "yes"]
    (sample,) = read_samples(results)
    for (x, y), (across, down) in zip(np.int32(points), np.int32(sample.points), strict=True):
        assert (image[y, x] == read_image(sample.file)[down, across]).all()


def test_a_plot_is_corrected_and_trained_on_by_itself(tmp_path, client, table, crop):
    write_mosaic(tmp_path, generate_field(crop, 0, (160, 160))[0], (1, 2))
    options = {"model": "wheat", "plots": tmp_path / "plots.geojson", "scale": 1}
    leafjax.count(tmp_path / "field.tif", results := tmp_path / "results", **options)
    with serving(results) as address:
        client(address).save("Plot P2", points=[[200, 50]])
    assert [row["checked"] for row in table(results / "counts.csv")] == ["", "yes"]
    assert (results / "points.geojson").read_text().count('"P2"') == 1
    (sample,) = read_samples(results)
    assert (sample.points.tolist(), sample.resolution) == ([[48, 58]], pytest.approx(10, rel=0.01))


def test_a_rectangle_is_trained_on_and_changes_no_count(results, client, table, tmp_path):
    before, rectangle = by_name(table, results)["a_1.png"], [[90, 110], [160, 150]]
    with serving(results) as address:
        page = client(address)
        assert page.save("a_1.png", state="part", points=DOTS)[0] == 400
        page.save("a_1.png", state="part", points=DOTS, rectangle=rectangle)
        assert page.row("a_1.png")["count"] == int(before["count"])
    assert by_name(table, results)["a_1.png"] == before
    (sample,) = read_samples(results)
    assert sample.points.tolist() == [[10, 10], [60, 20.5]]
    whole = read_image(tmp_path / "photos/a_1.png")
    np.testing.assert_array_equal(read_image(sample.file), whole[110:150, 90:160])


def test_a_correction_holds_for_a_photo_that_a_model_refuses(corrected, tmp_path, monkeypatch):
    def refuse(*_):
        raise leafjax.LeafjaxError("It is too large.")

    monkeypatch.setattr("leafjax.jobs.photo_counts.predict_decoded", refuse)
    rows = leafjax.count(tmp_path / "photos", corrected, model="generated")
    assert [row.count for row in rows] == [2, None, None]


def test_only_random_draws_up_to_the_first_gap_tell_the_error(tmp_path, client, table):
    leafjax.write_rosettes(tmp_path / "data", 23, size=96)
    leafjax.count(tmp_path / "data/images", results := tmp_path / "results")
    with serving(results) as address:
        page = client(address)
        page.save("rosette0000.png", points=DOTS * 50)
        page.call("sample", {})
        drawn = sorted(
            (r for r in page.call("rows")["rows"] if r["drawn"]), key=lambda r: r["drawn"]
        )
        assert len(drawn) == 20 and "rosette0000.png" not in [row["title"] for row in drawn]
        for row in drawn[:10] + drawn[11:13]:
            page.save(row["title"], points=DOTS[:1] * (row["count"] + 3))
        assert "On 10 photos drawn at random" in (sentence := page.call("status")["sentence"])
        assert "error was 3.00 (95% CI 3.00 to 3.00) and the bias was -3.00" in sentence
    rest = [row for row in table(results / "counts.csv") if not row["checked"]]
    # Ten errors of 3 call for the largest multiple of the count's root among them.
    multiple = 3 / max(min(row["count"] for row in drawn[:10]), 1) ** 0.5 + 1e-9
    for count, high in ((int(row["count"]), int(row["high"])) for row in rest):
        assert high == int(count + multiple * max(count, 1) ** 0.5)


def test_the_interval_of_the_bias_is_students():
    errors = np.array([0, 1, -1, 2, 0, 0, 3, 1, -2, 1])
    low, high = scipy.stats.ttest_1samp(errors, 0).confidence_interval()
    assert f"+0.50 (95% CI {low:+.2f} to {high:+.2f})" in Audit(errors + 9, [9] * 10).sentence(
        "pot", "1"
    )
