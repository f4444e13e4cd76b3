"""Scoring a model on labelled photos that it did not train on."""

import dataclasses
import logging
import os
import statistics
from pathlib import Path
from typing import Any

from leafjax.data.checks import check_samples
from leafjax.data.folders import read_samples
from leafjax.data.geo import with_resolution
from leafjax.data.identity import Photos
from leafjax.errors import LeafjaxError
from leafjax.experiments import evaluation
from leafjax.experiments.dataset import labelled
from leafjax.experiments.workdir import MODEL_FOLDER, Run, read_run
from leafjax.models.folder import digest, load_model, model_folder
from leafjax.report.results import FILES
from leafjax.tasks.folder import open_output

log = logging.getLogger(__name__)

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
    counter, home = load_model(model), model_folder(model)
    samples = read_samples(data, images=images, only_class=only_class)
    if tests := [sample for sample in samples if sample.split == "test"]:
        log.info("Scoring the %d images that are marked test", len(tests))
    if not (dataset := labelled(check_samples(tests or samples))):
        raise LeafjaxError(f"No image to score in {data} has a count or dots.")
    if counter.config.resolution_known:
        dataset = {with_resolution(sample): photo for sample, photo in dataset.items()}

    run = read_run(home) or (read_run(home.parent) if home.name == MODEL_FOLDER else None)
    if run is None:
        log.warning("%s does not list its training photos, so none are left out", model)
        run = Run(home, Photos([]), statistics.fmean(sample.count or 0 for sample in dataset))
    run = dataclasses.replace(run, folder=home)
    with open_output(Path(out), "evaluate", FILES) as folder:
        metrics = evaluation.evaluate(
            {run: counter}, dataset, folder.staging, include_seen=include_seen
        )
        folder.publish({"model": {"name": str(model), "sha256": digest(counter)}})
    return metrics
