"""Scoring a model on labelled photos that it did not train on."""

import dataclasses
import logging
import os
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from leafjax.data.annotations.objects import NoClassesError
from leafjax.data.checks import check_samples
from leafjax.data.folders import read_samples
from leafjax.data.identity import Photos
from leafjax.data.photos import photos_below
from leafjax.errors import LeafjaxError
from leafjax.experiments import evaluation
from leafjax.experiments.config import DataConfig
from leafjax.experiments.dataset import Dataset, labelled, load_dataset
from leafjax.experiments.workdir import MODEL_FOLDER, Run, read_experiment, read_run
from leafjax.files import without_folders
from leafjax.models.folder import digest, load_model, start_folder, unambiguous
from leafjax.report.results import FILES
from leafjax.tasks.folder import open_output

log = logging.getLogger(__name__)

T = TypeVar("T")
PathLike = str | os.PathLike[str]


def evaluate(
    model: str | Path,
    data: PathLike,
    out: PathLike,
    *,
    images: PathLike | None = None,
    only_class: str | None = None,
    include_seen: bool = False,
) -> dict[str, Any]:
    """Score the `test` rows, or with none all that the model has not seen. Returns the metrics."""
    home = start_folder(unambiguous(model))
    counter = load_model(home)
    run = read_run(home) or (read_run(home.parent) if home.name == MODEL_FOLDER else None)
    samples = _of_class(
        lambda name: read_samples(data, images=images, only_class=name),
        only_class,
        None if run is None else run.only_class,
    )
    if tests := [sample for sample in samples if sample.split == "test"]:
        log.info("Scoring the %d images that are marked test", len(tests))
    if not (dataset := labelled(check_samples(tests or samples))):
        raise LeafjaxError(f"No image to score in {data} has a count or dots.")
    if run is None:
        log.warning("%s does not list its training photos, so none are left out", model)
        run = Run(home, Photos([]), statistics.fmean(sample.count or 0 for sample in dataset))
    models = {dataclasses.replace(run, folder=home): counter}
    facts = {"model": {"name": without_folders(os.fspath(model)), "sha256": digest(counter)}}
    return score_into(Path(out), models, dataset, include_seen=include_seen, **facts)


def score_into(
    out: Path,
    models: evaluation.Models,
    dataset: Dataset,
    *,
    include_seen: bool = False,
    **facts: Any,
) -> dict[str, Any]:
    """`facts` go to run.json."""
    if not (dataset := labelled(dataset)):
        raise LeafjaxError("The data has no counts to score. --submission=DIR writes predictions.")
    with open_output(out, "evaluate", FILES) as folder:
        metrics = evaluation.evaluate(models, dataset, folder.staging, include_seen=include_seen)
        folder.publish(facts)
    return metrics


def data_of_workdir(
    workdir: Path, data: str | None, *, images: str | None, only_class: str | None, labels: bool
) -> Dataset:
    """The training's data, or other `data` that is read as the training's was."""
    own = read_experiment(workdir).data
    config = own if data is None else DataConfig(path=data)
    if images is None and data is not None and not _has_photos(Path(data)):
        images = own.images
    if images is not None:
        config = config.override({"images": images})
    return _of_class(
        lambda name: load_dataset(config.override({"only_class": name})),
        only_class,
        own.only_class if labels else None,
    )


def _has_photos(data: Path) -> bool:
    folder = data if data.is_dir() else data.parent
    return not data.exists() or any(photos_below(folder))


def _of_class(read: Callable[[str | None], T], given: str | None, trained: str | None) -> T:
    """A model of one class is scored on that class, unless the labels name no classes at all."""
    if given is not None or trained is None:
        return read(given)
    try:
        found = read(trained)
    except NoClassesError:
        return read(None)
    log.info("Scoring the class %s, which the model was trained on", trained)
    return found
