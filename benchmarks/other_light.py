"""How much a rosette's count changes under other light.

Usage: python benchmarks/other_light.py MODEL PHOTOS...
"""

import sys
from collections.abc import Sequence

import cv2
import numpy as np
from tabulate import tabulate

import leafjax
from leafjax.io.photos import find_photos, pixels_of

MOST_PHOTOS = 100
LIGHTS = {
    "Mild purple": np.diag([1.2, 0.7, 1.3]),
    "Strong purple": np.diag([1.3, 0.35, 1.5]),
    "Sodium": np.diag([1.3, 0.95, 0.35]),
    "Grey": np.array([[0.299, 0.587, 0.114]] * 3),
}


def main(model_name: str, folders: Sequence[str]) -> None:
    model, rows = leafjax.load_model(model_name), []

    def counts(images: list[np.ndarray]) -> np.ndarray:
        return np.array([made.count for made in leafjax.predict(model, images)])

    for folder in folders:
        photos = list(find_photos(folder).values())
        images = list(map(pixels_of, photos[:: len(photos) // MOST_PHOTOS + 1]))
        white = counts(images)
        others = (counts([cv2.transform(each, m) for each in images]) for m in LIGHTS.values())
        rows.append([folder, len(images), *(np.abs(own - white).mean() for own in others)])
    print(tabulate(rows, ["Mean change of count", "Photos", *LIGHTS], "github", floatfmt=".2f"))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
