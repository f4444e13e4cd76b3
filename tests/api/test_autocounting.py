import json

import cv2
import numpy as np
import PIL.Image
import pytest

import leafjax
from leafjax.cli import evaluate_script as evaluate
from leafjax.cli import train_script as train
from leafjax.io.files import write_csv
from leafjax.models.autocount import colour_classes

from scenes.fields import generate_field, random_crop

CROP = random_crop(200)._replace(radius=8.0, cover=0.08, touching=0.2, hollow=0.3)
SHAPE = (320, 640)


@pytest.fixture(scope="module")
def fields():
    return [
        generate_field(crop, n, SHAPE)
        for n, crop in enumerate([CROP, CROP, CROP._replace(cover=0)])
    ]


@pytest.fixture(scope="module")
def folder(fields, tmp_path_factory):
    folder = tmp_path_factory.mktemp("field")
    (folder / "images").mkdir()
    for number, (image, _) in enumerate(fields):
        PIL.Image.fromarray(image).save(folder / f"images/{number}.png")
    counts = [(f"{n}.png", len(points)) for n, (_, points) in enumerate(fields)]
    dots = [(f"{n}.png", x, y) for n, (_, points) in enumerate(fields) for x, y in points.tolist()]
    write_csv(folder / "counts.csv", [("image", "count"), *counts])
    write_csv(folder / "points.csv", [("image", "x", "y"), *dots])
    return folder


@pytest.fixture(scope="module")
def out(folder, exit_status, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    assert exit_status("autocount", folder / "images", "--out", out) == 0
    return out


def test_heads_are_counted_and_a_bare_canopy_counts_zero(out, fields, table):
    counts = [int(row["count"]) for row in table(out / "counts.csv")]
    assert counts == pytest.approx([len(points) for _, points in fields], rel=0.05)
    metrics = json.loads((out / "metrics.json").read_text())
    assert metrics["f1"] > 0.95
    assert metrics["flagged"] == 0


def test_the_masks_hold_the_points_and_their_areas(out, table):
    labels = np.asarray(PIL.Image.open(out / "masks/0.png.png"))
    points = [row for row in table(out / "points.csv") if row["image"] == "0.png"]
    assert labels.shape == SHAPE
    assert [labels[int(float(p["y"])), int(float(p["x"]))] for p in points] == [
        *range(1, labels.max() + 1)
    ]
    np.testing.assert_allclose(
        np.bincount(labels.ravel())[1:], [float(p["area"]) for p in points], rtol=0.2
    )


def test_the_saved_model_adapts_to_scale_and_light_or_says_that_it_cannot(out):
    image, points = generate_field(CROP, 9, SHAPE)
    larger, huge = (cv2.resize(image, None, fx=n, fy=n) for n in (1.6, 6))
    rows = leafjax.count(
        [image, larger, image // 2, image // 8, huge[:900, :900]], model=out / "model"
    )
    assert [row.count for row in rows[:4]] == pytest.approx([len(points)] * 4, rel=0.06)
    assert [row.flag for row in rows[:4]] == ["", "", "", "unlike the training data"]
    assert rows[4].flags or rows[4].count == pytest.approx((points < 150).all(axis=1).sum(), abs=2)


def test_the_record_says_that_it_had_no_weights_and_a_missing_file_is_an_error(out, fields):
    assert json.loads((out / "run.json").read_text())["model"]["config"]["backbone"] is None
    with pytest.raises(leafjax.LeafjaxError, match=r"Cannot read absent\.safetensors"):
        leafjax.autocount(fields[0][0], weights="absent.safetensors")


def test_the_seed_and_the_resolution_hardly_matter(fields):
    image, points = fields[0]
    counts = [
        leafjax.autocount(cv2.resize(image, None, fx=scale, fy=scale), seed=seed).rows[0].count
        for scale, seed in [(1, 1), (2, 2)]
    ]
    assert counts == pytest.approx([len(points)] * 2, rel=0.05)


def test_another_choice_reuses_the_network(folder, fields, tmp_path, monkeypatch):
    first = leafjax.autocount(folder, tmp_path)
    monkeypatch.setattr(colour_classes, "train", None)
    x, y = fields[0][1][5] + [6, 0]
    pointed = leafjax.autocount(folder, tmp_path, examples=[(x, y)])
    assert pointed.rows[0].count == pytest.approx(first.rows[0].count, abs=2)
    with pytest.raises(leafjax.LeafjaxError, match="The classes are") as refusal:
        leafjax.autocount(folder, tmp_path, label=99)
    labels = [int(word.strip(",.")) for word in str(refusal.value).split("are ")[1].split()]
    page = (tmp_path / "report.html").read_text()
    assert all(f"--label {label}<" in page for label in labels)
    wrong = int(page.rsplit("--label ", 1)[1].split("<")[0])
    assert leafjax.autocount(folder, tmp_path, label=wrong).rows[0].flag == "unlike separate organs"


def test_a_canopy_with_no_organs_gets_a_flag_and_no_count(
    folder, tmp_path, exit_status, table, capsys
):
    assert exit_status("autocount", folder / "images/2.png", "--out", tmp_path) == 1
    (row,) = table(tmp_path / "counts.csv")
    assert (row["count"], row["flag"]) == ("", "no separate organs")
    said = capsys.readouterr()
    assert "train a model" in said.out
    assert "cannot be downloaded, so only organs of their own colour" in said.err


@pytest.mark.parametrize(
    "image",
    [
        np.full((100, 100, 3), 90, np.uint8),
        np.random.default_rng(0).integers(256, size=(100, 100, 3), dtype=np.uint8),
    ],
)
def test_a_blank_and_noise_get_no_count(image, tmp_path):
    assert leafjax.autocount(image, tmp_path).rows[0].count is None


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--example", "5,9999"], "outside the first image"),
        (["--example", "5,5", "--label", "1"], "not both"),
    ],
)
def test_wrong_hints_are_named(folder, tmp_path, exit_status, capsys, arguments, cause):
    assert exit_status("autocount", folder, "--out", tmp_path, *arguments) == 2
    assert cause in capsys.readouterr().err


def test_the_papers_procedure_runs_through_train_and_evaluate(tmp_path, table):
    (tmp_path / "images").mkdir()
    # Of one colour, because the paper's classes part the light side of a head from the dark.
    image = generate_field(CROP._replace(cover=0), 0, (200, 240))[0]
    points = [(20 + 40 * column, 25 + 50 * row) for row, column in np.ndindex(4, 6)]
    for index, point in enumerate(points):
        cv2.circle(image, point, 8 + index % 4, (240, 130, 60), cv2.FILLED)
    PIL.Image.fromarray(image).save(tmp_path / "images/0.png")
    write_csv(tmp_path / "counts.csv", [("image", "count"), ("0.png", len(points))])
    x, y = points[5]
    config = tmp_path / "pointed.py"
    config.write_text(
        "from leafjax.training.experiment import Experiment\n"
        "model = dict(name='autocount', procedure='paper', evaluations=150)\n"
        f"model['examples'] = [({x}, {y})]\n"
        "get_config = lambda variant: Experiment(model=model)"
    )
    train.main([f"--config={config}", f"--data={tmp_path}", f"--workdir={tmp_path / 'run'}"])
    evaluate.main([f"--workdir={tmp_path / 'run'}"])
    first = table(tmp_path / "run/predictions.csv")[0]
    assert int(first["count"]) == pytest.approx(int(first["true"]), rel=0.1)
