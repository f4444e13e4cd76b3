"""A field model on the test rows of labelled photos, resized and darkened, with no --scale.

Usage: python benchmarks/other_scales.py MODEL DATA
"""

import sys
import time

import numpy as np
from tabulate import tabulate

import leafjax
from leafjax.data.geometry import rescale
from leafjax.data.loading import DataConfig, load_samples
from leafjax.io.images import read_image
from leafjax.models.flags import UNFAMILIAR

CHANGES = {
    "As taken": (1, 1),
    **{f"Resized {zoom} times": (zoom, 1) for zoom in (0.5, 0.7, 1.5, 2)},
    "A fifth as bright": (1, 0.2),
}


def main(model_name: str, data: str) -> None:
    model, rows = leafjax.load_model(model_name), []
    samples = [sample for sample in load_samples(DataConfig(path=data)) if sample.split == "test"]
    photos, true = [read_image(s.file) for s in samples], np.array([s.count for s in samples])
    next(leafjax.predict(model, photos[0]))  # compiles
    for name, (zoom, light) in CHANGES.items():
        images = [(light * rescale(photo, zoom)).astype(np.uint8) for photo in photos]
        start, made = time.perf_counter(), list(leafjax.predict(model, images))
        pace = sum(image[..., 0].size for image in images) / 1e6 / (time.perf_counter() - start)
        errors = [each.count for each in made] - true
        held = np.mean(
            [each.low <= count <= each.high for each, count in zip(made, true, strict=True)]
        )
        flagged = np.mean([UNFAMILIAR in each.flags for each in made])
        rows.append([name, np.abs(errors).mean(), errors.mean(), held, flagged, pace])
    header = ["Photos", "MAE", "Bias", "Intervals hold", "Unfamiliar", "Megapixels a second"]
    print(tabulate(rows, header, "github", floatfmt=".2f"))


if __name__ == "__main__":
    main(*sys.argv[1:])
