"""What train.py and evaluate.py do. Both return a table of scores, if they have one to show."""

import dataclasses
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from leafjax.api.evaluate import samples_to_score, score_into
from leafjax.data.dataset import Dataset, check_samples
from leafjax.data.loading import DataConfig
from leafjax.evaluation.evaluator import Run, mean_counts
from leafjax.evaluation.submission import plan_submission, write_submission
from leafjax.io.files import as_csv, write_own
from leafjax.io.photos import photos_below
from leafjax.report.charts import as_png, learning_curve_chart
from leafjax.report.scores import metrics_table, scores_table
from leafjax.training.cluster import is_leader
from leafjax.training.experiment import Experiment
from leafjax.training.runs import Folds, train_runs, training_data
from leafjax.training.workdir import finished_runs, read_experiment

log = logging.getLogger(__name__)
_COLUMNS = ("n", "dic", "abs_dic", "agreement", "mse")


def run_experiment(
    experiment: Experiment, workdir: Path, folds: Folds, sizes: Sequence[int] | None
) -> str | None:
    dataset = training_data(experiment)
    if sizes:
        scores = learning_curve(experiment, dataset, workdir, folds, sizes)
        return scores_table({f"trained on {size}": scores[size] for size in scores})
    train_runs(experiment, dataset, workdir, folds)
    if folds == "all" and is_leader():
        return metrics_table(score_into(workdir, finished_runs(workdir), dataset))
    return None


def evaluate_workdir(
    workdir: Path,
    *,
    data: str | None,
    images: str | None,
    only_class: str | None,
    out: Path,
    submission: Path | None,
    include_seen: bool,
    fusion: str | None,
) -> str | None:
    """On the training's data, or on other `data` that is read as the training's was."""
    own = read_experiment(workdir).data
    if images is None and (data is None or not _has_photos(Path(data))):
        images = own.images
    config = own if data is None else DataConfig(path=data)
    config = config.override({"images": images, "only_class": only_class})
    dataset = check_samples(samples_to_score(config, None if submission else own.only_class))
    runs = finished_runs(workdir)
    if fusion is not None:  # it is not trained, so it can be changed
        runs = [_with_settings(run, {"fusion": fusion}) for run in runs]
    if submission is None:
        return metrics_table(score_into(out, runs, dataset, include_seen=include_seen))
    plan = plan_submission(dataset, submission)
    write_submission(plan, mean_counts(runs, dataset))
    for path, samples in plan.items():
        log.info("Wrote and validated %s: %d images", path, len(samples))
    return None


def learning_curve(
    experiment: Experiment, dataset: Dataset, workdir: Path, folds: Folds, sizes: Sequence[int]
) -> dict[int, dict[str, Any]]:
    """Figure 7 of Farjon et al. 2021: each size has a workdir, and all the same held-out images."""
    scores, folds = {}, "all" if folds is None else folds
    # Largest first, so that a size that the data cannot give is refused before any training.
    for size in sorted(set(sizes), reverse=True):
        sized, folder = experiment.override({"split.train_size": size}), workdir / f"size{size}"
        train_runs(sized, dataset, folder, folds)
        scores[size] = score_into(folder, finished_runs(folder), dataset)
    scores = dict(sorted(scores.items()))
    rows = [(size, *(score[name] for name in _COLUMNS)) for size, score in scores.items()]
    files: dict[Path, bytes | str] = {
        workdir / "learning_curve.csv": as_csv([("train_size", *_COLUMNS), *rows]),
        workdir / "learning_curve.png": as_png(learning_curve_chart(scores)),
    }
    write_own(files, workdir)
    return scores


def _with_settings(run: Run, changes: Mapping[str, Any]) -> Run:
    model = dataclasses.replace(run.model, counter=run.model.counter.override(changes))
    return dataclasses.replace(run, model=model)


def _has_photos(data: Path) -> bool:
    return not data.exists() or any(photos_below(data if data.is_dir() else data.parent))
