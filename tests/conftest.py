import csv
import os
from pathlib import Path

import filelock
import jax
import numpy as np
import pytest

from leafjax.cli.main import main
from leafjax.data.loading import DataConfig
from leafjax.models.counter import Model
from leafjax.nn.backbones import weights
from leafjax.nn.backbones.resnet import ResNetBackbone
from leafjax.synthetic.rosettes import write_rosettes
from leafjax.training.experiment import load_config

from scenes.fields import random_crop
from scenes.mosaics import write_fields

jax.config.update("jax_num_cpu_devices", 4)
jax.config.update("jax_numpy_rank_promotion", "raise")


_DOWNLOAD = weights._download


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """A test that is not marked `download` runs as if DINOv2 could not be reached."""

    def without_dinov2(name):
        if "dinov2" in name:
            raise weights.DownloadError(f"Cannot download the weights {name}")
        return _DOWNLOAD(name)

    weights._download = _DOWNLOAD if item.get_closest_marker("download") else without_dinov2


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory, worker_id):
    """One for all the workers of a run."""
    own = tmp_path_factory.getbasetemp()
    return own if worker_id == "master" else own.parent


@pytest.fixture(scope="session", autouse=True)
def _private_caches(tmp_path_factory):
    """Tests share compiled code, with their subprocesses too, and leave the home folder alone."""
    compiled = str(tmp_path_factory.mktemp("compiled"))
    jax.config.update("jax_compilation_cache_dir", compiled)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAX_COMPILATION_CACHE_DIR", compiled)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("TFDS_DATA_DIR", str(tmp_path_factory.mktemp("tfds")))
        yield


@pytest.fixture(scope="session")
def repository():
    return Path(__file__).parents[1]


@pytest.fixture
def batched(monkeypatch):
    """Predicts in batches, as on an accelerator."""
    monkeypatch.setattr("leafjax.models.inference._has_accelerator", lambda: True)


@pytest.fixture(scope="session")
def real_data():
    if "LEAFJAX_DATA" not in os.environ:
        pytest.skip("LEAFJAX_DATA does not name a folder of real images")
    return Path(os.environ["LEAFJAX_DATA"])


@pytest.fixture(scope="session")
def rosettes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "rosettes"
    write_rosettes(folder, 16, size=64)
    return folder


@pytest.fixture(scope="session")
def exit_status():
    """Runs the `leafjax` command."""

    def run(*arguments):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            return stop.code
        return 0

    return run


@pytest.fixture(scope="session")
def table():
    def read(path):
        with path.open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    return read


@pytest.fixture(scope="session")
def tiny(rosettes, repository):
    """Makes an experiment that trains in seconds, with no download."""

    def make(model="drn", **changes):
        settings = {
            "model.input": {"short_side": 48, "long_side": 96},
            "model.backbone": ResNetBackbone(depth=18, weights=None, top_level=2),
            "train.start": None,
            "train.optimizer": "adam",
            "train.batch_size": 4,
            "train.steps": 6,
            "train.validate_every": 2,
            "train.warmup_steps": 2,
            "train.backbone_rate_share": 1,
            "data": DataConfig(path=str(rosettes)),
        }
        settings |= {
            "fused": {"model.width": 8, "model.closeup.side": 32},
            "drn": {"model.width": 8, "model.level": 1},
            "msr": {"model.width": 8, "model.levels": (2, 3, 4)},
            "baseline": {"model.widths": (64, 32)},
        }[model]
        dotted = {name.replace("__", "."): value for name, value in changes.items()}
        return (
            load_config(f"{repository}/configs/{model}_a4.py:cpu")
            .override(settings)
            .override(dotted)
        )

    return make


@pytest.fixture(scope="session")
def random_model():
    """Makes a model whose every output depends on the image; a fresh one's count does not."""

    def make(config):
        rng = np.random.default_rng(0)

        def draw(path, blank):
            name, noise = path[-1].key, rng.standard_normal(blank.shape, np.float32)
            if name == "kernel":
                return noise / np.float32(np.prod(blank.shape[:-1]) ** 0.5)
            return 0.1 * noise + (1 if name == "scale" else 0.2)

        shapes = jax.eval_shape(config.init, jax.random.key(0))
        return Model(config, jax.tree.map_with_path(draw, shapes))

    return make


@pytest.fixture(scope="session")
def crop():
    return random_crop(200)._replace(radius=8.0, cover=0.06, touching=0.0, hollow=0.0)


@pytest.fixture(scope="session")
def dotted_fields(crop, shared_folder):
    """Ten photos, of which the last two are marked test."""
    folder = shared_folder / "data" / "fields"
    with filelock.FileLock(shared_folder / "fields.lock"):
        if not folder.exists():
            write_fields(folder, crop, 10, (192, 256))
            rows = (f"{n}.png,,{'train' if n < 8 else 'test'}\n" for n in range(10))
            (folder / "counts.csv").write_text("image,count,split\n" + "".join(rows))
    return folder


@pytest.fixture(scope="session")
def field_model(dotted_fields, exit_status, shared_folder):
    """Trained by the first worker that needs it."""
    out = shared_folder / "models" / "field"
    with filelock.FileLock(shared_folder / "field_model.lock"):
        if not out.exists():
            options = "--out", out, "--steps=120", "--resolution=10"
            assert exit_status("train", dotted_fields, *options) == 0
    return out
