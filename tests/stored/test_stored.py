import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import leafjax
from leafjax.cli import evaluate
from leafjax.experiments.runs import train_runs, training_data
from leafjax.experiments.workdir import read_experiment

STORED = Path(__file__).parent
PHOTO = STORED / "plants/images/rosette0000.png"


def test_a_model_of_format_1_counts_as_it_did():
    (made,) = leafjax.predict(leafjax.load_model(STORED / "workdir1/whole/model"), [PHOTO])
    assert (made.estimate, made.low) == (pytest.approx(5.1202, abs=1e-3), None)
    np.testing.assert_allclose(made.points[0], [39.805, 43.446], atol=0.01)


def test_a_model_of_format_2_counts_as_it_did():
    (made,) = leafjax.predict(leafjax.load_model(STORED / "model2"), [PHOTO])
    assert (made.estimate, made.low, made.high) == (pytest.approx(0.8922, abs=1e-3), 0, 2)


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
