import functools
import json
import shutil

import cv2
import numpy as np
import pytest
from scipy.spatial import KDTree

import leafjax
from leafjax.cli import evaluate_script as evaluate
from leafjax.data.dataset import check_samples
from leafjax.data.loading import read_samples
from leafjax.models.field.prediction import objects_in_photos
from leafjax.training.planning import kind_of_photos

from scenes.fields import generate_field


def test_dots_become_a_model_that_counts_new_photos(field_model, crop):
    image, points = generate_field(crop, 50, (300, 420))
    bare = generate_field(crop._replace(cover=0), 51, (300, 420))[0]
    row, empty = leafjax.count([image, bare], model=field_model)
    assert row.count == pytest.approx(len(points), abs=2)
    assert row.low is row.high is None  # one validation photo gives no interval
    assert np.median(KDTree(row.points).query(points)[0]) < 2
    assert empty.count == 0
    assert "labelled" in (field_model / "report.html").read_text()


def test_a_scale_brings_smaller_objects_to_the_models_size(field_model, crop):
    image, points = generate_field(crop, 50, (300, 420))
    (row,) = leafjax.count(cv2.resize(image, None, fx=3, fy=3), model=field_model, scale=1 / 3)
    assert row.count == pytest.approx(len(points), abs=2)


def test_tiled_and_whole_images_agree(field_model, crop):
    model, image = leafjax.load_model(field_model), generate_field(crop, 52, (500, 640))[0]
    counter, find = model.counter, functools.partial(model.counter.find, model.variables)
    whole, tiled = (
        counter.count(*objects_in_photos(find, [image], counter.scale, side))
        for side in (2048, 128)
    )
    # Unrounded, because a total near one half may round either way. A lost head weighs 1.
    assert whole.count > 80
    assert tiled.estimate == pytest.approx(whole.estimate, abs=0.3)
    for first, second in (tiled, whole), (whole, tiled):
        assert KDTree(first.peaks).query(second.peaks[second.scores > 0.5])[0].max() < 1


def test_evaluation_scores_the_test_rows_alone(
    field_model, dotted_fields, exit_status, table, tmp_path
):
    assert exit_status("evaluate", field_model, dotted_fields, "--out", tmp_path) == 0
    assert [row["image"] for row in table(tmp_path / "predictions.csv")] == ["8.png", "9.png"]
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["mae"] <= 1.5
    assert metrics["f1"] > 0.9


def test_without_test_rows_the_training_photos_are_left_out(field_model, dotted_fields, tmp_path):
    data = shutil.copytree(dotted_fields, tmp_path / "data")
    (data / "counts.csv").unlink()
    assert leafjax.evaluate(field_model, data, tmp_path / "out")["n"] == 2


def test_test_rows_are_never_opened_and_the_same_call_changes_nothing(
    field_model, dotted_fields, tmp_path
):
    data, out = (shutil.copytree(f, tmp_path / f.name) for f in (dotted_fields, field_model))
    (data / "images/9.png").write_text("not a picture")
    leafjax.train(data, out, steps=120, resolution=10)
    for name in ("weights.safetensors", "model.json"):
        assert (out / name).read_bytes() == (field_model / name).read_bytes()


def test_a_run_is_planned_only_once(field_model, dotted_fields, tmp_path, monkeypatch):
    out = shutil.copytree(field_model, tmp_path / "model")
    monkeypatch.setattr("leafjax.models.field.recipe.object_scale", None)
    leafjax.train(dotted_fields, out, steps=120, resolution=10)
    assert (out / "model.json").read_bytes() == (field_model / "model.json").read_bytes()
    with pytest.raises(leafjax.LeafjaxError, match="resolution was 10"):
        leafjax.train(dotted_fields, out, steps=120, resolution=20)


def test_a_model_is_not_overwritten_by_another(field_model, dotted_fields, tmp_path):
    data, out = (shutil.copytree(f, tmp_path / f.name) for f in (dotted_fields, field_model))
    with (data / "points.csv").open("a") as file:
        file.write("0.png,5,5\n")
    with pytest.raises(leafjax.LeafjaxError, match="other images or labels"):
        leafjax.train(data, out, steps=120, resolution=10)
    shutil.rmtree(out / "training")
    with pytest.raises(leafjax.LeafjaxError, match="holds a model already"):
        leafjax.train(data, out)


def test_fine_tuning_on_wrong_dots_keeps_the_starting_weights(field_model, dotted_fields, tmp_path):
    data = shutil.copytree(dotted_fields, tmp_path / "data")
    right = [line for line in (data / "points.csv").read_text().splitlines() if line[0] == "0"]
    (data / "points.csv").write_text("\n".join(["image,x,y", *right, "1.png,9,9", "1.png,30,30"]))
    (data / "counts.csv").write_text("image,count,split\n0.png,,validation\n1.png,,train\n")
    leafjax.train(data, tmp_path / "out", start=field_model, steps=25)
    weights = (
        (folder / "weights.safetensors").read_bytes() for folder in (field_model, tmp_path / "out")
    )
    assert len(set(weights)) == 1


