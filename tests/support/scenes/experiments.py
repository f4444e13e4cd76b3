"""The tables of a tray experiment with two factors, without its photos."""

import datetime
import itertools
from pathlib import Path

import numpy as np

from leafjax.io.files import write_csv

START = datetime.date(2024, 3, 13)
DESIGN = list(itertools.product(("Col-0", "pgm"), ("wet", "dry")))


def write_experiment(
    folder: Path,
    rng: np.random.Generator,
    sizes=(5, 5, 5, 5),
    rates=(0.2,) * 4,
    spreads=(0.02,) * 4,
) -> None:
    """counts.csv, traits.csv and map.csv. Each group is a row of pots; `rates` are of the area."""
    counts, traits, plants = [], [], []
    for row, (size, rate, spread) in enumerate(zip(sizes, rates, spreads, strict=True), 1):
        for col in range(1, size + 1):
            plants.append((f"{'ABCD'[row - 1]}{col}", *DESIGN[row - 1]))
            own, start = rng.normal(rate, spread), rng.normal(3, 0.1)
            for day in range(0, 12, 2):
                image = f"{START + datetime.timedelta(day)}.jpg"
                leaves = round(4 + 3 * own * day + rng.normal(0, 0.5))
                area = np.exp(start + own * day + rng.normal(0, 0.04))
                counts.append((image, leaves, leaves - 1, leaves + 1, row, col))
                traits.append((image, round(area, 2), round(2 * area**0.5, 2), "mm", row, col))
    write_csv(folder / "counts.csv", [("image", "count", "low", "high", "row", "col"), *counts])
    write_csv(folder / "traits.csv", [("image", "area", "diameter", "unit", "row", "col"), *traits])
    write_csv(folder / "map.csv", [("Position", "Line", "Water"), *plants])
