"""From labelled photos to a model folder, with no config."""

import dataclasses
import logging
import math
import shutil
import statistics
from pathlib import Path
from typing import Any, NamedTuple

from leafjax.data.dataset import (
    CheckedSample,
    Dataset,
    Sample,
    check_samples,
    labelled,
    with_resolutions,
)
from leafjax.data.loading import DataConfig, load_samples
from leafjax.data.splits import SplitConfig, make_split
from leafjax.errors import LeafjaxError
from leafjax.evaluation.evaluator import evaluate_runs
from leafjax.io.annotations.formats import NAMES
from leafjax.io.files import PathLike
from leafjax.io.photos import is_our_output
from leafjax.models.counter import Model
from leafjax.models.folder import MODEL_FILES, save_model, unambiguous
from leafjax.report.scores import SCORE_FILES, write_scores
from leafjax.results.output_folder import open_output
from leafjax.training.planning import Kind, plan
from leafjax.training.runs import train_runs
from leafjax.training.workdir import (
    SPLIT_FILE,
    finished_runs,
    has_work,
    read_experiment,
    run_folder,
)

log = logging.getLogger(__name__)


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
    config = DataConfig.of(data, images, only_class)
    samples = load_samples(config)
    dataset = _usable(samples, data, resolution)
    _summarise(dataset, held_out=len(samples) - sum(s.split != "test" for s in samples))
    split = make_split(dataset, _SPLIT, None)

    workdir = out / WORKDIR
    begun = read_experiment(workdir) if has_work(workdir) else None
    experiment = plan(split, None if start is None else unambiguous(start), kind, begun)
    budget = max(_TRAINING_SHARE * minutes - _OTHER_MINUTES, minutes / 2)
    length = {"train.minutes": None, "train.steps": steps} if steps else {"train.minutes": budget}
    experiment = experiment.override(length | {"data": config, "split": _SPLIT})

    with open_output(out, "train", (*MODEL_FILES, SPLIT_FILE, *SCORE_FILES)) as folder:
        train_runs(experiment, dataset, workdir, None)
        (run,) = finished_runs(workdir)
        save_model(run.model, folder.staging)
        shutil.copy(run_folder(workdir, None) / SPLIT_FILE, folder.staging)
        evaluation = evaluate_runs([run], split.validation, include_seen=True)
        write_scores(folder.staging, evaluation, is_validation=True)
        folder.publish({"scored": "validation"})
    return Trained(run.model, evaluation.metrics)


def _usable(samples: list[Sample], data: PathLike, resolution: float | None) -> Dataset:
    """Rows marked `test` are not even opened."""
    dataset = labelled(check_samples([sample for sample in samples if sample.split != "test"]))
    if (number := sum(bool(sample.count) for sample in dataset)) < 2:
        raise LeafjaxError(
            f"Training needs at least two photos with dots or counts, and {data} has {number}. "
            f"leafjax reads {NAMES}, and tables of image,count."
        )

    def completed(sample: CheckedSample) -> CheckedSample:
        fold = None if sample.fold is None or len(folds) < 2 else f"fold {sample.fold}"
        return dataclasses.replace(
            sample,
            resolution=resolution or sample.resolution,
            plant=sample.plant or fold,  # so that validation takes whole folds
        )

    folds = {sample.fold for sample in dataset}
    dataset = dataset if resolution else with_resolutions(dataset, required=False)
    return list(map(completed, dataset))


def _summarise(dataset: Dataset, held_out: int) -> None:
    counts = [sample.count or 0 for sample in dataset]
    log.info(
        "%d labelled photos, %d of them dotted, with %d to %d objects each (median %g, %d in all)",
        *(len(counts), sum(sample.points is not None for sample in dataset)),
        *(min(counts), max(counts), statistics.median(counts), sum(counts)),
    )
    if held_out:
        log.info("%d more are marked test and are left alone", held_out)
