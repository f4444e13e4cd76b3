"""Repeatable streams of batches."""

import functools
import math
from collections.abc import Generator
from typing import Any

import grain
import numpy as np

from leafjax.data.batch import Batch, Examples, padded
from leafjax.data.workers import prefetched

GENERATED = -1
"""The position given for an example that is of none of the samples."""
_MOST_EXAMPLES = 2**48  # Grain overflows on batches of one from a stream with no end


def training_batches(
    examples: Examples,
    *,
    batch_size: int,
    seed: int,
    start: int = 0,
    workers: int = 0,
    process: tuple[int, int] = (0, 1),
) -> Generator[tuple[np.ndarray, Any], None, None]:
    """Pairs of the samples' positions and their `Batch`, all of one shape.

    Example number n depends on `seed` and n alone, so a resumed run sets `start` and goes on, and
    the number of worker processes changes nothing. Process i of n takes every nth example.
    """
    order = grain.MapDataset.range(len(examples.samples)).seed(seed).shuffle().repeat()
    rows = order.random_map(functools.partial(_row, examples))
    batches = rows[start + process[0] : _MOST_EXAMPLES : process[1]].batch(batch_size)
    return prefetched(batches, workers=workers, threads=min(4, batch_size))


def validation_batches(examples: Examples, fewest: int) -> grain.MapDataset[tuple[Any, Batch]]:
    """The same pairs for each sample alone, as many times over as makes `fewest`."""
    number = len(examples.samples)
    order = grain.MapDataset.range(number).repeat(math.ceil(fewest / number))
    return order.random_map(functools.partial(_row, examples), seed=0).batch(1)


def _row(examples: Examples, index: int, rng: np.random.Generator) -> tuple[int, Batch]:
    example = examples(index, rng)
    row = padded(example, examples.shape, examples.most_points)
    return GENERATED if example.is_generated else index, row
