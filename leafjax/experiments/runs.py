"""Training one run, or one for each fold."""

import functools
import logging
from pathlib import Path
from typing import Literal

import filelock

from leafjax.data.geo import with_resolution
from leafjax.data.images import read_image
from leafjax.data.splits import Split, assign_folds, make_split
from leafjax.errors import LeafjaxError
from leafjax.experiments.config import Experiment
from leafjax.experiments.dataset import Dataset, labelled, load_dataset
from leafjax.experiments.workdir import MODEL_FOLDER, claim, run_folder, write_split
from leafjax.models.folder import save_model
from leafjax.models.segmenter import AutoCountConfig
from leafjax.training.cluster import is_leader
from leafjax.training.loop import fit
from leafjax.unlabelled import fit as autocount

log = logging.getLogger(__name__)

Folds = int | Literal["all"] | None
"""The fold to hold out, each in turn, or none."""


def training_data(experiment: Experiment) -> Dataset:
    if isinstance(experiment.model, AutoCountConfig):
        return load_dataset(experiment.data)
    if not (dataset := labelled(load_dataset(experiment.data))):
        raise LeafjaxError(f"No image in {experiment.data.path} has a count or dots to train on.")
    if not experiment.model.resolution_known or experiment.data.builder:
        return dataset
    return {with_resolution(sample): photo for sample, photo in dataset.items()}


def _fit_without_labels(config: AutoCountConfig, dataset: Dataset, folder: Path) -> None:
    """All images are held out, in that their labels are never seen."""
    write_split(folder, Split([], [], list(dataset), []), dataset)
    readers = [functools.partial(read_image, sample.file) for sample in dataset]
    save_model(autocount.fit(readers, config).model, folder / MODEL_FOLDER)
    log.info("Exported %s", folder / MODEL_FOLDER)


def train_runs(experiment: Experiment, dataset: Dataset, workdir: Path, folds: Folds) -> None:
    """Train and export the runs. Finished ones are kept, and broken-off ones go on."""
    if isinstance(network := experiment.model, AutoCountConfig):
        if folds is not None:
            raise LeafjaxError("AutoCount reads no labels, so it needs no folds. Leave out --fold.")
        claim(workdir, experiment, dataset)
        _fit_without_labels(network, dataset, run_folder(workdir, None))
        return
    numbers = sorted({*assign_folds(dataset, experiment.split).values()})
    chosen = numbers if folds == "all" else [folds]
    splits = {fold: make_split(dataset, experiment.split, fold) for fold in chosen}
    for fold, split in splits.items():
        folder = run_folder(workdir, fold)
        claim(workdir, experiment, dataset, writes=is_leader())
        train, validation = ({s: dataset[s] for s in part} for part in split[:2])
        if not is_leader():
            fit(network, experiment.train, train, validation, folder)
            continue
        try:
            with filelock.FileLock(folder / ".lock", blocking=False):
                sizes = map(len, (split.train, split.validation, split.test))
                log.info("%s: %d images to train, %d to validate, %d held out", folder, *sizes)
                write_split(folder, split, dataset, experiment.data.only_class)
                model = fit(network, experiment.train, train, validation, folder)
                save_model(model, folder / MODEL_FOLDER)
        except filelock.Timeout as error:
            raise LeafjaxError(f"Another process is training {folder}.") from error
        doubt = f", which is unproven: {model.doubt}" if model.doubt else ""
        log.info("Exported %s%s", folder / MODEL_FOLDER, doubt)
