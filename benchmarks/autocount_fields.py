"""AutoCount's error on generated fields: twelve crops, two images each, with no hint."""

import sys
from pathlib import Path

import numpy as np
from tabulate import tabulate

import leafjax

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from scenes.fields import generate_field, random_crop

CROPS = range(300, 312)
"""The settings were chosen on the crops below 300."""

if __name__ == "__main__":
    rows, errors = [], []
    for seed in CROPS:
        crop = random_crop(seed)
        fields = [generate_field(crop, 2 * seed + index) for index in range(2)]
        counts = [row.count or 0 for row in leafjax.autocount([image for image, _ in fields]).rows]
        true = [len(points) for _, points in fields]
        errors += list(np.divide(counts, true) - 1)
        rows.append([seed, crop.radius, crop.touching, crop.hollow, true, counts])
    header = ["Crop", "Radius", "Touching", "Rings", "True", "Counted"]
    print(tabulate(rows, header, "github", floatfmt=".2f"))
    print(f"Mean error {np.mean(np.abs(errors)):.1%}, bias {np.mean(errors):+.1%}")
