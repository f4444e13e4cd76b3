"""Items in groups, in chunks, and several at a time."""

import collections
import itertools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor


def grouped[Key, Item](pairs: Iterable[tuple[Key, Item]]) -> dict[Key, list[Item]]:
    """In the order in which the keys first come."""
    groups: dict[Key, list[Item]] = {}
    for key, item in pairs:
        groups.setdefault(key, []).append(item)
    return groups


def in_chunks[Item, Outcome](
    work: Callable[[list[Item]], Iterable[Outcome]],
    items: Iterable[Item],
    size: int,
    threads: int = 4,
) -> Iterator[Outcome]:
    """An outcome for each item, in order. `work` gets up to `size` items at a time."""
    chunks = itertools.batched(items, size)
    for outcomes in in_threads(lambda chunk: list(work([*chunk])), chunks, threads):
        yield from outcomes


def in_threads[Item, Outcome](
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
