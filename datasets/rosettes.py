"""TFDS builder for generated rosettes."""

from collections.abc import Iterator
from typing import Any

import tensorflow_datasets as tfds

from leafjax.data.dataset import Sample
from leafjax.data.tfds import SampleBuilder, to_record
from leafjax.io.images import encode_png
from leafjax.io.masks import encode_labels, longer_side
from leafjax.synthetic.rosettes import generate_rosette

SPLITS = {"train": range(300), "test": range(300, 400)}


class Builder(SampleBuilder):
    """Generated top views of potted rosettes, 256 pixels square, with exact centres and masks."""

    name = "rosettes"
    VERSION = tfds.core.Version("3.0.0")

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        return {name: self._generate_examples(indices) for name, indices in SPLITS.items()}

    def _generate_examples(self, indices: range) -> Iterator[tuple[int, dict[str, Any]]]:
        for index in indices:
            image, labels, points = generate_rosette(index)
            sample = Sample(
                name=f"rosette{index:04d}.png",
                file=encode_png(image),
                set_name=self.name,
                count=len(points),
                points=points,
                mask=encode_labels(labels, labels.shape)[1],
                plant_side=longer_side(labels),
            )
            yield index, to_record(sample)
