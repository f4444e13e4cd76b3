"""Training examples for the field counter: random windows of photos at the working scale."""

import math
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from scipy.spatial import KDTree

from leafjax.data.augment import AugmentConfig, random_linear
from leafjax.data.canvas import pad_rows, rescale
from leafjax.data.identity import Fingerprint
from leafjax.data.images import read_image
from leafjax.data.kept import Kept
from leafjax.data.lighting import degrade, recolour
from leafjax.data.sample import Image, Points, Sample
from leafjax.data.views import moved
from leafjax.errors import LeafjaxError
from leafjax.models.field import CROP_STEP, FieldConfig
from leafjax.models.inputs import OUTSIDE, Batch

_NEAR_A_DOT = 0.75
"""The share of windows that hold one, so that sparse scenes train as fast as dense ones."""
_OVERHANG = 16
"""How far a window may reach past the photo, and a dot outside it may reach in."""


class Crops:
    """Makes example after example. A photo with only a count is shown whole."""

    def __init__(
        self,
        photos: Mapping[Sample, Fingerprint],
        network: FieldConfig,
        augmentation: AugmentConfig,
    ) -> None:
        self._samples, self._network, self._augmentation = list(photos), network, augmentation
        self._resized = Kept(self._read)
        for sample, photo in photos.items():
            side = max(photo.height, photo.width) * self._scale(sample)
            if sample.points is None and side > network.crop:
                raise LeafjaxError(
                    f"{sample.name} has a count but no dots, so it has to fit into one example. "
                    f"Raise --config.model.crop to {CROP_STEP * math.ceil(side / CROP_STEP)}."
                )
        self._most_points = max(1, *map(self._most_in_a_window, photos))

    def _scale(self, sample: Sample) -> float:
        return self._network.scale_for(sample.resolution)

    def _most_in_a_window(self, sample: Sample) -> int:
        if sample.points is None or not len(sample.points):
            return 0
        diagonal = math.sqrt(2) * (self._network.crop + 2 * _OVERHANG)
        reach = diagonal / self._scale(sample) / (1 - self._augmentation.zoom)
        return (
            KDTree(sample.points).query_ball_point(sample.points, reach, return_length=True).max()
        )

    def _read(self, index: int) -> tuple[Image, Points]:
        sample = self._samples[index]
        image = read_image(sample.file)
        small = rescale(image, self._scale(sample))
        points = np.zeros((0, 2)) if sample.points is None else sample.points
        return small, points * [small.shape[1::-1]] / [image.shape[1::-1]]

    def __call__(self, index: int, rng: np.random.Generator) -> tuple[int, Batch]:
        sample, (image, points) = self._samples[index], self._resized(index)
        side, size = self._network.crop, np.array(image.shape[1::-1])
        config, dotted = self._augmentation, sample.points is not None
        linear = random_linear(config if dotted else config.override({"warped_share": 0}), rng)
        middle = _middle(size, points, side, rng) if dotted else size / 2
        # Whole pixels keep an example that is only flipped as sharp as the photo.
        affine = np.column_stack([linear, np.round(side / 2 - linear @ middle)])
        points = moved(points, affine)
        near = points[(np.abs(points - side / 2) < side / 2 + _OVERHANG).all(axis=1)]
        inside = (np.abs(near - side / 2) < side / 2).all(axis=1).sum()
        fields: dict[str, Any] = {
            "images": self._window(image, affine, rng),
            "extents": np.full(2, side, np.int32),
            "counts": np.float32(inside if dotted else sample.count),
            "points": pad_rows(near, self._most_points),
            "present": np.arange(self._most_points) < len(near),
            "dotted": np.bool_(dotted),
        }
        return index, Batch(**fields)

    def _window(self, image: Image, affine: np.ndarray, rng: np.random.Generator) -> Image:
        shape, strength = (self._network.crop,) * 2, self._augmentation.camera
        # OpenCV puts the origin in the middle of the first pixel.
        pixelwise = np.column_stack([affine[:, :2], affine @ [0.5, 0.5, 1] - 0.5])
        window = cv2.warpAffine(image, pixelwise, shape, borderMode=cv2.BORDER_REPLICATE)
        if strength:
            window = degrade(recolour(window, strength * rng.uniform(0.2, 1.2), rng), strength, rng)
        shown = cv2.warpAffine(image[..., 0] | 1, pixelwise, shape, flags=cv2.INTER_NEAREST)
        window[shown == 0] = OUTSIDE
        return window


def _middle(size: np.ndarray, points: Points, side: int, rng: np.random.Generator) -> np.ndarray:
    if len(points) and rng.random() < _NEAR_A_DOT:
        middle = points[rng.integers(len(points))] + side * rng.uniform(-0.5, 0.5, 2)
    else:
        middle = rng.uniform(0, size)
    leeway = np.maximum(size / 2 - side / 2, 0) + _OVERHANG
    return np.clip(middle, size / 2 - leeway, size / 2 + leeway)
