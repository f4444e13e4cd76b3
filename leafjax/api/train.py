"""From labelled photos to a model folder, with no config."""

import dataclasses
import logging
import math
import statistics
from pathlib import Path
from typing import Any, NamedTuple

from leafjax.data.dataset import (
    CheckedSample,
    Dataset,
    Sample,
    check_samples,
    dataset_digest,
    labelled,
    with_resolutions,
)
from leafjax.data.loading import DataConfig, load_samples
from leafjax.errors import LeafjaxError
from leafjax.io.annotations.formats import NAMES
from leafjax.io.files import PathLike
from leafjax.io.photos import is_our_output
from leafjax.io.run_record import RUN_FILE, read_json
from leafjax.jobs.own_model import DOTS_FILE, Task, train_own_model
from leafjax.models.counter import Model
from leafjax.models.features import chosen_backbone
from leafjax.models.folder import (
    MODEL_FILES,
    describe,
    load_model,
    save_model,
    start_folder,
    unambiguous,
)
from leafjax.report.scores import SCORE_FILES, write_scores
from leafjax.results.output_folder import open_output
from leafjax.training.planning import Kind, kind_of_photos
from leafjax.training.workdir import (
    SPLIT_FILE,
    has_work,
    read_experiment,
    write_split,
)

log = logging.getLogger(__name__)


WORKDIR = "training"


class Trained(NamedTuple):
    model: Model
    metrics: dict[str, Any]
    """On the validation images."""


def train(
    data: PathLike,
    out: PathLike,
    *,
    start: PathLike | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    images: PathLike | None = None,
    only_class: str | None = None,
    kind: Kind | None = None,
    resolution: float | None = None,
    weights: PathLike | None = None,
) -> Trained:
    """Train a counter on a folder of photos with dots or counts, or on one annotation file.

    `start` is a model to fine-tune. `minutes` is the time to use: by default as much as the labels
    can use, up to 20. `steps` replaces it, and makes the result repeatable. `kind` overrides the
    choice between one rosette a photo and many objects. `resolution` is the photos' millimetres to
    a pixel. `weights` is a file or huggingface.co name of DINOv2-small, or "none" to do without.
    The same call goes on with a run that was broken off.
    """
    out = Path(out)
    for option, value in {"minutes": minutes, "steps": steps, "resolution": resolution}.items():
        if value is not None and not 0 < value < math.inf:
            raise LeafjaxError(f"{option} must be more than 0, not {value}.")
    workdir, config = out / WORKDIR, DataConfig.of(data, images, only_class)
    if any(workdir.glob("[!.]*")) and not (
        is_our_output(workdir) or is_our_output(out) or (workdir / DOTS_FILE).exists()
    ):
        raise LeafjaxError(f"{out} holds a {WORKDIR} that leafjax did not write.")
    samples = load_samples(config)
    photos = _usable(samples, data, resolution)
    dataset = labelled(photos)
    _summarise(dataset, held_out=len(samples) - len(photos))
    # A head alone leaves no workdir, so the record says what it was trained on.
    source = {"data_digest": dataset_digest(dataset)}
    if (
        (out / MODEL_FILES[0]).exists()
        and not has_work(workdir)
        and not source.items() <= read_json(out / RUN_FILE).items()
    ):
        raise LeafjaxError(f"{out} holds a model already. Choose another output folder.")

    name = None if start is None else unambiguous(start)
    parent = None if name is None else load_model(start_folder(name))
    begun = read_experiment(workdir) if has_work(workdir) else None
    kind = kind_of_photos(dataset, parent.counter if parent else None, kind, begun)
    others = [photo for photo in photos if photo.count is None]
    task = Task(
        config, dataset, others, kind, name, parent, begun, chosen_backbone(weights), minutes, steps
    )
    with open_output(out, "train", (*MODEL_FILES, SPLIT_FILE, *SCORE_FILES)) as folder:
        model, evaluation, split = train_own_model(task, workdir)
        save_model(model, folder.staging)
        write_split(folder.staging, split, config.only_class)
        write_scores(folder.staging, evaluation, is_validation=True)
        folder.publish(
            {
                "scored": "validation",
                "model": describe(model),
                **({} if has_work(workdir) else source),
            }
        )
    return Trained(model, evaluation.metrics)


def _usable(samples: list[Sample], data: PathLike, resolution: float | None) -> Dataset:
    """Rows marked `test` are not even opened."""
    dataset = check_samples([sample for sample in samples if sample.split != "test"])
    if not any(sample.count for sample in dataset):
        raise LeafjaxError(
            f"Training needs photos with dots or counts, and {data} has none. "
            f"leafjax reads {NAMES}, and tables of image,count."
        )

    def completed(sample: CheckedSample) -> CheckedSample:
        fold = None if sample.fold is None or len(folds) < 2 else f"fold {sample.fold}"
        return dataclasses.replace(
            sample,
            resolution=resolution or sample.resolution,
            plant=sample.plant or fold,  # so that validation takes whole folds
        )

    folds = {sample.fold for sample in dataset if sample.count is not None}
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
