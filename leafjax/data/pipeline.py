"""Repeatable streams of batches."""

import math
from collections.abc import Callable, Generator, Mapping
from typing import Any

import grain
import numpy as np

from leafjax.data.augment import NO_AUGMENTATION, AugmentConfig
from leafjax.data.closeups import CloseUps
from leafjax.data.crops import Crops
from leafjax.data.identity import Fingerprint
from leafjax.data.sample import Sample
from leafjax.data.whole_images import WholeImages
from leafjax.data.workers import prefetched
from leafjax.models.field import FieldConfig
from leafjax.models.fused import FusedConfig
from leafjax.models.inputs import Batch
from leafjax.models.network import NetworkConfig

_FEWEST_WINDOWS = 200
_MOST_EXAMPLES = 2**48  # Grain overflows on batches of one from a stream with no end


def training_batches(
    photos: Mapping[Sample, Fingerprint],
    network: NetworkConfig,
    augmentation: AugmentConfig,
    *,
    batch_size: int,
    seed: int,
    start: int = 0,
    workers: int = 0,
    process: tuple[int, int] = (0, 1),
) -> Generator[tuple[np.ndarray, Any], None, None]:
    """Pairs of the samples' positions in `photos` and their `Batch`, all of one shape.

    Example number n depends on `seed` and n alone, so a resumed run sets `start` and goes on, and
    the number of worker processes changes nothing. Process i of n takes every nth example.
    """
    order = grain.MapDataset.range(len(photos)).seed(seed).shuffle().repeat()
    examples = order.random_map(_example_maker(photos, network, augmentation))
    batches = examples[start + process[0] : _MOST_EXAMPLES : process[1]].batch(batch_size)
    return prefetched(batches, workers=workers, threads=min(4, batch_size))


def validation_batches(
    photos: Mapping[Sample, Fingerprint], network: NetworkConfig
) -> grain.MapDataset[tuple[np.ndarray, Batch]]:
    """The same pairs for each image, alone and unchanged: once, or in several windows."""
    repeats = math.ceil(_FEWEST_WINDOWS / len(photos)) if network.counts_fields else 1
    make_example = _example_maker(photos, network, NO_AUGMENTATION)
    indices = grain.MapDataset.range(len(photos)).repeat(repeats)
    return indices.random_map(make_example, seed=0).batch(1)


def _example_maker(
    photos: Mapping[Sample, Fingerprint], network: NetworkConfig, augmentation: AugmentConfig
) -> Callable[[int, np.random.Generator], tuple[int, Batch]]:
    if isinstance(network, FusedConfig):
        return CloseUps(list(photos), network, augmentation)
    if isinstance(network, FieldConfig):
        return Crops(photos, network, augmentation)
    return WholeImages(photos, network.input, augmentation)
