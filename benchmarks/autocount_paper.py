"""AutoCount's published procedure beside the default, on a few labelled photos.

Usage: python benchmarks/autocount_paper.py PHOTOS DATA...

Both are fitted on the first PHOTOS test rows, without their labels. The best class is the one
whose points have the highest F1, which only the labels can tell.
"""

import functools
import sys
from pathlib import PurePath

import numpy as np
from tabulate import tabulate

from leafjax.data.dataset import Dataset, check_samples
from leafjax.data.loading import DataConfig, load_samples
from leafjax.evaluation.metrics import Result, score
from leafjax.io.images import read_image
from leafjax.models.autocount.counter import AutoCount
from leafjax.models.autocount.fit import fit_autocount
from leafjax.models.counter import Model
from leafjax.models.predict import predict_samples


def scores(model: Model, dataset: Dataset) -> tuple[float, float]:
    pairs = zip(dataset, predict_samples(model, dataset), strict=True)
    found = score([Result(sample, made, max(sample.shape), 0, True) for sample, made in pairs])
    return found.get("f1") or 0.0, found["mae"]


def measured(dataset: Dataset) -> list[float]:
    readers = [functools.partial(read_image, sample.file) for sample in dataset]
    model, previews, _ = fit_autocount(readers, AutoCount(procedure="paper"))
    counters = (model.counter.model_copy(update={"organs": each.organs}) for each in previews)
    each = [scores(Model(counter, model.variables), dataset) for counter in counters]
    default = scores(AutoCount().fit(readers), dataset)
    return [np.mean([sample.count for sample in dataset]), *default, *each[0], *max(each)]


def main(photos: str, *folders: str) -> None:
    rows = []
    for folder in folders:
        tests = [s for s in load_samples(DataConfig(path=folder)) if s.split == "test"]
        rows.append([PurePath(folder).name, *measured(check_samples(tests[: int(photos)]))])
    names = [
        f"{who}: {what}" for who in ("Default", "Paper", "Best class") for what in ("F1", "MAE")
    ]
    print(tabulate(rows, ["Data", "Mean count", *names], "github", floatfmt=".2f"))


if __name__ == "__main__":
    main(*sys.argv[1:])
