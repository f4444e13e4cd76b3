"""A generated gigapixel orthomosaic: memory, speed beside a small image, and the seams.

Usage: python benchmarks/orthomosaic.py SCRATCH    (needs the geo extra and 3 GB of disk)

All plots are copies of one, but the tiles cut each elsewhere. So a lost or doubled object shows.
"""

import collections
import csv
import sys
import time
from pathlib import Path

import numpy as np
from measure import CROP, python

import leafjax

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from scenes.fields import generate_field
from scenes.mosaics import write_fields, write_mosaic

PLOT, GRID, MARGIN = (1000, 1000), (32, 32), 12


def main(scratch: Path) -> None:
    write_fields(scratch / "dotted", CROP, 8, (512, 512))
    model = leafjax.train(scratch / "dotted", scratch / "model", steps=300, resolution=10).model
    # The first plot with no head on its border, where the truth would be a matter of taste.
    drawn = (generate_field(CROP._replace(cover=0.012), n, PLOT) for n in range(100, 10_000))
    plot, points = next(f for f in drawn if np.abs(f[1] - 500).max() < 500 - MARGIN)
    write_mosaic(scratch, plot, GRID)  # in strips, the harder layout

    small, times = np.tile(plot, (2, 2, 1)), []
    for _ in range(4):
        start = time.perf_counter()
        leafjax.count(small, model=model)
        times.append(time.perf_counter() - start)
    options = "--model", scratch / "model", "--plots", scratch / "plots.geojson"
    run = python(
        "-m", "leafjax", "count", scratch / "field.tif", *options, "--out", scratch / "out"
    )
    megapixels = np.prod(PLOT) * np.prod(GRID) / 1e6
    print(f"{megapixels:.0f} megapixels in {run.seconds:.0f} s and {run.gigabytes:.2f} GB")
    print(f"Megapixels a second: {megapixels / run.seconds:.1f}, and {4 / min(times):.1f} on 4")
    with (scratch / "out/counts.csv").open() as file:
        counts = collections.Counter(row["count"] for row in csv.DictReader(file))
    print(f"Each plot has {len(points)} heads. Plots by count: {dict(counts)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
