"""Items in groups, in chunks, and several at a time."""

import collections
import itertools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Key = TypeVar("Key")
Outcome = TypeVar("Outcome")


def grouped(pairs: Iterable[tuple[Key, Item]]) -> dict[Key, list[Item]]:
    """In the order in which the keys first come."""
    groups: dict[Key, list[Item]] = {}
    for key, item in pairs:
        groups.setdefault(key, []).append(item)
    return groups


def chunks(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    rest = iter(items)
    return iter(lambda: list(itertools.islice(rest, size)), [])


def in_chunks(
    work: Callable[[list[Item]], Iterable[Outcome]],
    items: Iterable[Item],
    size: int,
    threads: int = 4,
) -> Iterator[Outcome]:
    """An outcome for each item, in order. `work` gets up to `size` items at a time."""
    for outcomes in in_threads(lambda chunk: list(work(chunk)), chunks(items, size), threads):
        yield from outcomes


def in_threads(
    work: Callable[[Item], Outcome], items: Iterable[Item], threads: int = 4
) -> Iterator[Outcome]:
    """Like `Executor.map`, but only a few items ahead, so that memory does not grow with them."""
    pending: collections.deque[Future[Outcome]] = collections.deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
