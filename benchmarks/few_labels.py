"""`leafjax train` from a few dotted photos, scored on the test rows.

Usage: python benchmarks/few_labels.py DATA PHOTOS [DRAWS]

DATA has images/, points.csv, and counts.csv with a column `split`. Each draw takes PHOTOS of the
training rows at random. The time is that of a whole command.
"""

import csv
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import python
from tabulate import tabulate

import leafjax
from leafjax.io.files import write_csv

SCORES = ("mae", "dic", "f1", "coverage", "flagged")


def rows_of(table: Path) -> list[dict[str, str]]:
    with table.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def one_draw(data: Path, photos: int, draw: int, scratch: Path) -> list[float]:
    pool = [row["image"] for row in rows_of(data / "counts.csv") if row["split"] == "train"]
    names = np.random.default_rng(draw).choice(pool, photos, replace=False).tolist()
    (scratch / "in").mkdir()
    for name in names:
        (scratch / "in" / name).write_bytes((data / "images" / name).read_bytes())
    dots = [(row["image"], row["x"], row["y"]) for row in rows_of(data / "points.csv")]
    own = [dot for dot in dots if dot[0] in names]
    write_csv(scratch / "in/points.csv", [("image", "x", "y"), *own])
    run = python("-m", "leafjax", "train", scratch / "in", "--out", scratch / "model")
    metrics = leafjax.evaluate(scratch / "model", data, scratch / "scores")
    return [len(own), run.seconds, *(metrics.get(name, np.nan) for name in SCORES)]


def main(data: Path, photos: int, draws: int = 3) -> None:
    rows = []
    for draw in range(draws):
        with tempfile.TemporaryDirectory() as scratch:
            rows.append(one_draw(data, photos, draw, Path(scratch)))
    labelled = [*([draw, *row] for draw, row in enumerate(rows)), ["Mean", *np.mean(rows, axis=0)]]
    print(tabulate(labelled, ["Draw", "Dots", "Seconds", *SCORES], "github", floatfmt=".2f"))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
