"""What the counters of Farjon et al. 2021 share: they see the whole photo, resized and padded."""

import dataclasses
import functools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from leafjax.data.augment import AugmentConfig, augment
from leafjax.data.batch import Cache, Example, Examples
from leafjax.data.dataset import Dataset
from leafjax.data.geometry import InputConfig, Shape, pad, resize, resized, resized_shape
from leafjax.io.arrays import Image, Points
from leafjax.io.images import read_image
from leafjax.models.inference import apply_in_batches
from leafjax.models.peaks import find_peaks
from leafjax.models.prediction import Heatmap, Prediction
from leafjax.models.supervised import Supervised
from leafjax.nn.backbones import Variables


class WholeImage(Supervised, frozen=True):
    """Its module takes images and their extents."""

    input: InputConfig = InputConfig()

    @property
    def heatmap_stride(self) -> int | None:
        """Pixels to a cell of the output `heatmap`; None if the counter finds no centres."""
        return None

    def examples(self, dataset: Dataset, augmentation: AugmentConfig) -> Examples:
        return _ResizedPhotos(dataset, self.input, augmentation)

    def predict(self, variables: Variables, images: Sequence[Image]) -> list[Prediction]:
        small = [resize(image, self.input) for image in images]
        extents = [np.array(image.shape[:2]) for image in small]
        canvases = [pad(image, canvas_shape(image.shape[:2], self.input)) for image in small]
        module = self.uncalibrated().build()  # or each threshold would be compiled anew
        outputs = apply_in_batches(
            module, variables, canvases, extents, wanted=("count", "heatmap"), eigen=True
        )
        return list(map(self._prediction, outputs, extents, images))

    def _prediction(
        self, outputs: Mapping[str, np.ndarray], extent: np.ndarray, image: Image
    ) -> Prediction:
        estimate = float(outputs["count"])
        # These models give no spread of their own; errors of counting grow like the count's root.
        made = Prediction(estimate, deviation=math.sqrt(max(estimate, 1)))
        if (stride := self.heatmap_stride) is None:
            return made
        rows, columns = -(-extent // stride)
        values = outputs["heatmap"][:rows, :columns]
        peaks, scores = find_peaks(values)
        peaks = np.minimum(peaks * stride / extent[None, ::-1], 1) * [image.shape[1::-1]]
        heatmap = Heatmap(values.astype(np.float16), stride, functools.partial(resized, self.input))
        return dataclasses.replace(made, peaks=peaks, scores=scores, heatmap=heatmap)


def canvas_shape(shape: Sequence[int], config: InputConfig) -> Shape:
    """The padded shape for a resized one: each side is one of four lengths, so at most 7 in all."""
    step = max(1, math.ceil((config.long_side - config.short_side) / 3))
    height, width = (
        config.short_side + step * math.ceil(max(0, side - config.short_side) / step)
        for side in shape
    )
    return height, width


class _ResizedPhotos:
    """All on one canvas."""

    def __init__(self, samples: Dataset, size: InputConfig, augmentation: AugmentConfig) -> None:
        self.samples, self._size, self._augmentation = samples, size, augmentation
        shapes = [resized_shape(sample.shape, size) for sample in samples]
        self.shape = max(height for height, _ in shapes), max(width for _, width in shapes)
        self.most_points = max(1, *(len(sample.dots) for sample in samples))
        self._resized = Cache(self._read)

    def _read(self, index: int) -> tuple[Image, Points]:
        sample = self.samples[index]
        return resized(self._size, read_image(sample.file), sample.dots)

    def __call__(self, index: int, rng: np.random.Generator) -> Example:
        sample = self.samples[index]
        image, points = augment(*self._resized(index), self._augmentation, rng)
        return Example(image, sample.count or 0, None if sample.points is None else points)
