"""Accuracy against the number of training images (Farjon et al. 2021, Figure 7)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from leafjax.experiments.config import Experiment
from leafjax.experiments.dataset import Dataset
from leafjax.experiments.evaluation import load_models
from leafjax.experiments.runs import Folds, train_runs
from leafjax.files import as_csv
from leafjax.own_files import write_own
from leafjax.report.charts import as_png, learning_curve_chart
from leafjax.tasks.evaluating import score_into

_COLUMNS = ("n", "dic", "abs_dic", "agreement", "mse")


def learning_curve(
    experiment: Experiment, dataset: Dataset, workdir: Path, folds: Folds, sizes: Sequence[int]
) -> dict[int, dict[str, Any]]:
    """Train each size in a workdir of its own, and score all on the same held-out images."""
    scores, folds = {}, "all" if folds is None else folds
    # Largest first, so that a size that the data cannot give is refused before any training.
    for size in sorted(set(sizes), reverse=True):
        sized, folder = experiment.override({"split.train_size": size}), workdir / f"size{size}"
        train_runs(sized, dataset, folder, folds)
        scores[size] = score_into(folder, load_models(folder), dataset)
    scores = dict(sorted(scores.items()))
    rows = [(size, *(score[name] for name in _COLUMNS)) for size, score in scores.items()]
    files: dict[Path, bytes | str] = {
        workdir / "learning_curve.csv": as_csv([("train_size", *_COLUMNS), *rows]),
        workdir / "learning_curve.png": as_png(learning_curve_chart(scores)),
    }
    write_own(files, workdir)
    return scores
