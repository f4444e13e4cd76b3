"""Training examples, a cache for their photos, and the one place that pads them into batches."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, Int, UInt8

from leafjax.data.dataset import Dataset
from leafjax.data.geometry import Shape, pad
from leafjax.io.arrays import Image, Points

_MOST_BYTES = 750_000_000


class Example(NamedTuple):
    image: Image
    objects: float
    """Their number."""
    points: Points | None
    """None if it has only a count."""
    extras: Any = None
    """Whatever else a counter trains on: arrays of the same shapes in every example."""
    is_generated: bool = False


class Examples(Protocol):
    """Makes a random example of any sample of a dataset. It is sent to worker processes."""

    samples: Dataset
    shape: Shape
    most_points: int
    """With `shape`, what no example goes past."""

    def __call__(self, index: int, rng: np.random.Generator) -> Example: ...


class Batch(NamedTuple):
    images: UInt8[Array, "batch height width 3"]
    extents: Int[Array, "batch 2"]
    """The (height, width) of each image within its canvas."""
    counts: Float[Array, " batch"]
    points: Float[Array, "batch points 2"]
    """(x, y) in pixels of the canvas, padded to one length."""
    present: Bool[Array, "batch points"]
    dotted: Bool[Array, " batch"]
    """False where an image has only a count."""
    extras: Any = None


def padded(example: Example, shape: Shape, most_points: int) -> Batch:
    """One row of a batch, with no batch axis yet."""
    image, objects, points, extras, _ = example
    arrays: list[Any] = [
        pad(image, shape),
        np.array(image.shape[:2], np.int32),
        np.float32(objects),
        *pad_rows(np.zeros((0, 2)) if points is None else points, most_points),
        np.bool_(points is not None),
    ]
    return Batch._make([*arrays, extras])


def pad_rows(rows: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Filled up with ones, which are safe to divide by, and which of them are real."""
    filled = np.ones((length, rows.shape[1]), np.float32)
    filled[: len(rows)] = rows
    return filled, np.arange(length) < len(rows)


class Cache[T]:
    """Keeps results until they fill a budget. With shuffled epochs, evicting would gain nothing.

    Unlike `functools.lru_cache`, it can be sent to a worker process.
    """

    def __init__(self, make: Callable[[int], T]) -> None:
        self._make, self._bytes = make, 0
        self._results: dict[int, T] = {}

    def __call__(self, index: int) -> T:
        if index in self._results:
            return self._results[index]
        result = self._make(index)
        if self._bytes < _MOST_BYTES:
            self._bytes += sum(getattr(leaf, "nbytes", 0) for leaf in jax.tree.leaves(result))
            self._results[index] = result
        return result
