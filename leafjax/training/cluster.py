"""Training in several processes, which must decide everything alike, and being told to stop."""

import contextlib
import signal
import threading
from collections.abc import Iterator

import jax
import numpy as np
from jax.experimental import multihost_utils

from leafjax.errors import LeafjaxError

_STEPS_BETWEEN_TALKS = 10


def join(where: str) -> None:
    """`HOST:PORT,PROCESSES,RANK`; or `auto` under Slurm, Open MPI and on a TPU VM."""
    try:
        if where == "auto":
            jax.distributed.initialize()
        else:
            address, processes, rank = where.split(",")
            jax.distributed.initialize(address, int(processes), int(rank))
    except (ValueError, RuntimeError) as error:
        raise LeafjaxError(
            f"Cannot join the other processes: {error}. Outside Slurm, Open MPI and TPU VMs, "
            "pass --distributed=HOST:PORT,PROCESSES,RANK."
        ) from error


def is_leader() -> bool:
    """Whether this is the one process that writes files."""
    return jax.process_index() == 0


def talks_after(step: int) -> bool:
    """Processes must wait for each other to compare notes, so they do not at every step."""
    return jax.process_count() == 1 or step % _STEPS_BETWEEN_TALKS == 0


def largest(*values: float) -> list[float]:
    """Over all processes."""
    if jax.process_count() == 1:
        return list(values)
    return multihost_utils.process_allgather(np.array(values, np.float32)).max(axis=0).tolist()


@contextlib.contextmanager
def noting_sigterm() -> Iterator[threading.Event]:
    """A scheduler sends it some seconds before it kills a job: time enough for a checkpoint."""
    received = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield received
        return
    before = signal.signal(signal.SIGTERM, lambda *_: received.set())
    try:
        yield received
    finally:
        signal.signal(signal.SIGTERM, before or signal.SIG_DFL)
