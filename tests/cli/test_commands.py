import csv
import json
import shutil
import signal
import socket
import subprocess
import sys
import time

import chex
import filelock
import jax
import numpy as np
import optax
import PIL.Image
import pytest

import leafjax
from leafjax.cli import evaluate_script as evaluate
from leafjax.cli import train_script as train
from leafjax.synthetic.rosettes import generate_rosette


@pytest.fixture(scope="module")
def config(tiny, tmp_path_factory):
    path = tmp_path_factory.mktemp("configs") / "tiny.py"
    texts = {name: tiny(name).model_dump_json() for name in ("drn", "msr")}
    path.write_text(
        "from leafjax.training.experiment import Experiment\n"
        f"get_config = lambda variant: Experiment.model_validate_json({texts!r}[variant or 'drn'])"
    )
    return f"--config={path}"


@pytest.fixture(scope="module")
def trained(config, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "drn"
    train.main([config, f"--workdir={folder}", "--fold=0"])
    return folder


@pytest.fixture
def workdir(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "run")


@pytest.fixture
def refusal(capsys):
    def refusal(command, *arguments):
        with pytest.raises(SystemExit) as stop:
            command.main(arguments)
        assert stop.value.code == 2
        return capsys.readouterr().err

    return refusal


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def metrics(folder):
    return json.loads((folder / "metrics.json").read_text())


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_evaluation_scores_only_held_out_images(workdir, rosettes, capsys):
    evaluate.main([f"--workdir={workdir}", f"--data={rosettes}"])
    held_out = json.loads((workdir / "fold0" / "split.json").read_text())["test"]
    predictions, scores = rows(workdir / "predictions.csv"), metrics(workdir)
    assert [row["image"] for row in predictions] == [photo["name"] for photo in held_out]
    assert scores["n"] == scores["sets"]["rosettes"]["n"] == 4
    assert scores["dic"] == np.mean([int(row["count"]) - int(row["true"]) for row in predictions])
    assert {"abs_dic", "agreement", "mse", "mae", "rmse", "r2", "ap"} <= scores.keys()
    for picture in ("examples.png", "precision_recall.png"):
        assert np.asarray(PIL.Image.open(workdir / picture)).std() > 0
    assert "guessing the mean" in capsys.readouterr().out

    evaluate.main([f"--workdir={workdir}", "--include-seen"])
    assert metrics(workdir)["n"] == 16


def test_renamed_training_images_are_still_left_out(workdir, rosettes, tmp_path):
    (tmp_path / "set" / "images").mkdir(parents=True)
    names = [f"=${index}_{{.png" for index in range(16)]
    for name, image in zip(names, sorted((rosettes / "images").iterdir()), strict=True):
        shutil.copy(image, tmp_path / "set" / "images" / name)
    (tmp_path / "set" / "counts.csv").write_text("image,count\n" + ",0\n".join([*names, ""]))
    evaluate.main([f"--workdir={workdir}", f"--data={tmp_path / 'set'}"])
    assert [row["image"][:3] for row in rows(workdir / "predictions.csv")] == ["'=$"] * 4


def test_a_submission_has_every_image_and_leaves_the_scores(workdir, rosettes, tmp_path, refusal):
    testing = tmp_path / "testing" / "A5"
    testing.mkdir(parents=True)
    for image in (rosettes / "images").iterdir():
        shutil.copy(image, testing / f"{image.stem}_rgb.png")
    before, arguments = contents(workdir), [f"--workdir={workdir}", f"--data={testing.parent}"]
    assert "no counts to score" in refusal(evaluate, *arguments)
    evaluate.main([*arguments, f"--submission={tmp_path / 'out'}"])
    lines = (tmp_path / "out" / "A5.csv").read_text().splitlines()
    assert [line.split(",")[0] for line in lines] == sorted(path.name for path in testing.iterdir())
    assert contents(workdir) == before


def test_one_command_trains_and_submits_with_masks(config, workdir, tmp_path, refusal):
    plant, testing = generate_rosette(0, size=128), tmp_path / "testing" / "A1"
    testing.mkdir(parents=True)
    PIL.Image.fromarray(plant.image).save(testing / "plant003_rgb.png")
    arguments = [config, f"--test={testing.parent}", "--masks", "--fold=0"]
    new = f"--workdir={tmp_path / 'new'}"
    assert "among photos" in refusal(train, *arguments, new, f"--submission={testing.parent}")
    assert not (tmp_path / "new").exists()
    train.main([*arguments, f"--workdir={workdir}", f"--submission={tmp_path / 'out'}"])
    assert (tmp_path / "out/A1.csv").read_text().startswith("plant003_rgb.png,")
    labels = np.asarray(PIL.Image.open(tmp_path / "out/A1/plant003_label.png"))
    assert np.mean((labels > 0) == (plant.labels > 0)) > 0.95 > np.mean(plant.labels == 0)
    assert labels.max() == pytest.approx(len(plant.points), abs=3)


def test_another_config_or_other_labels_are_refused(config, workdir, rosettes, tmp_path, refusal):
    before, arguments = contents(workdir), [f"--workdir={workdir}", "--fold=0"]
    assert "train.seed was 0, not 1" in refusal(train, config, *arguments, "--config.train.seed=1")
    assert "train.steps was 6, not 5" in refusal(train, config, *arguments, "--steps=5")
    assert "was drn, not msr" in refusal(train, f"{config}:msr", *arguments)
    moved = shutil.copytree(rosettes, tmp_path / "moved")
    original = (moved / "points.csv").read_text()
    (moved / "points.csv").write_text(original + "rosette0000.png,1,1\n")
    assert "images or labels" in refusal(train, config, *arguments, f"--data={moved}")
    assert contents(workdir) == before

    (moved / "points.csv").write_text(original)
    train.main([config, *arguments, f"--data={moved}"])
    weights = workdir / "fold0" / "model" / "weights.safetensors"
    assert weights.read_bytes() == before[weights]


def test_a_run_that_never_started_does_not_hold_its_workdir(config, tmp_path, refusal):
    arguments = [config, f"--workdir={tmp_path}", "--steps=1"]
    assert "Cannot read" in refusal(
        train, *arguments, "--config.model.backbone.weights=x.safetensors"
    )
    train.main(arguments)
    assert "All 16 images were used in training" in refusal(evaluate, f"--workdir={tmp_path}")


def test_two_processes_cannot_train_one_run(config, workdir, refusal):
    with filelock.FileLock(workdir / "fold0" / ".lock"):
        assert "Another process" in refusal(train, config, f"--workdir={workdir}", "--fold=0")


def test_cross_validation_scores_every_image_once(config, tmp_path):
    arguments = ["--fold=all", "--steps=2", "--config.split.folds=2"]
    train.main([f"{config}:msr", f"--workdir={tmp_path}", *arguments])
    scores = metrics(tmp_path)
    assert (scores["n"], [run["n"] for run in scores["runs"].values()]) == (16, [8, 8])
    assert "ap" not in scores

    evaluate.main([f"--workdir={tmp_path}", "--fusion=least_variance", f"--out={tmp_path / 'o'}"])
    assert rows(tmp_path / "o" / "predictions.csv") != rows(tmp_path / "predictions.csv")


def test_a_learning_curve_scores_each_size_on_the_same_images(config, tmp_path):
    train.main([f"{config}:msr", f"--workdir={tmp_path}", "--sizes=6,3", "--fold=1", "--steps=2"])
    curve = rows(tmp_path / "learning_curve.csv")
    assert [(row["train_size"], row["n"]) for row in curve] == [("3", "4"), ("6", "4")]
    assert len(json.loads((tmp_path / "size3" / "fold1" / "split.json").read_text())["train"]) == 3
    assert (tmp_path / "learning_curve.png").stat().st_size > 0


def test_scores_are_replaced_only_while_they_are_as_they_were_written(workdir, refusal):
    evaluate.main([f"--workdir={workdir}"])
    (workdir / "run.json").unlink()  # as in a workdir of format 1
    evaluate.main([f"--workdir={workdir}", "--include-seen"])
    assert metrics(workdir)["n"] == 16
    (workdir / "predictions.csv").write_text("mine")
    assert "predictions.csv that was edited" in refusal(evaluate, f"--workdir={workdir}")


@pytest.mark.parametrize("name", ["0", "1.10", "true"])
def test_a_name_that_looks_like_a_number_stays_a_name(config, capsys, name):
    settings = f"--config.data.only_class={name}", f"--config.data.sets={name}"
    train.main([config, "--print-config", *settings])
    printed = capsys.readouterr().out
    assert f"only_class={name}\n" in printed and f"sets=('{name}',)" in printed


def test_overrides_are_parsed(config, capsys):
    settings = ["model.gaussian_sizes=(5, 3)", "data.sets=A1,A2", "train.learning_rate=1e-4"]
    train.main([config, "--print-config", "--steps=7", *(f"--config.{s}" for s in settings)])
    printed = capsys.readouterr().out
    for line in ("sizes=(5, 3)", "sets=('A1', 'A2')", "learning_rate=0.0001", "steps=7"):
        assert f"{line}\n" in printed
    train.main([config, "--print-config", *printed.splitlines()])
    assert capsys.readouterr().out == printed


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("--config=absent.py", "no config file"),
        ("--data=absent", "plant-phenotyping.org"),
        ("--fold=7", "no fold 7"),
        ("--steps=0", "train.steps"),
        ("--config.nothing=1", "no setting named nothing"),
        ("--step=1", "Unknown argument"),
    ],
)
def test_a_wrong_call_writes_nothing(config, argument, cause, tmp_path, refusal):
    assert cause in refusal(train, config, f"--workdir={tmp_path}", argument)
    assert not any(tmp_path.iterdir())


