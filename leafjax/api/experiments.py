"""What train.py and evaluate.py do. Both return a table of scores, if they have one to show."""

import dataclasses
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from leafjax.api.evaluate import samples_to_score, score_into
from leafjax.data.dataset import CheckedSample, Dataset, check_samples
from leafjax.data.loading import DataConfig
from leafjax.errors import LeafjaxError
from leafjax.evaluation.evaluator import Run, mean_counts
from leafjax.evaluation.submission import leaf_masks, plan_submission, write_submission
from leafjax.io.files import as_csv, write_own
from leafjax.io.photos import photos_below
from leafjax.models.counter import Model
from leafjax.models.folder import load_model
from leafjax.report.charts import as_png, learning_curve_chart
from leafjax.report.scores import metrics_table, scores_table
from leafjax.training.cluster import is_leader
from leafjax.training.experiment import Experiment
from leafjax.training.runs import Folds, train_runs, training_data
from leafjax.training.workdir import finished_runs, read_experiment

log = logging.getLogger(__name__)
_COLUMNS = ("n", "dic", "abs_dic", "agreement", "mse")


class Submission(NamedTuple):
    """Checked when it is made, so that no training is spent on one that cannot be written."""

    plan: dict[Path, list[CheckedSample]]
    outliner: Model | None

    @classmethod
    def of(cls, test: DataConfig, folder: Path, masks: str | None) -> "Submission":
        """`masks` names the model that outlines the leaves, if they are wanted."""
        outliner = None if masks is None else load_model(masks)
        if outliner and not outliner.counter.gives_outlines:
            raise LeafjaxError(f"The model {masks} gives no outlines. The bundled rosette does.")
        return cls(plan_submission(check_samples(samples_to_score(test, None)), folder), outliner)

    def write(self, runs: Sequence[Run]) -> None:
        counts = mean_counts(runs, [sample for own in self.plan.values() for sample in own])
        masks = leaf_masks(self.plan, self.outliner) if self.outliner else None
        write_submission(self.plan, counts, masks)
        for path, samples in self.plan.items():
            log.info("Wrote and validated %s: %d images", path, len(samples))


def run_experiment(
    experiment: Experiment,
    workdir: Path,
    folds: Folds = None,
    sizes: Sequence[int] | None = None,
    submission: Submission | None = None,
) -> str | None:
    dataset = training_data(experiment)
    if sizes:
        scores = learning_curve(experiment, dataset, workdir, folds, sizes)
        return scores_table({f"trained on {size}": scores[size] for size in scores})
    train_runs(experiment, dataset, workdir, folds)
    if submission and is_leader():
        submission.write(finished_runs(workdir))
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
    masks: str | None,
    include_seen: bool,
    fusion: str | None,
) -> str | None:
    """On the training's data, or on other `data` that is read as the training's was."""
    own = read_experiment(workdir).data
    if images is None and (data is None or not _has_photos(Path(data))):
        images = own.images
    config = own if data is None else DataConfig(path=data)
    config = config.override({"images": images, "only_class": only_class})
    runs = finished_runs(workdir)
    if fusion is not None:  # it is not trained, so it can be changed
        runs = [_with_settings(run, {"fusion": fusion}) for run in runs]
    if submission is not None:
        Submission.of(config, submission, masks).write(runs)
        return None
    dataset = check_samples(samples_to_score(config, own.only_class))
    return metrics_table(score_into(out, runs, dataset, include_seen=include_seen))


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
