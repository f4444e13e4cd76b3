"""A counter and a backbone from outside the package work with every command."""

import os
import subprocess
import sys

import chex
import cv2
import jax
import jax.numpy as jnp
import numpy as np
import PIL.Image
import pytest
import safetensors.numpy
from flax.traverse_util import flatten_dict

import leafjax
from leafjax.cli import evaluate_script, train_script
from leafjax.data.dataset import check_samples
from leafjax.data.loading import read_samples
from leafjax.io.files import write_csv
from leafjax.models.counter import COUNTERS
from leafjax.nn.inputs import whole_mask
from leafjax.training.loop import fit
from leafjax.training.schedule import TrainConfig

from toys import ToyBackbone, ToyCounter

CONFIG = """
from leafjax.training.experiment import Experiment
from toys import ToyBackbone, ToyCounter

def get_config(variant):
    counter = ToyCounter(backbone=ToyBackbone(), input={"short_side": 48, "long_side": 48})
    train = dict(steps=300, batch_size=4, learning_rate=0.01, gradient_clip=10, decay=True)
    train |= dict(validate_every=100, augment={"warped_share": 0})
    return Experiment(model=counter, train=train)
"""


@pytest.fixture(scope="module")
def discs(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("discs"), np.random.default_rng(0)
    rows = [("image", "count", "split")]
    for index in range(50):
        image, number = np.zeros((48, 48, 3), np.uint8), int(rng.integers(1, 13))
        for cell in rng.choice(16, number, replace=False).tolist():
            cv2.circle(image, (6 + 12 * (cell % 4), 6 + 12 * (cell // 4)), 4, (0, 255, 0), -1)
        PIL.Image.fromarray(image).save(folder / f"{index}.png")
        rows.append((f"{index}.png", number, "test" if index < 10 else "train"))
    write_csv(folder / "counts.csv", rows)
    return folder


@pytest.fixture(scope="module")
def workdir(discs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    (folder / "toy.py").write_text(CONFIG)
    options = f"--config={folder}/toy.py", f"--data={discs}", f"--workdir={folder}/run"
    train_script.main([*options, "--steps=200", "--config.model.backbone.width=6"])
    train_script.main([*options, "--config.model.backbone.width=6"])  # from the checkpoint
    return folder / "run"


def test_a_toy_counter_trains_saves_counts_and_evaluates(workdir, discs, table, tmp_path):
    model = leafjax.load_model(workdir / "whole/model")
    assert (type(model.counter), model.counter.backbone) == (ToyCounter, ToyBackbone(width=6))

    rows = leafjax.count(discs, tmp_path / "counts", model=workdir / "whole/model")
    true = [int(row["count"]) for row in table(discs / "counts.csv")]
    assert np.abs(np.subtract([row.count for row in rows], true)).mean() < 0.5
    assert all(row.low <= row.count <= row.high for row in rows)

    metrics = leafjax.evaluate(workdir / "whole/model", discs, tmp_path / "scores")
    assert (metrics["n"], metrics["doubt"]) == (10, None)
    assert metrics["mae"] < 0.25 * metrics["guessing_the_mean"]["mae"]
    evaluate_script.main([f"--workdir={workdir}", f"--out={tmp_path / 'again'}"])
    assert table(tmp_path / "again/predictions.csv") == table(tmp_path / "scores/predictions.csv")
    with pytest.raises(leafjax.LeafjaxError, match="Trays need a model that finds plants"):
        leafjax.count(discs, model=model, tray=True)


def test_the_command_finds_it_by_entry_points_or_says_what_is_missing(
    workdir, discs, repository, tmp_path
):
    def count():
        command = "-m", "leafjax", "count", discs / "0.png", "--model", workdir / "whole/model"
        path = os.pathsep.join(map(str, [tmp_path, repository / "tests/support"]))
        return subprocess.run(
            [sys.executable, *command, "--out", tmp_path / "out"],
            env=os.environ | {"PYTHONPATH": path},
            capture_output=True,
            text=True,
        )

    assert "Error: There is no counter named sum" in count().stderr
    (about := tmp_path / "toys-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: toys\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[leafjax.counters]\nsum = toys:ToyCounter\n")
    assert "Counted 1 of 1 photos" in count().stdout


@pytest.mark.parametrize("name", ["drn", "msr", "baseline", "fused", "field"])
def test_a_toy_backbone_and_its_weights_serve_every_counter(name, rosettes, tmp_path):
    images = np.zeros((1, 8, 8, 3), np.uint8)
    variables = ToyBackbone().build(jnp.float32).init(jax.random.key(1), images, whole_mask(images))
    safetensors.numpy.save_file(
        jax.device_get(flatten_dict(variables, sep=".")), tmp_path / "w.safetensors"
    )
    backbone = ToyBackbone(weights=str(tmp_path / "w.safetensors"))
    counter = COUNTERS[name](backbone=backbone)
    small = {
        "input": {"short_side": 32, "long_side": 32},
        "width": 8,
        "window": 48,
        "closeup": {"side": 32},
    }
    counter = counter.override({k: v for k, v in small.items() if k in type(counter).model_fields})
    dataset = check_samples(read_samples(rosettes))
    config = TrainConfig(steps=1, batch_size=4, backbone_rate_share=0)
    model = fit(counter, config, dataset[:4], dataset[4:6], tmp_path)
    chex.assert_trees_all_equal(
        jax.device_get(model.variables["params"]["backbone"]), variables["params"]
    )
    assert np.isfinite(next(leafjax.predict(model, dataset[6].file)).estimate)


def test_a_built_in_name_cannot_be_taken():
    with pytest.raises(leafjax.LeafjaxError, match="has a counter named drn already"):
        COUNTERS.register(COUNTERS["drn"])