@pytest.fixture(scope="module")
def script(config, repository):
    def script(workdir, *options):
        command = [sys.executable, repository / "train.py", config, f"--workdir={workdir}"]
        return [*command, "--steps=30", *options]

    return script


@pytest.fixture(scope="module")
def unbroken(script, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("unbroken")
    subprocess.run(script(workdir), check=True)
    return workdir


def weights(workdir):
    return jax.device_get(leafjax.load_model(workdir / "whole/model").variables["params"])


def assert_nearly_the_same(first, second):
    """Sums over devices round differently, and Adam lets that grow over 30 steps."""
    gap = optax.tree.norm(optax.tree.sub(weights(first)["fpn"], weights(second)["fpn"]))
    assert gap < 1e-3 * optax.tree.norm(weights(first)["fpn"])


def stop(command, workdir, sign):
    with subprocess.Popen(command) as process:
        while process.poll() is None and not any(workdir.glob("*/checkpoints/[4-9]")):
            time.sleep(0.005)
        process.send_signal(sign)
    return process.returncode


def test_a_killed_script_goes_on_to_the_unbroken_result(script, unbroken, tmp_path):
    assert stop(script(tmp_path), tmp_path, signal.SIGKILL) == -signal.SIGKILL
    resumed = subprocess.run(script(tmp_path), check=True, capture_output=True, text=True)
    assert "Resuming from step" in resumed.stderr
    chex.assert_trees_all_equal(weights(tmp_path), weights(unbroken))


def test_sigterm_saves_and_the_run_goes_on_with_other_devices(config, script, unbroken, tmp_path):
    assert stop(script(tmp_path), tmp_path, signal.SIGTERM) == 143
    assert not (tmp_path / "whole/model").exists()
    assert jax.local_device_count() == 4  # the script had one
    train.main([config, f"--workdir={tmp_path}", "--steps=30"])
    assert_nearly_the_same(unbroken, tmp_path)


def test_two_processes_give_the_result_of_one(script, unbroken, tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{free.getsockname()[1]}"
    commands = (script(tmp_path, f"--distributed={address},2,{rank}") for rank in (0, 1))
    processes = [subprocess.Popen(each, stderr=subprocess.PIPE, text=True) for each in commands]
    try:
        logs = [process.communicate(timeout=240)[1] for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0, 0], logs
    assert "on 2 cpu device" in logs[1]
    assert ["Exported" in log for log in logs] == [True, False]
    assert_nearly_the_same(unbroken, tmp_path)
