import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import leafjax
from leafjax.cli import evaluate_script as evaluate
from leafjax.cli import train_script as train
from leafjax.models.folder import save_model
from leafjax.training.runs import train_runs, training_data
from leafjax.training.workdir import read_experiment

STORED = Path(__file__).parent
PHOTO = STORED / "plants/images/rosette0000.png"


def test_a_model_of_format_1_counts_as_it_did():
    (made,) = leafjax.predict(leafjax.load_model(STORED / "workdir1/whole/model"), [PHOTO])
    assert (made.estimate, made.low) == (pytest.approx(5.1202, abs=1e-3), None)
    np.testing.assert_allclose(made.points[0], [39.805, 43.446], atol=0.01)


def test_a_model_of_format_2_counts_as_it_did():
    (made,) = leafjax.predict(leafjax.load_model(STORED / "model2"), [PHOTO])
    assert (made.estimate, made.low, made.high) == (pytest.approx(0.8922, abs=0.01), 0, 2)


def predictions(model, photos):
    files = sorted((STORED / photos / "images").iterdir())
    return list(leafjax.predict(leafjax.load_model(model), files))


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize(
    ("folder", "photos", "estimates", "highs", "first_point"),
    [
        (
            "rosette2",
            "plants",
            [8.0942, 9.6929, 6.0779, 7.748, 8.5345, 7.175, 5.8756, 9.2924],
            [22, 31, 25, 26, 28, 25, 18, 31],
            [25.62, 29.94],
        ),
        (
            "workdir1_field/whole/model",
            "heads",
            [17.3079, 13.9045, 18.2956, 13.793, 11.0611, 15.8009],
            [20, 15, 20, 15, 13, 18],
            [126.73, 117.16],
        ),
        ("autocount2", "heads", [16, 11, 16, 10, 8, 15], [None] * 6, [137.86, 21.95]),
    ],
)
def test_the_models_of_0_2_1_count_as_they_did(
    folder, photos, estimates, highs, first_point, saved_again, tmp_path
):
    save_model(leafjax.load_model(STORED / folder), tmp_path)
    made = predictions(tmp_path if saved_again else STORED / folder, photos)
    # A count map is straight between its knots. A processor's rounding can move a close-up's pixel.
    within = 0.03 if "field" in folder else 0.01
    assert [each.estimate for each in made] == pytest.approx(estimates, abs=within)
    assert [each.high for each in made] == highs
    np.testing.assert_allclose(made[0].points[0], first_point, atol=0.02)


def test_a_stored_rosette_model_flags_what_it_did():
    made = predictions(STORED / "rosette2", "plants")
    assert [n for n in range(8) if "unlike the training data" in made[n].flags] == [1, 2, 4, 6]
    assert [n for n in range(8) if "cut off by the frame" in made[n].flags] == [6]


@pytest.mark.parametrize("folder", ["workdir1/whole/model", "model2", "rosette2", "autocount2"])
def test_the_migration_states_every_threshold_so_that_a_new_default_changes_no_old_model(folder):
    thresholds = leafjax.load_model(STORED / folder).counter.thresholds
    assert thresholds.model_fields_set == type(thresholds).model_fields.keys()


def test_a_field_workdir_goes_on_with_the_command_that_began_it(tmp_path, repository, capsys):
    workdir = shutil.copytree(STORED / "workdir1_field", tmp_path / "run")
    settings = [
        *("model.backbone.weights=backbone.safetensors", "model.backbone.top_level=2"),
        *("model.backbone.frozen_level=2", "model.width=8", "model.crop=96", "model.scale=1.25"),
        *("train.start=none", "train.minutes=none", "train.validate_every=150"),
        *("train.learning_rate=0.01", "train.keep_last=true", "train.augment.twin_share=0.15"),
        "split.validation_share=0.34",
    ]
    options = f"--config={repository}/configs/field.py:cpu", f"--data={STORED / 'heads'}"
    train.main(
        [*options, f"--workdir={workdir}", "--steps=152", *(f"--config.{s}" for s in settings)]
    )
    assert "Resuming from step 150" in capsys.readouterr().err
    estimates = [made.estimate for made in predictions(workdir / "whole/model", "heads")]
    assert estimates == pytest.approx(
        [17.3, 13.9, 18.3, 13.8, 11.1, 15.8], rel=0.1
    )  # calibrated anew


def test_half_finished_results_of_format_1_are_finished(tmp_path, table):
    out = shutil.copytree(STORED / "results1", tmp_path / "out", copy_function=shutil.copy)
    with pytest.raises(leafjax.LeafjaxError, match=r"such as rosette0001\.png"):
        leafjax.count(PHOTO, out, model=STORED / "rosette2")
    leafjax.count(PHOTO.parent, out, model=STORED / "rosette2")
    before, after = (table(folder / "counts.csv") for folder in (STORED / "results1", out))
    assert len(after) == 8
    for column in "image", "count", "low", "high", "flag":
        assert [row[column] for row in after[:2]] == [row[column] for row in before]
    assert not (out / ".leafjax").exists()


def test_a_workdir_of_format_1_is_scored_and_trained_on(tmp_path, caplog):
    workdir = shutil.copytree(STORED / "workdir1", tmp_path / "run")
    experiment = read_experiment(workdir).override(
        {"data.path": str(STORED / "plants"), "train.steps": 4}
    )
    with caplog.at_level("INFO", "leafjax"):
        train_runs(experiment, training_data(experiment), workdir, None)
    assert "Resuming from step 2" in caplog.text
    assert [path.name for path in (workdir / "whole/checkpoints").iterdir()] == ["4"]
    evaluate.main([f"--workdir={workdir}", "--include-seen"])
    assert json.loads((workdir / "metrics.json").read_text())["n"] == 8
