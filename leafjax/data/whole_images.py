"""Training examples for the models that see the whole photo."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from leafjax.data.augment import AugmentConfig, augment
from leafjax.data.canvas import pad, pad_rows, resize, resized_shape
from leafjax.data.identity import Fingerprint
from leafjax.data.images import read_image
from leafjax.data.kept import Kept
from leafjax.data.sample import Image, Sample
from leafjax.models.inputs import Batch, InputConfig


class WholeImages:
    """Makes example after example, all on one canvas."""

    def __init__(
        self, photos: Mapping[Sample, Fingerprint], size: InputConfig, augmentation: AugmentConfig
    ) -> None:
        self._photos, self._size, self._augmentation = list(photos.items()), size, augmentation
        shapes = [resized_shape((photo.height, photo.width), size) for photo in photos.values()]
        self._canvas = max(height for height, _ in shapes), max(width for _, width in shapes)
        self._most_points = max(1, *(0 if s.points is None else len(s.points) for s in photos))
        self._resized = Kept(self._read)

    def _read(self, index: int) -> Image:
        return resize(read_image(self._photos[index][0].file), self._size)

    def __call__(self, index: int, rng: np.random.Generator) -> tuple[int, Batch]:
        (sample, photo), image = self._photos[index], self._resized(index)
        scale = image.shape[1] / photo.width, image.shape[0] / photo.height
        points = np.zeros((0, 2)) if sample.points is None else sample.points * [scale]
        image, points = augment(image, points, self._augmentation, rng)
        fields: dict[str, Any] = {
            "images": pad(image, self._canvas),
            "extents": np.array(image.shape[:2], np.int32),
            "counts": np.float32(sample.count),
            "points": pad_rows(points, self._most_points),
            "present": np.arange(self._most_points) < len(points),
            "dotted": np.bool_(sample.points is not None),
        }
        return index, Batch(**fields)
