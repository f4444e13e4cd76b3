"""Scoring a workdir's runs on images that they have not seen, and predicting for a submission."""

import collections
import dataclasses
import logging
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from leafjax.counting.predict import predict_samples
from leafjax.counting.prediction import Prediction
from leafjax.data.sample import Sample
from leafjax.errors import LeafjaxError
from leafjax.experiments.dataset import Dataset
from leafjax.experiments.workdir import MODEL_FOLDER, Run, finished_runs
from leafjax.models.folder import Model, load_model
from leafjax.report.results import write_results
from leafjax.scoring.results import Result, score, score_by
from leafjax.scoring.submission import plan_submission, write_submission

log = logging.getLogger(__name__)

Models = Mapping[Run, Model]


def load_models(workdir: Path, *, fusion: str | None = None) -> Models:
    """The workdir's finished runs. MSR's fusion is not trained, so it can be changed here."""
    models = {run: load_model(run.folder / MODEL_FOLDER) for run in finished_runs(workdir)}
    changes = {} if fusion is None else {"fusion": fusion}
    return {
        run: dataclasses.replace(m, config=m.config.override(changes)) for run, m in models.items()
    }


def evaluate(
    models: Models,
    dataset: Dataset,
    out: Path,
    *,
    include_seen: bool = False,
    is_validation: bool = False,
) -> dict[str, Any]:
    """Score each labelled image by the runs that did not see it, and write the results."""
    chosen = {
        run: [s for s, photo in dataset.items() if include_seen or not run.seen.original_of(photo)]
        for run in models
    }
    by_run = _predict(models, chosen)
    if not by_run:
        raise LeafjaxError(
            f"All {len(dataset)} images were used in training. Hold some out (a split column, or "
            "train.py's --fold=K), give other data, or pass --include-seen."
        )
    if len(by_run) < len(dataset):
        log.info("Left out %d images that were used in training", len(dataset) - len(by_run))

    def result(sample: Sample, predictions: Mapping[Run, Prediction]) -> Result:
        side = max(dataset[sample].height, dataset[sample].width)
        guess = round(statistics.fmean(run.mean_count for run in predictions))
        return Result(
            sample,
            _average(list(predictions.values())),
            side,
            guess,
            models[next(iter(predictions))].config.counts_fields,
        )

    results = [result(sample, by_run[sample]) for sample in dataset if sample in by_run]
    metrics = score(results) | {
        "includes_seen_images": include_seen,
        "doubt": next(filter(None, (model.doubt for model in models.values())), None),
        "sets": score_by(results, lambda result: result.sample.set_name),
        "runs": {
            run.folder.name: score([result(s, {run: by_run[s][run]}) for s in samples])
            for run, samples in chosen.items()
            if samples
        },
    }

    def model_of(sample: Sample) -> Model:
        return models[next(iter(by_run[sample]))].at_resolution(sample.resolution)

    write_results(out, results, metrics, model_of, is_validation=is_validation)
    return metrics


def submit(models: Models, dataset: Dataset, folder: Path) -> None:
    """Write the runs' average count of every image as a submission to the challenge."""
    plan = plan_submission(list(dataset), folder)
    by_run = _predict(models, {run: list(dataset) for run in models})
    write_submission(plan, {s: _average(list(each.values())).count for s, each in by_run.items()})
    for path, samples in plan.items():
        log.info("Wrote and validated %s: %d images", path, len(samples))


def _predict(
    models: Models, chosen: Mapping[Run, Sequence[Sample]]
) -> dict[Sample, dict[Run, Prediction]]:
    by_run: dict[Sample, dict[Run, Prediction]] = collections.defaultdict(dict)
    for run, samples in chosen.items():
        predictions = predict_samples(models[run], samples)
        bar = tqdm(samples, desc=run.folder.name, unit="image", disable=None, leave=False)
        for sample, prediction in zip(bar, predictions, strict=True):
            # Without its maps, to save memory.
            by_run[sample][run] = dataclasses.replace(prediction, heatmap=None, segments=None)
    return dict(by_run)


def _average(predictions: Sequence[Prediction]) -> Prediction:
    """The mean count, with the first run's centres."""
    estimate = statistics.fmean(prediction.estimate for prediction in predictions)
    return dataclasses.replace(predictions[0], estimate=estimate)
