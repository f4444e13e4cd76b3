"""Worker processes that prepare batches, and that end with the trainer and never before it.

Slurm's SIGTERM and a terminal's Ctrl-C reach every process of a job. Only the trainer may act on
them, as it needs the workers' batches until it has written its checkpoint.
"""

import contextlib
import itertools
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import resource_tracker

import cv2
import grain
import jax
import numpy as np

_BATCHES_AHEAD = 8


def prefetched[T](
    batches: grain.MapDataset[T], *, workers: int, threads: int
) -> Generator[T, None, None]:
    """The batches in order, made ahead in processes, or else in threads. Close it to end them."""
    # Windows frees the shared memory in which Grain hands a batch over before it is read.
    if not workers or sys.platform == "win32":
        options = grain.ReadOptions(workers or threads, max(workers, _BATCHES_AHEAD))
        with contextlib.closing(batches.to_iter_dataset(options).__iter__()) as stream:
            yield from stream
        return
    in_processes = batches.to_iter_dataset(grain.ReadOptions(0, 0)).mp_prefetch(
        grain.MultiprocessingOptions(workers, per_worker_buffer_size=2), _set_up_worker
    )
    with contextlib.closing(in_processes.__iter__()) as stream:
        # Ctrl-C does not break this thread off, so no worker is left half started.
        with ThreadPoolExecutor(1) as starter:
            first: list[T] = starter.submit(_start_workers, stream, workers).result()
        while first:
            yield _copied(first.pop(0))
        yield from map(_copied, stream)


def _copied[T](batch: T) -> T:
    """Out of shared memory, which JAX would otherwise hold on to until the process has ended."""
    return jax.tree.map(lambda x: np.array(x) if isinstance(x, np.ndarray) else x, batch)


def _start_workers[T](stream: grain.DatasetIterator[T], workers: int) -> list[T]:
    """A batch from each. They inherit this thread's blocked signals, so are safe from the start."""
    resource_tracker.ensure_running()  # starting it later would unblock both
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
    return list(itertools.islice(stream, workers))


def _set_up_worker(index: int, workers: int) -> None:
    cv2.setNumThreads(1)
    threading.Thread(target=_end_with_trainer, daemon=True).start()


def _end_with_trainer() -> None:
    trainer = multiprocessing.parent_process()
    assert trainer is not None
    trainer.join()
    os._exit(1)
