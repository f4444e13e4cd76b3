"""Nothing of the user's is replaced, discarded, shadowed or given away."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import leafjax
from leafjax.io.files import write_own
from leafjax.models.folder import BUNDLED, digest
from leafjax.results.output_folder import open_output

NAMES = ("counts.csv", "report.html", "masks")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def publish(out, text):
    with open_output(out, "count", NAMES) as folder:
        (folder.staging / "masks").mkdir()
        for name in ("counts.csv", "report.html", "masks/a.png"):
            (folder.staging / name).write_text(text)
        folder.publish({})


def as_format_1(out):
    record = json.loads((out / "run.json").read_text())
    del record["digests"], record["sources"]
    (out / "run.json").write_text(json.dumps(record))
    for path in out.rglob("*"):
        os.utime(path, (1e9, 1e9))


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize("name", ["counts.csv", "report.html", "masks/a.png", "masks/mine.png"])
def test_no_edited_file_is_replaced(tmp_path, name, is_old):
    publish(tmp_path, "first")
    if is_old:
        as_format_1(tmp_path)
    (tmp_path / name).write_text("hours of work")
    before = contents(tmp_path)
    with pytest.raises(leafjax.LeafjaxError, match=f"{name.split('/')[0]} that was edited"):
        publish(tmp_path, "second")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("is_old", [False, True])
def test_untouched_results_are_replaced_also_after_a_look_and_a_move(tmp_path, is_old):
    publish(tmp_path / "out", "first")
    if is_old:
        as_format_1(tmp_path / "out")
    (tmp_path / "out/masks/.DS_Store").touch()
    moved = shutil.copytree(tmp_path / "out", tmp_path / "moved", copy_function=shutil.copy)
    publish(moved, "second")
    assert (moved / "masks/a.png").read_text() == "second"


def test_a_users_own_run_json_is_left_alone(tmp_path):
    (tmp_path / "run.json").write_text('{"task": "count", "files": ["run.json"]}')
    with pytest.raises(leafjax.LeafjaxError, match=r"run\.json that leafjax did not write"):
        publish(tmp_path, "first")


def test_a_single_file_is_replaced_only_while_it_is_as_leafjax_wrote_it(tmp_path):
    ours, theirs = tmp_path / "ours.csv", tmp_path / "theirs.csv"
    theirs.write_text("mine")
    for text in ("first", "second"):
        write_own({ours: text, theirs: "mine"}, tmp_path)
    with pytest.raises(leafjax.LeafjaxError, match=r"theirs\.csv is not as leafjax wrote it"):
        write_own({ours: "third", theirs: "other"}, tmp_path)
    assert (ours.read_text(), theirs.read_text()) == ("second", "mine")
    ours.write_text("edited")
    with pytest.raises(leafjax.LeafjaxError, match=r"ours\.csv is not as leafjax wrote it"):
        write_own({ours: "third"}, tmp_path)


def test_generated_plants_replace_no_labels(tmp_path):
    (tmp_path / "counts.csv").write_text("mine")
    with pytest.raises(leafjax.LeafjaxError, match=r"has counts\.csv already"):
        leafjax.write_rosettes(tmp_path, 1)
    assert contents(tmp_path) == {tmp_path / "counts.csv": b"mine"}


@pytest.fixture
def days(rosettes, tmp_path):
    """Two folders of other photos with the same names."""
    for number in range(4):
        file = tmp_path / f"photos/day{number // 2}/pot{number % 2}.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(rosettes / f"images/rosette000{number}.png", file)
    return tmp_path / "photos"


def test_other_photos_do_not_discard_a_folders_rows(days, table, tmp_path):
    out = tmp_path / "out"
    leafjax.count(days / "day0", out)
    before = (out / "counts.csv").read_bytes()
    for others, lacking in (days / "day1", "2 photos"), (days / "day0/pot0.png", "1 photo "):
        for command in leafjax.count, leafjax.autocount:
            with pytest.raises(leafjax.LeafjaxError, match=f"counts of {lacking}"):
                command(others, out)
    assert (out / "counts.csv").read_bytes() == before
    leafjax.count(days.rename(tmp_path / "moved"), out)
    assert len(table(out / "counts.csv")) == 4
    (out / "counts.csv").unlink()
    assert len(leafjax.count(tmp_path / "moved/day1", out)) == 2


def test_a_photo_may_be_retouched_and_an_unreadable_one_removed(days, tmp_path, caplog):
    (days / "broken.png").touch()
    leafjax.count(days, tmp_path / "out")
    (days / "broken.png").unlink()
    PIL.Image.new("RGB", (64, 64)).save(days / "day0/pot0.png")
    assert leafjax.count(days, tmp_path / "out")[0].count == 0
    assert "has changed, such as day0/pot0.png" in caplog.text


def test_results_of_format_1_know_their_photos_by_name(days, tmp_path):
    leafjax.count(days / "day0", tmp_path / "out")
    as_format_1(tmp_path / "out")
    with pytest.raises(leafjax.LeafjaxError, match=r"such as pot1\.png"):
        leafjax.count(days / "day0/pot0.png", tmp_path / "out")
    assert len(leafjax.count(days / "day0", tmp_path / "out")) == 2


def test_a_folder_is_not_shadowed_by_a_bundled_model(days, exit_status, tmp_path, monkeypatch):
    def model_of(*options):
        assert exit_status("count", days / "day0", "--out", "out", *options) == 0
        return json.loads(Path("out/run.json").read_text())["model"]["sha256"]

    monkeypatch.chdir(tmp_path)
    bundled, own = (digest(leafjax.load_model(name)) for name in ("rosette", "generated"))
    Path("rosette").mkdir()  # as for photos
    assert model_of("--model", "rosette") == bundled
    shutil.copytree(BUNDLED / "generated", "rosette", dirs_exist_ok=True)
    assert (model_of("--model", "rosette"), model_of()) == (own, bundled)
    assert digest(leafjax.load_model()) == bundled


def test_an_unproven_model_says_so_and_no_file_holds_an_absolute_path(
    field_model, dotted_fields, exit_status, table, tmp_path, capsys
):
    data, out = tmp_path / "data", tmp_path / "out"
    data.mkdir()
    for name in "abc":
        pixels = np.random.default_rng(ord(name)).integers(256, size=(96, 96, 3), dtype=np.uint8)
        PIL.Image.fromarray(pixels).save(data / f"{name}.png")
    (data / "points.csv").write_text("image,x,y\na.png,9,9\nb.png,40,40\nc.png,70,20\n")
    options = "--steps=2", "--from", field_model, "--images", data
    for _ in range(2):
        assert exit_status("train", data, "--out", out / "model", *options) == 0
    summary = capsys.readouterr().out
    assert "unproven: it was validated on too few objects" in summary
    assert "Count with it" not in summary
    (data / "broken.jpg").touch()
    assert exit_status("count", data, "--model", out / "model", "--out", out / "counts") == 1
    flags = [row["flag"] for row in table(out / "counts/counts.csv") if row["count"]]
    assert flags == ["unproven model"] * 3
    assert "unproven" in (out / "counts/report.html").read_text(encoding="utf-8")
    assert exit_status("evaluate", out / "model", dotted_fields, "--out", out / "scores") == 0
    private = os.fsencode(tmp_path.parent)
    assert [path for path, content in contents(out).items() if private in content] == []
