"""Training examples for the field counter: random windows of photos at the working scale."""

import math
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from scipy.spatial import KDTree

from leafjax.data import twins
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
        self._gaps = twins.closest_gaps(
            [each.points * self._scale(each) for each in photos if each.points is not None]
        )
        self._makes_twins = bool(augmentation.twin_share and len(self._gaps))
        self._most_points = max(1, *map(self._most_in_a_window, photos)) * (1 + self._makes_twins)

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

    def _read(self, index: int) -> tuple[Image, Points, list[twins.Cutout]]:
        sample = self._samples[index]
        image = read_image(sample.file)
        small = rescale(image, self._scale(sample))
        points = np.zeros((0, 2)) if sample.points is None else sample.points
        points = points * [small.shape[1::-1]] / [image.shape[1::-1]]
        return small, points, twins.cut_out(small, points) if self._makes_twins else []

    def __call__(self, index: int, rng: np.random.Generator) -> tuple[int, Batch]:
        sample, (image, points, cutouts) = self._samples[index], self._resized(index)
        side, size = self._network.crop, np.array(image.shape[1::-1])
        config, dotted = self._augmentation, sample.points is not None
        linear = random_linear(config if dotted else config.override({"warped_share": 0}), rng)
        middle = _middle(size, points, side, rng) if dotted else size / 2
        # Whole pixels keep an example that is only flipped as sharp as the photo.
        affine = np.column_stack([linear, np.round(side / 2 - linear @ middle)])
        is_near = (np.abs(moved(points, affine) - side / 2) < side / 2 + _OVERHANG).all(axis=1)
        window, shown = _warped(image, affine, side)
        near = points[is_near]
        if cutouts:
            hosts = near[rng.random(len(near)) < config.twin_share]
            spots = twins.beside(hosts, points, self._gaps, rng)
            for spot in spots[((spots > 0) & (spots < size[None])).all(axis=1)]:
                cutout = cutouts[rng.integers(len(cutouts))]
                window = twins.paste(window, affine @ [*spot, 1], cutout, linear)
                near = np.vstack([near, spot + cutout.dot])
        if strength := config.camera:
            window = degrade(recolour(window, strength * rng.uniform(0.2, 1.2), rng), strength, rng)
        window[~shown] = OUTSIDE
        near = moved(near, affine)
        inside = (np.abs(near - side / 2) < side / 2).all(axis=1).sum()
        fields: dict[str, Any] = {
            "images": window,
            "extents": np.full(2, side, np.int32),
            "counts": np.float32(inside if dotted else sample.count),
            "points": pad_rows(near, self._most_points),
            "present": np.arange(self._most_points) < len(near),
            "dotted": np.bool_(dotted),
        }
        return index, Batch(**fields)


def _warped(image: Image, affine: np.ndarray, side: int) -> tuple[Image, np.ndarray]:
    """The window, and which of its pixels lie on the photo."""
    # OpenCV puts the origin in the middle of the first pixel.
    pixelwise = np.column_stack([affine[:, :2], affine @ [0.5, 0.5, 1] - 0.5])
    window = cv2.warpAffine(image, pixelwise, (side, side), borderMode=cv2.BORDER_REPLICATE)
    along, back = np.arange(side) + 0.5, cv2.invertAffineTransform(affine)
    x, y = (a * along[None] + b * along[:, None] + c for a, b, c in back)
    return window, (x > 0) & (x < image.shape[1]) & (y > 0) & (y < image.shape[0])


def _middle(size: np.ndarray, points: Points, side: int, rng: np.random.Generator) -> np.ndarray:
    if len(points) and rng.random() < _NEAR_A_DOT:
        middle = points[rng.integers(len(points))] + side * rng.uniform(-0.5, 0.5, 2)
    else:
        middle = rng.uniform(0, size)
    leeway = np.maximum(size / 2 - side / 2, 0) + _OVERHANG
    return np.clip(middle, size / 2 - leeway, size / 2 + leeway)
