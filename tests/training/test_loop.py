import dataclasses
import logging
import struct

import chex
import jax
import numpy as np
import pytest
from tensorboardX.proto.event_pb2 import Event

from leafjax import LeafjaxError, predict
from leafjax.data import pipeline
from leafjax.models.folder import load_model
from leafjax.training import loop
from leafjax.training.experiment import load_config
from leafjax.training.runs import training_data
from leafjax.training.schedule import Progress, TrainConfig


@pytest.fixture(scope="module")
def photos(tiny):
    return training_data(tiny())


@pytest.fixture(scope="module")
def fit(photos):
    def fit(experiment, folder, photos=photos):
        return loop.fit(experiment.model, experiment.train, photos[4:], photos[:4], folder)

    return fit


def curve(folder, tag):
    points = {}
    for path in sorted((folder / "tensorboard").iterdir()):
        data = path.read_bytes()
        while data:
            (length,) = struct.unpack("<Q", data[:8])
            event, data = Event.FromString(data[12 : 12 + length]), data[16 + length :]
            points.update((event.step, v.simple_value) for v in event.summary.value if v.tag == tag)
    return points


def checkpoint_steps(folder):
    return [int(path.name) for path in (folder / "checkpoints").iterdir()]


def test_a_run_compiles_its_step_once_and_few_other_programs(tiny, fit, tmp_path):
    names = []

    def note(event, seconds, fun_name="", **_):
        if event.endswith("jaxpr_to_mlir_module_duration"):  # also if a cache has the program
            names.append(fun_name)

    jax.monitoring.register_event_duration_secs_listener(note)
    try:
        fit(tiny(train__steps=40), tmp_path)
    finally:
        jax.monitoring.unregister_event_duration_listener(note)
    assert names.count("jit(step)") == 1 and len(names) <= 10


def test_a_lengthened_run_at_a_steady_rate_equals_an_unbroken_one(tiny, fit, tmp_path):
    experiment = tiny(train__decay=False)
    unbroken = fit(experiment, tmp_path / "a")
    fit(experiment.override({"train.steps": 3}), tmp_path / "b")  # stops between two validations
    for _ in range(2):  # the second time there is nothing left to do
        chex.assert_trees_all_equal(fit(experiment, tmp_path / "b").variables, unbroken.variables)
    losses = [curve(tmp_path / run, "train/heatmap_loss") for run in "ab"]
    assert losses[0] == losses[1]
    assert list(losses[0]) == [1, 2, 3, 4, 5, 6]


def test_the_fused_counter_learns_where_plants_and_leaves_are(tiny, fit, tmp_path):
    steps = {"train__steps": 100, "train__validate_every": 100, "train__learning_rate": 3e-3}
    fit(tiny("fused", **steps), tmp_path)
    for term in ("heatmap_loss", "finder_loss"):
        values = list(curve(tmp_path, f"train/{term}").values())
        assert np.mean(values[-10:]) < 0.6 * np.mean(values[:10]), term


@pytest.mark.parametrize("name", ["drn", "msr", "baseline"])
def test_the_papers_models_learn(name, tiny, fit, photos, tmp_path):
    experiment = tiny(name, train__steps=150, train__validate_every=150, train__learning_rate=3e-3)
    model = fit(experiment, tmp_path)
    losses = list(curve(tmp_path, f"train/{'heatmap' if name == 'drn' else 'count'}_loss").values())
    assert np.mean(losses[-12:]) < 0.8 * np.mean(losses[:6])
    train = list(photos)[4:]
    estimates = [prediction.estimate for prediction in predict(model, [s.file for s in train])]
    assert np.corrcoef(estimates, [sample.count for sample in train])[0, 1] > 0.5


def test_early_stopping_returns_the_best_weights(tiny, fit, tmp_path, monkeypatch):
    def run(steps, losses):
        scripted, finite = iter(losses), loop._finite

        def with_scripted_loss(metrics, where):
            values = finite(metrics, where)
            return values | {"loss": next(scripted)} if "validation" in where else values

        with monkeypatch.context() as patch:
            patch.setattr(loop, "_finite", with_scripted_loss)
            experiment = tiny(train__steps=steps, train__patience=2, train__decay=False)
            return fit(experiment, tmp_path / str(steps))

    stopped = run(100, [3, 1, 2, 2])
    assert checkpoint_steps(tmp_path / "100") == [8]
    chex.assert_trees_all_equal(stopped.variables, run(4, [3, 1]).variables)
    assert (
        stopped.variables["params"]["count"]["bias"]
        != run(8, [4, 3, 2, 1]).variables["params"]["count"]["bias"]
    )


