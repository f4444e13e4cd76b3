import importlib.util

import pytest

from leafjax import LeafjaxError
from leafjax.data.loading import load_samples
from leafjax.models.drn import DRNCounter
from leafjax.training.experiment import Experiment, load_config


@pytest.mark.parametrize("variant", ["", ":cpu"])
def test_every_config_loads_and_survives_json(repository, variant):
    files = sorted((repository / "configs").glob("*.py"))
    assert {f"{m}_a{s}" for m in ("drn", "msr") for s in "1234c"} <= {file.stem for file in files}
    for file in files:
        experiment = load_config(f"{file}{variant}")
        assert "python train.py" in file.read_text().split('"""')[1]
        assert Experiment.model_validate_json(experiment.model_dump_json()) == experiment
        if experiment.model.counts_fields:
            continue
        is_papers = file.stem.startswith(("drn", "msr", "baseline"))
        assert experiment.model.name == (file.stem.split("_")[0] if is_papers else "fused")
        if file.stem.endswith("teacher"):
            assert experiment.model.backbone.name == "vit"
            continue
        assert experiment.model.backbone.depth == (50 if is_papers and not variant else 18)


def test_the_plain_config_is_the_papers_setting(repository):
    settings = load_config(f"{repository}/configs/drn_a4.py").flat()
    paper = {
        "model.input.short_side": 800,
        "model.input.long_side": 1333,
        "model.level": 3,
        "model.gaussian_sizes": (7, 5, 5, 3),
        "train.batch_size": 1,
        "train.learning_rate": 1e-5,
        "train.gradient_clip": 0.001,
        "train.epochs": 100,
        "train.patience": 50,
        "train.decay": False,
    }
    assert {name: settings[name] for name in paper} == paper


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"train.rate": 1}, "no setting named train.rate"),
        ({"train.seed.x": 1}, "no setting"),
        ({"train.batch_size": 0}, "train.batch_size.*greater than 0"),
        ({"model.input.long_side": 100}, "long_side is less"),
        ({"train.augment.generated_share": 0.5}, "drn has no train.augment.generated_share"),
        ({"train.augment.copy_paste_share": 0.5}, "drn has no train.augment.copy_paste_share"),
        ({"model.name": "mine"}, "no counter named mine, only fused"),
        ({"model.backbone.name": "vgg"}, "no backbone named vgg, only resnet"),
        ({"model.width": "wide"}, "width.*integer"),
    ],
)
def test_wrong_settings_are_named(changes, cause):
    with pytest.raises(LeafjaxError, match=cause):
        Experiment(model=DRNCounter()).override(changes)


def test_the_rosette_config_builds_its_data_without_tensorflow(repository):
    if importlib.util.find_spec("tensorflow"):
        pytest.skip("TensorFlow is installed")
    dataset = load_samples(load_config(f"{repository}/configs/drn_rosettes.py:cpu").data)
    assert [sample.split for sample in dataset] == ["train"] * 300 + ["test"] * 100
    assert all(sample.count == len(sample.points) > 0 for sample in dataset)
