"""Scoring a model on labelled photos that it did not train on."""

import dataclasses
import logging
import os
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from leafjax.data.dataset import Dataset, Sample, check_samples, labelled
from leafjax.data.fingerprints import Photos
from leafjax.data.loading import DataConfig, load_samples
from leafjax.errors import LeafjaxError
from leafjax.evaluation.evaluator import Run, evaluate_runs
from leafjax.io.annotations.objects import NoClassesError
from leafjax.io.files import PathLike, without_folders
from leafjax.models.folder import MODEL_FOLDER, digest, load_model, start_folder, unambiguous
from leafjax.report.scores import SCORE_FILES, write_scores
from leafjax.results.output_folder import open_output
from leafjax.training.workdir import read_run

log = logging.getLogger(__name__)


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
    loaded = load_model(home)
    above = home.parent if home.name == MODEL_FOLDER else home
    run = read_run(home, loaded) or read_run(above, loaded)
    config = DataConfig.of(data, images, only_class)
    samples = samples_to_score(config, run.only_class if run else None)
    if tests := [sample for sample in samples if sample.split == "test"]:
        log.info("Scoring the %d images that are marked test", len(tests))
    if not (dataset := labelled(check_samples(tests or samples))):
        raise LeafjaxError(f"No image to score in {data} has a count or dots.")
    if run is None:
        log.warning("%s does not list its training photos, so none are left out", model)
        run = Run("", loaded, Photos([]), statistics.fmean(sample.count or 0 for sample in dataset))
    facts = {"name": without_folders(os.fspath(model)), "sha256": digest(loaded)}
    runs = [dataclasses.replace(run, name=home.name)]
    return score_into(Path(out), runs, dataset, include_seen=include_seen, model=facts)


def score_into(
    out: Path, runs: Sequence[Run], dataset: Dataset, *, include_seen: bool = False, **facts: Any
) -> dict[str, Any]:
    """Returns the metrics. `facts` go to run.json."""
    if not (dataset := labelled(dataset)):
        raise LeafjaxError("The data has no counts to score. --submission=DIR writes predictions.")
    with open_output(out, "evaluate", SCORE_FILES) as folder:
        evaluation = evaluate_runs(runs, dataset, include_seen=include_seen)
        write_scores(folder.staging, evaluation)
        folder.publish(facts)
    return evaluation.metrics


def samples_to_score(data: DataConfig, trained_class: str | None) -> list[Sample]:
    """A model of one class is scored on that class, unless the labels name no classes at all."""
    if data.only_class is not None or trained_class is None:
        return load_samples(data)
    try:
        samples = load_samples(data.override({"only_class": trained_class}))
    except NoClassesError:
        return load_samples(data)
    log.info("Scoring the class %s, which the model was trained on", trained_class)
    return samples