def test_keeping_the_last_weights_passes_over_better_validations_before(
    tiny, fit, tmp_path, monkeypatch, caplog
):
    rising, finite = iter(range(1, 99)), loop._finite
    monkeypatch.setattr(loop, "_finite", lambda *given: finite(*given) | {"loss": next(rising)})
    with caplog.at_level(logging.INFO, "leafjax"):
        fit(tiny(train__steps=6, train__checkpoint="last"), tmp_path)
    assert "Step 2: validation" in caplog.text
    assert "Best: step 6," in caplog.text


def test_early_stopping_holds_whichever_checkpoint_is_kept(
    tiny, fit, tmp_path, monkeypatch, caplog
):
    rising, finite = iter(range(1, 999)), loop._finite
    monkeypatch.setattr(loop, "_finite", lambda *given: finite(*given) | {"loss": next(rising)})
    with caplog.at_level(logging.INFO, "leafjax"):
        fit(tiny(train__steps=100, train__checkpoint="last", train__patience=2), tmp_path)
    assert "Stopped early" in caplog.text and "Best: step 6," in caplog.text


def test_a_plateau_halves_the_rate():
    progress, factors = Progress(), []
    for error in (5, 6, 6, 4, 4, 4, 4, 4):
        progress = progress.after_validation(error, TrainConfig(plateau=2))
        factors.append(progress.rate_factor)
    assert factors == [1, 1, 0.5, 0.5, 0.5, 0.25, 0.25, 0.125]


def test_a_non_finite_loss_stops_and_keeps_the_last_good_checkpoint(
    tiny, fit, tmp_path, monkeypatch
):
    def poisoned(*args, **kwargs):
        for index, (indices, batch) in enumerate(pipeline.training_batches(*args, **kwargs)):
            yield indices, batch._replace(counts=batch.counts * (np.nan if index == 3 else 1))

    with monkeypatch.context() as patch:
        patch.setattr(loop, "training_batches", poisoned)
        with pytest.raises(LeafjaxError, match=r"step 4, on rosette.*count_loss is nan.*step 2 is"):
            fit(tiny(), tmp_path / "a")
    assert checkpoint_steps(tmp_path / "a") == [2]
    mended, unbroken = fit(tiny(), tmp_path / "a"), fit(tiny(), tmp_path / "b")
    chex.assert_trees_all_equal(mended.variables, unbroken.variables)


def test_fine_tuning_on_counts_alone_teaches_the_count_and_keeps_the_finder(
    fit, photos, tmp_path, repository
):
    # Labelled by a rule that the starting model does not know.
    undotted = [dataclasses.replace(s, points=None, count=s.count + 6) for s in photos]
    experiment = load_config(f"{repository}/configs/fused.py:cpu").override(
        {"train.steps": 50, "train.warmup_steps": 5, "train.batch_size": 4}
        | {"train.augment.generated_share": 0}  # those do teach the finder
    )
    before = load_model(experiment.train.start).variables["params"]
    after = fit(experiment, tmp_path / "a", undotted).variables["params"]
    chex.assert_trees_all_equal(after["finder"], jax.device_get(before["finder"]))
    errors = list(curve(tmp_path / "a", "train/count_error").values())
    assert np.mean(errors[-10:]) < 0.6 * np.mean(errors[:5])
    with pytest.raises(LeafjaxError, match="a trained model has to find its plant"):
        fit(experiment.override({"train.start": None}), tmp_path / "b", undotted)
    with pytest.raises(LeafjaxError, match="other layers"):
        fit(experiment.override({"model.width": 8}), tmp_path / "c")


def test_counts_alone_train_msr_but_not_drn(tiny, fit, photos, tmp_path, caplog):
    undotted = [dataclasses.replace(sample, points=None) for sample in photos]
    with caplog.at_level(logging.INFO):
        fit(tiny("msr", train__steps=2), tmp_path / "msr", undotted)
    assert "Best: step 2" in caplog.text
    with pytest.raises(LeafjaxError, match="needs dots"):
        fit(tiny(), tmp_path / "drn", undotted)