def test_the_run_ends_by_the_clock(dotted_fields, tmp_path):
    leafjax.train(dotted_fields, tmp_path, minutes=0.01, kind="field")
    (checkpoint,) = (tmp_path / "training/whole/checkpoints").iterdir()
    record = json.loads((tmp_path / "training/experiment.json").read_text())
    assert int(checkpoint.name) < record["config"]["train"]["steps"] / 10


@pytest.mark.parametrize("labels", ["points.csv", "counts.csv"])
def test_the_photos_choose_the_kind_of_counter(dotted_fields, tmp_path, labels):
    leafjax.write_rosettes(tmp_path / "plants", 6)
    shutil.copytree(dotted_fields, tmp_path / "fields")
    for name, kind in ("plants", "plant"), ("fields", "field"):
        samples = read_samples(tmp_path / name)
        rows = "".join(f"{sample.file_name},{sample.count}\n" for sample in samples)
        (tmp_path / name / "counts.csv").write_text("image,count\n" + rows)
        shutil.rmtree(tmp_path / name / "labels", ignore_errors=True)
        (tmp_path / name / ({"points.csv", "counts.csv"} - {labels}).pop()).unlink()
        dataset = check_samples(read_samples(tmp_path / name))
        assert kind_of_photos(dataset, None, None, None) == kind


def test_counts_alone_train_a_field_model(crop, tmp_path):
    rows, truths = ["image,count"], []
    for index in range(26):
        image, points = generate_field(crop._replace(cover=0.05 * (index % 5)), index, (96, 96))
        cv2.imwrite(str(tmp_path / f"{index}.png"), image[..., ::-1])
        rows.append(f"{index}.png,{len(points)}")
        truths.append(len(points))
    (tmp_path / "counts.csv").write_text("\n".join(rows[:21]))
    model = leafjax.train(tmp_path, tmp_path / "model", steps=60, kind="field").model
    counted = leafjax.count([tmp_path / f"{index}.png" for index in range(20, 26)], model=model)
    errors = np.subtract([row.count for row in counted], truths[20:])
    assert np.abs(errors).mean() < 0.6 * np.abs(np.subtract(truths[20:], np.mean(truths))).mean()


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--minutes=0", "more than 0"),
        ("--class=ear", "no class ear"),
        ("--from=absent", "no model absent"),
        ("--images=absent", "no folder"),
    ],
)
def test_a_wrong_call_writes_nothing(dotted_fields, exit_status, tmp_path, capsys, option, cause):
    assert exit_status("train", dotted_fields, "--out", tmp_path / "out", option) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_proven_model_has_no_doubt_and_its_table_says_what_each_point_stands_for(
    field_model, crop, table, tmp_path
):
    (row,) = leafjax.count(generate_field(crop, 50, (300, 420))[0], tmp_path, model=field_model)
    objects = [int(point["objects"]) for point in table(tmp_path / "points.csv")]
    assert row.flags == ()
    assert min(objects) == 1 and len(objects) == row.detected
    assert row.count - 1 <= sum(objects) <= row.count


def test_both_evaluators_score_the_class_and_find_the_photos_of_the_training(
    field_model, dotted_fields, tmp_path
):
    heads = (dotted_fields / "points.csv").read_text().splitlines()[1:]
    weeds = [f"{number}.png,{x},9,1" for number in range(10) for x in range(5, 200, 5)]
    export, photos = tmp_path / "labels/export.csv", dotted_fields / "images"
    export.parent.mkdir()
    export.write_text("\n".join(["image,x,y,class", *(f"{h},0" for h in heads), *weeds]))
    out = tmp_path / "model"
    leafjax.train(export, out, start=field_model, steps=1, images=photos, only_class="0")
    scores = leafjax.evaluate(out, export, tmp_path / "a", images=photos, include_seen=True)
    assert (scores["n"], scores["mae"] < 2) == (10, True)
    plain = leafjax.evaluate(out, dotted_fields, tmp_path / "b", include_seen=True)
    assert (plain["n"], plain["mae"] < 2) == (2, True)
    for data in [], [f"--data={export}"]:
        evaluate.main([f"--workdir={out / 'training'}", "--include-seen", *data])
        assert json.loads((out / "training/metrics.json").read_text())["mae"] == scores["mae"]


def test_copies_of_one_photo_cannot_validate_each_other(dotted_fields, tmp_path):
    for name in "ab":
        shutil.copy(dotted_fields / "images/0.png", tmp_path / f"{name}.png")
    (tmp_path / "points.csv").write_text("image,x,y\na.png,9,9\nb.png,9,9\n")
    with pytest.raises(leafjax.LeafjaxError, match="2 images are copies of one photo"):
        leafjax.train(tmp_path, tmp_path / "model")
