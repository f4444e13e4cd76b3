"""From labelled photos to a model folder, with no config."""

import dataclasses
import logging
import math
import os
import shutil
import statistics
from pathlib import Path
from typing import Any, NamedTuple

from leafjax.data.annotations.formats import NAMES
from leafjax.data.checks import check_samples
from leafjax.data.folders import read_samples
from leafjax.data.geo import with_resolution
from leafjax.data.photos import is_our_output
from leafjax.data.sample import Sample
from leafjax.data.splits import SplitConfig, make_split
from leafjax.errors import LeafjaxError
from leafjax.experiments.config import Experiment
from leafjax.experiments.dataset import Dataset, labelled
from leafjax.experiments.evaluation import evaluate
from leafjax.experiments.places import with_starts_hidden
from leafjax.experiments.planning import Kind, fitted_to_counts, plan
from leafjax.experiments.runs import train_runs
from leafjax.experiments.workdir import (
    MODEL_FOLDER,
    SPLIT_FILE,
    has_work,
    read_experiment,
    read_run,
    run_folder,
)
from leafjax.models.folder import MODEL_FILES, Model, load_model, save_model, unambiguous
from leafjax.report.results import FILES
from leafjax.tasks.folder import open_output

log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]

WORKDIR = "training"
_SPLIT = SplitConfig(validation_share=0.15)
_TRAINING_SHARE, _OTHER_MINUTES = 0.95, 0.5
"""Checking, calibrating and scoring get the rest of the time."""


class Trained(NamedTuple):
    model: Model
    metrics: dict[str, Any]
    """On the validation images."""


def train(
    data: PathLike,
    out: PathLike,
    *,
    start: PathLike | None = None,
    minutes: float = 20,
    steps: int | None = None,
    images: PathLike | None = None,
    only_class: str | None = None,
    kind: Kind | None = None,
    resolution: float | None = None,
) -> Trained:
    """Train a counter on a folder of photos with dots or counts, or on one annotation file.

    `start` is a model to fine-tune. `steps` replaces `minutes`, and makes the result repeatable.
    `kind` overrides the choice between one rosette a photo and many objects. `resolution` is the
    photos' millimetres to a pixel. The same call goes on with a run that was broken off.
    """
    out = Path(out)
    for name, value in {"minutes": minutes, "steps": steps, "resolution": resolution}.items():
        if value is not None and not 0 < value < math.inf:
            raise LeafjaxError(f"{name} must be more than 0, not {value}.")
    if (out / MODEL_FILES[0]).exists() and not (out / WORKDIR).is_dir():
        raise LeafjaxError(f"{out} holds a model already. Choose another output folder.")
    if any((out / WORKDIR).glob("[!.]*")) and not is_our_output(out / WORKDIR):
        raise LeafjaxError(f"{out} holds a {WORKDIR} that leafjax did not write.")
    samples = read_samples(data, images=images, only_class=only_class)
    dataset = _usable(samples, data, resolution)
    _summarise(dataset, held_out=len(samples) - sum(s.split != "test" for s in samples))
    split = make_split(dataset, _SPLIT, None)

    source = None if start is None else unambiguous(start)
    experiment = plan({sample: dataset[sample] for sample in split.train}, source, kind)
    if has_work(out / WORKDIR):
        experiment = _as_begun(experiment, read_experiment(out / WORKDIR))
    budget = max(_TRAINING_SHARE * minutes - _OTHER_MINUTES, minutes / 2)
    length = {"train.minutes": None, "train.steps": steps} if steps else {"train.minutes": budget}
    where = {
        "data.path": os.fspath(data),
        "data.images": images and os.fspath(images),
        "data.only_class": only_class,
        "split": _SPLIT.model_dump(),
    }
    experiment = fitted_to_counts(experiment, dataset).override(length | where)

    with open_output(out, "train", (*MODEL_FILES, SPLIT_FILE, *FILES)) as folder:
        train_runs(experiment, dataset, out / WORKDIR, None)
        trained = run_folder(out / WORKDIR, None)
        model, run = load_model(trained / MODEL_FOLDER), read_run(trained)
        assert run is not None
        save_model(model, folder.staging)
        shutil.copy(trained / SPLIT_FILE, folder.staging)
        validation = {sample: dataset[sample] for sample in split.validation}
        metrics = evaluate(
            {run: model}, validation, folder.staging, include_seen=True, is_validation=True
        )
        folder.publish({"scored": "validation"})
    return Trained(model, metrics)


def _as_begun(planned: Experiment, begun: Experiment) -> Experiment:
    """A run keeps its plan where the user asks for the same, though a later release plans anew."""

    def asked(each: Experiment) -> tuple[object, ...]:
        return each.model.name, each.model.resolution_known, with_starts_hidden(each).train.start

    if asked(planned) != asked(begun):
        return planned
    return begun.override({"train.steps": planned.train.steps, "train.start": planned.train.start})


def _usable(samples: list[Sample], data: PathLike, resolution: float | None) -> Dataset:
    """Rows marked `test` are not even opened."""
    dataset = labelled(check_samples([sample for sample in samples if sample.split != "test"]))
    if (number := sum(bool(sample.count) for sample in dataset)) < 2:
        raise LeafjaxError(
            f"Training needs at least two photos with dots or counts, and {data} has {number}. "
            f"leafjax reads {NAMES}, and tables of image,count."
        )

    def completed(sample: Sample) -> Sample:
        fold = None if sample.fold is None or len(folds) < 2 else f"fold {sample.fold}"
        sample = sample if resolution else with_resolution(sample, required=False)
        return dataclasses.replace(
            sample,
            resolution=resolution or sample.resolution,
            plant=sample.plant or fold,  # so that validation takes whole folds
        )

    folds = {sample.fold for sample in dataset}
    return {completed(sample): photo for sample, photo in dataset.items()}


def _summarise(dataset: Dataset, held_out: int) -> None:
    counts = [sample.count or 0 for sample in dataset]
    log.info(
        "%d labelled photos, %d of them dotted, with %d to %d objects each (median %g, %d in all)",
        *(len(counts), sum(sample.points is not None for sample in dataset)),
        *(min(counts), max(counts), statistics.median(counts), sum(counts)),
    )
    if held_out:
        log.info("%d more are marked test and are left alone", held_out)
