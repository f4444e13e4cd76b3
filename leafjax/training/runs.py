"""Training one run, or one for each fold."""

import functools
import logging
from pathlib import Path
from typing import Literal

import filelock

from leafjax.data.dataset import Dataset, check_samples, labelled, with_resolutions
from leafjax.data.loading import load_samples
from leafjax.data.splits import Split, assign_folds, make_split
from leafjax.errors import LeafjaxError
from leafjax.io.images import read_image
from leafjax.models.counter import CrossValidated, LabelFree, Model
from leafjax.models.features import frozen_weights
from leafjax.models.folder import MODEL_FOLDER, load_model, save_model, start_folder
from leafjax.models.supervised import Supervised
from leafjax.training.cluster import is_leader
from leafjax.training.cross_validation import cross_validate
from leafjax.training.experiment import Experiment
from leafjax.training.loop import fit
from leafjax.training.workdir import claim, run_folder, write_split

log = logging.getLogger(__name__)

Folds = int | Literal["all"] | None
"""The fold to hold out, each in turn, or none."""


def training_data(experiment: Experiment) -> Dataset:
    dataset = check_samples(load_samples(experiment.data))
    if isinstance(experiment.model, LabelFree):
        return dataset
    if not (dataset := labelled(dataset)):
        raise LeafjaxError(f"No image in {experiment.data.path} has a count or dots to train on.")
    needs_ground = bool(experiment.model.ground_resolution)
    return with_resolutions(dataset, required=True) if needs_ground else dataset


def train_runs(experiment: Experiment, dataset: Dataset, workdir: Path, folds: Folds) -> None:
    """Train and export the runs. Finished ones are kept, and broken-off ones go on."""
    if isinstance(counter := experiment.model, LabelFree):
        if folds is not None:
            raise LeafjaxError(
                "This counter reads no labels, so it needs no folds. Leave out --fold."
            )
        claim(workdir, experiment, dataset)
        # All images are held out, in that their labels are never seen.
        write_split(folder := run_folder(workdir, None), Split([], [], list(dataset), []))
        _export(counter.fit([functools.partial(read_image, s.file) for s in dataset]), folder)
        return
    numbers = sorted({*assign_folds(dataset, experiment.split).values()})
    chosen = numbers if folds == "all" else [folds]
    if not isinstance(counter, Supervised | CrossValidated):
        raise LeafjaxError(
            f"The counter {counter.name} is not Supervised, CrossValidated or LabelFree."
        )
    splits = {fold: make_split(dataset, experiment.split, fold) for fold in chosen}
    for fold, split in splits.items():
        folder = run_folder(workdir, fold)
        claim(workdir, experiment, dataset, writes=is_leader())
        train = functools.partial(_train, counter, experiment, split, folder)
        if not is_leader():
            train()
            continue
        try:
            with filelock.FileLock(folder / ".lock", blocking=False):
                sizes = map(len, (split.train, split.validation, split.test))
                log.info("%s: %d images to train, %d to validate, %d held out", folder, *sizes)
                write_split(folder, split, experiment.data.only_class)
                _export(train(), folder)
        except filelock.Timeout as error:
            raise LeafjaxError(f"Another process is training {folder}.") from error


def _train(
    counter: Supervised | CrossValidated, experiment: Experiment, split: Split, folder: Path
) -> Model:
    if isinstance(counter, Supervised):
        return fit(counter, experiment.train, split.train, split.validation, folder)
    start = experiment.train.start
    variables = (
        load_model(start_folder(start)).variables if start else frozen_weights(counter.backbone)
    )
    return cross_validate(counter, [*split.train, *split.validation], variables)[0]


def _export(model: Model, folder: Path) -> None:
    save_model(model, folder / MODEL_FOLDER)
    doubt = f", which is unproven: {model.doubt}" if model.doubt else ""
    log.info("Exported %s%s", folder / MODEL_FOLDER, doubt)
