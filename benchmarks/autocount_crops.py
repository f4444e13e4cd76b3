"""AutoCount on labelled folders, and what it would choose without each term of its objective.

Usage: python benchmarks/autocount_crops.py DATA...

Each DATA has images/, counts.csv and points.csv. The fit sees the photos and no labels. The rows
marked `test` are scored, or all if there are none. A pattern after a colon, as in
sorghum:test_0[0-3]*, keeps only the photos of those names.
"""

import functools
import sys
import time
from pathlib import PurePath

import numpy as np
from tabulate import tabulate

from leafjax.data.dataset import Dataset, check_samples
from leafjax.data.loading import DataConfig, load_samples
from leafjax.evaluation.metrics import Result, score
from leafjax.io.images import read_image
from leafjax.models.autocount import choice, colour_classes, objective
from leafjax.models.autocount.counter import AutoCount
from leafjax.models.autocount.fit import all_candidates
from leafjax.models.counter import Readers
from leafjax.models.features import frozen_weights
from leafjax.models.predict import predict_samples
from leafjax.nn.backbones import Variables

SCORES = ("n", "f1", "mae", "dic", "flagged", "unflagged_mae")


def ablation(readers: Readers, network: Variables) -> dict[str, str]:
    """The best other class's loss over that of the counted objects. Under 1, it would win."""
    counter, sample = AutoCount(), colour_classes.sample_tiles(readers)
    order = all_candidates(counter, network, frozen_weights(counter.backbone), readers, sample)
    variants = {"Eq. 2 alone": {"sizes": 1}} | {
        f"without {name}": {k: v for k, v in objective.POWERS.items() if k != name}
        for name in objective.POWERS
    }
    order = [each for each in order if not each.organs.doubt]
    is_same = np.array([choice.overlaps(order[0], each)[0] >= 0.5 for each in order])

    def compared(powers: dict[str, float]) -> str:
        losses = np.array([each.loss(powers) for each in order])
        return f"{losses[~is_same].min(initial=np.inf) / losses[is_same].min():.2f}"

    return {
        name: compared(powers) for name, powers in ({"all": objective.POWERS} | variants).items()
    }


def measured(dataset: Dataset) -> tuple[list[object], dict[str, str]]:
    readers = [functools.partial(read_image, sample.file) for sample in dataset]
    start = time.perf_counter()
    model = AutoCount().fit(readers)
    fitted, scored = time.perf_counter(), [s for s in dataset if s.split == "test"] or dataset
    predictions = list(predict_samples(model, scored))
    pace = 1e6 * (time.perf_counter() - fitted) / sum(np.prod(sample.shape) for sample in scored)
    guess = round(np.mean([sample.count for sample in dataset]))
    scores = score(
        [Result(s, p, max(s.shape), guess, True) for s, p in zip(scored, predictions, strict=True)]
    )
    row = [type(model.counter.organs).__name__, fitted - start, pace, *map(scores.get, SCORES)]
    return [*row, scores["guessing_the_mean"]["mae"]], ablation(readers, model.variables)


def main(arguments: list[str]) -> None:
    rows, margins = [], []
    for argument in arguments:
        folder, _, pattern = argument.partition(":")
        samples = load_samples(DataConfig(path=folder))
        row, margin = measured(
            check_samples([s for s in samples if PurePath(s.name).match(pattern or "*")])
        )
        rows.append([PurePath(folder).name, *row])
        margins.append({"Data": rows[-1][0], **margin})
    header = ["Data", "Class", "Fit, s", "s a megapixel", *SCORES, "guessing the mean"]
    print(tabulate(rows, header, "github", floatfmt=".2f"), end="\n\n")
    print(tabulate(margins, "keys", "github"))


if __name__ == "__main__":
    main(sys.argv[1:])
