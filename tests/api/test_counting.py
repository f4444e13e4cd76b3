import html.parser
import json
import subprocess
import sys

import numpy as np
import PIL.Image
import pytest

import leafjax
from leafjax.jobs import output
from leafjax.synthetic.rosettes import generate_rosette

PLANT = generate_rosette(3, seed=5).image


def tags(path):
    found = []
    parser = html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(path.read_text(encoding="utf-8"))
    return found


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos/day1").mkdir(parents=True)
    PIL.Image.fromarray(PLANT).save(tmp_path / "photos/day1/a.png")
    PIL.Image.fromarray(generate_rosette(4, seed=5).image).save(tmp_path / "photos/b.JPG")
    return tmp_path / "photos"


def test_the_command_writes_what_python_returns(exit_status, table, photos, tmp_path):
    assert exit_status("count", photos, "--out", tmp_path / "out") == 0
    rows, points = leafjax.count(photos), table(tmp_path / "out/points.csv")
    assert [row.image for row in rows] == ["b.JPG", "day1/a.png"]
    for row, written in zip(rows, table(tmp_path / "out/counts.csv"), strict=True):
        assert list(written) == ["image", "count", "low", "high", "detected", "flag"]
        assert written == {name: str(getattr(row, name)) for name in written}
        assert row.low <= row.count <= row.high
        own = [[float(p["x"]), float(p["y"])] for p in points if p["image"] == row.image]
        np.testing.assert_allclose(own, row.points, atol=0.006)
    run = json.loads((tmp_path / "out/run.json").read_text())
    assert (run["model"]["name"], len(run["model"]["sha256"])) == ("rosette", 64)
    assert "cotyledons" in (tmp_path / "out/report.html").read_text()
    assert len(list((tmp_path / "out").iterdir())) == 5


def test_every_encoding_of_a_picture_gives_its_count_and_points(tmp_path):
    colour = PIL.Image.fromarray(PLANT[:, 20:])
    palette, grey = colour.quantize(), colour.convert("L")
    turned = PIL.Image.Exif()
    turned[0x0112] = 6
    colour.convert("RGBA").save(tmp_path / "colour alpha.PNG")
    colour.save(tmp_path / "colour.TIF")
    colour.save(tmp_path / "colour.WebP", lossless=True)
    colour.rotate(90, expand=True).save(tmp_path / "colour turned.png", exif=turned)
    colour.rotate(90, expand=True).save(tmp_path / "colour turned.tiff", exif=turned)
    palette.save(tmp_path / "palette.png")
    grey.save(tmp_path / "grey.png")
    grey.convert("LA").save(tmp_path / "grey alpha.png")
    PIL.Image.fromarray(np.asarray(grey) * np.uint16(257)).save(tmp_path / "grey deep.tiff")
    arrays = [np.asarray(picture.convert("RGB")) for picture in (colour, palette, grey)]
    clean = dict(zip("cpg", leafjax.count(arrays), strict=True))
    rows = leafjax.count(tmp_path)
    assert len(rows) == 9
    for row in rows:
        assert row.count == clean[row.image[0]].count > 0
        np.testing.assert_array_equal(row.points, clean[row.image[0]].points)


def test_broken_files_get_a_flag_and_no_count_and_the_rest_go_on(
    exit_status, table, photos, tmp_path, capsys
):
    (photos / "cut.jpg").write_bytes((photos / "b.JPG").read_bytes()[:2000])
    (photos / "empty.png").touch()
    (photos / "gone.png").symlink_to(tmp_path / "nowhere")
    assert exit_status("count", photos, "--out", tmp_path / "out") == 1
    rows = {row["image"]: row for row in table(tmp_path / "out/counts.csv")}
    for name in ("cut.jpg", "empty.png", "gone.png"):
        assert list(rows[name].values()) == [name, "", "", "", "", "unreadable"]
    assert int(rows["day1/a.png"]["count"]) > 0
    assert "cut.jpg" in capsys.readouterr().err
    page = (tmp_path / "out/report.html").read_text()
    assert page.index("gone.png") < page.index("b.JPG")


def test_file_names_stay_text(table, photos, tmp_path):
    name = '=1+1,"<img src=x onerror=y>\nブ.png'
    (photos / "day1/a.png").rename(photos / name)
    leafjax.count(photos, tmp_path / "out")
    assert f"'{name}" in [row["image"] for row in table(tmp_path / "out/counts.csv")]
    sources = [
        attributes["src"] for tag, attributes in tags(tmp_path / "out/report.html") if tag == "img"
    ]
    assert [source[:15] for source in sources] == ["data:image/jpeg", "data:image/svg+"] * 2


def test_a_large_report_inside_the_input_is_not_counted_next_time(photos, monkeypatch):
    monkeypatch.setattr(output, "_MOST_BYTES_IN_THE_PAGE", 1)
    for _ in range(2):
        assert len(leafjax.count(photos, photos / "out")) == 2
    sources = [
        attributes["src"] for tag, attributes in tags(photos / "out/report.html") if tag == "img"
    ]
    assert [PIL.Image.open(photos / "out" / each).format for each in sources[::2]] == ["JPEG"] * 2
    assert [(photos / "out" / each).read_text()[:4] for each in sources[1::2]] == ["<svg"] * 2


def test_a_users_own_table_is_not_overwritten(exit_status, photos, capsys):
    (photos / "counts.csv").write_text("image,count\nb.JPG,3\n")
    assert exit_status("count", photos, "--out", photos) == 2
    assert "leafjax did not write" in capsys.readouterr().err
    assert (photos / "counts.csv").read_text() == "image,count\nb.JPG,3\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent", "--out", "out"], "does not exist"),
        (["photos", "--out", "out", "--tray", "4by5"], "neither a grid"),
        (["photos", "--out", "photos/b.JPG"], "needs a folder"),
        (["photos", "--out", "out", "--model", "photos"], "not a whole model folder"),
    ],
)
def test_a_wrong_call_names_its_cause_and_writes_nothing(
    exit_status, photos, monkeypatch, capsys, arguments, cause
):
    monkeypatch.chdir(photos.parent)
    assert exit_status("count", *arguments) == 2
    assert cause in capsys.readouterr().err
    assert not (photos.parent / "out").exists()


def test_the_demo_runs_twice(exit_status, table, tmp_path, capsys):
    for _ in range(2):
        assert exit_status("demo", "--out", tmp_path) == 0
    assert len(table(tmp_path / "counts.csv")) == 12
    assert "Counted 12 of 12" in capsys.readouterr().out


def test_help_does_not_import_jax():
    command = [sys.executable, "-X", "importtime", "-m", "leafjax", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "count" in result.stdout
    assert " jax" not in result.stderr
