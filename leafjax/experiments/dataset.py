"""From a data config to checked samples."""

import hashlib
import importlib.util
import logging
from collections.abc import Mapping
from pathlib import Path

from leafjax.data.checks import check_samples
from leafjax.data.folders import choose_sets, read_samples
from leafjax.data.identity import Fingerprint
from leafjax.data.sample import Sample
from leafjax.errors import LeafjaxError
from leafjax.experiments.config import DataConfig

log = logging.getLogger(__name__)

Dataset = Mapping[Sample, Fingerprint]


def load_dataset(config: DataConfig) -> Dataset:
    path = None if config.path is None else Path(config.path)
    if config.builder is not None:
        if not importlib.util.find_spec("tensorflow_datasets"):
            raise LeafjaxError(
                f"{config.builder} needs TensorFlow Datasets, which is not installed and does not "
                "work on Windows. Use Linux, WSL or macOS, or read a folder of photos with "
                "--config.data.builder=None --data=DIR."
            )
        from leafjax.data.tfds import read_builder  # TFDS is slow to import

        samples = read_builder(Path(config.builder), path)
        chosen = choose_sets({sample.set_name for sample in samples}, config.sets)
        return check_samples([sample for sample in samples if sample.set_name in chosen])
    if path is None:
        raise LeafjaxError("The config names no data. Pass --data=DIR.")
    samples = read_samples(path, config.sets, images=config.images, only_class=config.only_class)
    return check_samples(samples)


def labelled(dataset: Dataset) -> Dataset:
    counted = {sample: photo for sample, photo in dataset.items() if sample.count is not None}
    if counted and len(counted) < len(dataset):
        example = next(sample.name for sample in dataset if sample not in counted)
        log.info("%d images have no count, such as %s", len(dataset) - len(counted), example)
    return counted


def digest(dataset: Dataset) -> str:
    """Changes with any image or label, and not with the place where the data lies."""
    total = hashlib.sha256()
    for sample, photo in dataset.items():
        points = None if sample.points is None else sample.points.tolist()
        labels = sample.count, points, sample.plant, sample.fold, sample.split
        total.update(repr((photo.digest, labels)).encode())
    return total.hexdigest()
