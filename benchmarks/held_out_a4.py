"""Plants of A4 that a model never saw: singly, joined into trays, and smoothed over time.

Usage: python benchmarks/held_out_a4.py MODEL A4 FOLD    (A4's counts.csv has plant, frame and fold)
"""

import csv
import sys
import tempfile
from pathlib import Path

import numpy as np
from tabulate import tabulate

import leafjax
from leafjax.io.images import read_image

GRID = (4, 5)


def in_trays(model: str, files: list[Path], *, stated: bool) -> list[int | None]:
    """The last tray is filled up from the first. A tray with the wrong grid gets no counts."""
    pots, counts = np.prod(GRID), []
    for first in range(0, len(files), pots):
        images = [read_image(files[(first + n) % len(files)]) for n in range(pots)]
        tray = np.vstack([np.hstack(images[n : n + GRID[1]]) for n in range(0, pots, GRID[1])])
        rows = leafjax.count(tray, model=model, tray=GRID if stated else True)
        counts += [row.count for row in rows] if len(rows) == pots else [None] * pots
    return counts[: len(files)]


def main(model: str, folder: Path, fold: str) -> None:
    with (folder / "counts.csv").open() as file:
        truth = {row["image"]: row for row in csv.DictReader(file) if row["fold"] == fold}
    files = [folder / "images" / name for name in truth]
    with tempfile.TemporaryDirectory() as scratch:
        singly = {row.image: row.count for row in leafjax.count(files, scratch, model=model)}
        plants = leafjax.growth(scratch, metadata=folder / "counts.csv").plants
    smoothed = {
        seen.image: fitted.value
        for plant in plants
        for seen, fitted in zip(plant.observations, plant.smoothed, strict=True)
    }
    counts = {
        "Singly": [singly[name] for name in truth],
        "In trays, grid stated": in_trays(model, files, stated=True),
        "In trays, grid found": in_trays(model, files, stated=False),
        "Smoothed and rounded": [round(smoothed[name]) for name in truth],
    }
    true = np.array([int(row["count"]) for row in truth.values()])
    errors = {name: np.array(each, float) - true for name, each in counts.items()}
    rows = [[name, each.mean(), np.abs(each).mean()] for name, each in errors.items()]
    print(tabulate(rows, [f"{len(true)} images", "DiC", "|DiC|"], "github", floatfmt=".2f"))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3])
