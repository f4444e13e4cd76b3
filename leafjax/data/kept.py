"""A cache for decoded photos."""

from collections.abc import Callable
from typing import Generic, TypeVar

import jax

T = TypeVar("T")

_MOST_BYTES = 750_000_000


class Kept(Generic[T]):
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
