"""What differs on Windows, as far as it can be shown elsewhere."""

import itertools
import os
import sys

import grain
import pytest

from leafjax import LeafjaxError
from leafjax.data.loading import DataConfig, load_samples
from leafjax.data.workers import prefetched
from leafjax.training.checkpoints import open_checkpoints


def test_a_builder_without_tfds_is_refused_with_the_way_round(repository, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow_datasets", None)
    with pytest.raises(LeafjaxError, match=r"needs TensorFlow Datasets.*builder=None"):
        load_samples(DataConfig(builder=str(repository / "datasets/rosettes.py"), path=None))


def test_workers_are_threads_on_windows(monkeypatch):
    numbers = grain.MapDataset.range(99).map(lambda number: (number, os.getpid()))
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        taken = list(itertools.islice(prefetched(numbers, workers=3, threads=1), 20))
    assert taken == [(number, os.getpid()) for number in range(20)]


@pytest.mark.skipif(sys.platform == "win32", reason="the limit is a setting there")
def test_a_folder_too_deep_for_a_checkpoint_is_refused_before_training(tmp_path):
    folder, limit = tmp_path, os.pathconf(tmp_path, "PC_PATH_MAX")
    while len(str(folder)) < limit - 200:
        folder /= "d" * 40
    with open_checkpoints(folder):
        assert not any(folder.iterdir())
    with pytest.raises(LeafjaxError, match=r"too long.*shorter path"):
        open_checkpoints(folder / ("d" * 100))
