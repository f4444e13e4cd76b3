"""TFDS builder for the Leaf Counting Challenge, from your own download."""

from collections.abc import Iterator
from typing import Any

import tensorflow_datasets as tfds

from leafjax.data.dataset import Sample
from leafjax.data.loading import read_samples
from leafjax.data.tfds import SampleBuilder, to_record


class Builder(SampleBuilder):
    """Top views of Arabidopsis and tobacco from the CVPPP 2017 Leaf Counting Challenge.

    Made and labelled by Scharr et al. 2014, Minervini et al. 2016, and Bell and Dee 2016.
    Images with a count form the split `train`, and the others the split `test`.
    """

    name = "lcc"
    VERSION = tfds.core.Version("1.0.0")
    MANUAL_DOWNLOAD_INSTRUCTIONS = """
    Get the data from https://www.plant-phenotyping.org/datasets and unpack it into `manual_dir`.
    """

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        samples = read_samples(str(dl_manager.manual_dir))
        splits = {
            "train": [sample for sample in samples if sample.count is not None],
            "test": [sample for sample in samples if sample.count is None],
        }
        return {name: self._generate_examples(part) for name, part in splits.items() if part}

    def _generate_examples(self, samples: list[Sample]) -> Iterator[tuple[str, dict[str, Any]]]:
        return ((sample.name, to_record(sample)) for sample in samples)
