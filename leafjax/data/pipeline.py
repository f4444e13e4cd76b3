"""Repeatable streams of batches."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import grain
import numpy as np

from leafjax.data.augment import NO_AUGMENTATION, AugmentConfig, augment
from leafjax.data.canvas import pad, resize, resized_shape
from leafjax.data.identity import Fingerprint
from leafjax.data.images import read_image
from leafjax.data.sample import Image, Sample
from leafjax.models.inputs import Batch, InputConfig

_CACHE_BYTES = 750_000_000
_BATCHES_AHEAD = 8
_MOST_EXAMPLES = 2**48  # Grain overflows on batches of one from a stream with no end


def training_batches(
    photos: Mapping[Sample, Fingerprint],
    size: InputConfig,
    augmentation: AugmentConfig,
    *,
    batch_size: int,
    seed: int,
    start: int = 0,
) -> grain.IterDataset[tuple[np.ndarray, Batch]]:
    """Pairs of the samples' positions in `photos` and their batch, all of one shape.

    Example number n depends on `seed` and n alone, so a resumed run sets `start` and goes on.
    """
    order = grain.MapDataset.range(len(photos)).seed(seed).shuffle().repeat()
    examples = order.random_map(_example_maker(photos, size, augmentation))
    options = grain.ReadOptions(num_threads=min(4, batch_size), prefetch_buffer_size=_BATCHES_AHEAD)
    return examples[start:_MOST_EXAMPLES].batch(batch_size).to_iter_dataset(options)


def validation_batches(
    photos: Mapping[Sample, Fingerprint], size: InputConfig
) -> grain.MapDataset[tuple[np.ndarray, Batch]]:
    """The same pairs for each image once, alone and unchanged."""
    make_example = _example_maker(photos, size, NO_AUGMENTATION)
    return grain.MapDataset.range(len(photos)).random_map(make_example, seed=0).batch(1)


def _example_maker(
    photos: Mapping[Sample, Fingerprint], size: InputConfig, augmentation: AugmentConfig
) -> Callable[[int, np.random.Generator], tuple[int, Batch]]:
    samples = list(photos)
    shapes = [resized_shape((photo.height, photo.width), size) for photo in photos.values()]
    canvas = max(height for height, _ in shapes), max(width for _, width in shapes)
    most_points = max(1, *(0 if s.points is None else len(s.points) for s in samples))

    @functools.lru_cache(_CACHE_BYTES // (3 * canvas[0] * canvas[1]))
    def resized(index: int) -> Image:
        return resize(read_image(samples[index].file), size)

    def example(index: int, rng: np.random.Generator) -> tuple[int, Batch]:
        sample, (height, width) = samples[index], shapes[index]
        scale = width / photos[sample].width, height / photos[sample].height
        points = np.zeros((0, 2)) if sample.points is None else sample.points * [scale]
        image, points = augment(resized(index), points, augmentation, rng)
        fields: dict[str, Any] = {
            "images": pad(image, canvas),
            "extents": np.array([height, width], np.int32),
            "counts": np.float32(sample.count),
            "points": np.pad(points, [(0, most_points - len(points)), (0, 0)]).astype(np.float32),
            "present": np.arange(most_points) < len(points),
            "dotted": np.bool_(sample.points is not None),
        }
        return index, Batch(**fields)

    return example
