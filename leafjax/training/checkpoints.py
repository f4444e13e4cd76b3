"""All that a run needs to go on, kept by Orbax."""

import errno
import sys
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import orbax.checkpoint as ocp

from leafjax.errors import LeafjaxError
from leafjax.training.cluster import is_leader
from leafjax.training.schedule import Progress
from leafjax.training.step import TrainState

_LONGEST_PATH = len(
    f"1000000.orbax-checkpoint-tmp/weights.orbax-checkpoint-tmp/ocdbt.process_0/d/{0:032}.__lock"
)


class Weights(NamedTuple):
    state: TrainState
    frozen: Any
    best: Any
    """The parameters with the lowest validation loss so far."""


def open_checkpoints(folder: Path) -> ocp.CheckpointManager:
    # Resolving turns a network drive's letter into its server's name, which TensorStore refuses.
    folder = folder.absolute() if sys.platform == "win32" else folder.resolve()
    _check_path_length(folder)
    options = ocp.CheckpointManagerOptions(
        max_to_keep=1, enable_async_checkpointing=False, cleanup_tmp_directories=True
    )
    return ocp.CheckpointManager(folder, options=options)


def _check_path_length(folder: Path) -> None:
    """Otherwise the first checkpoint would fail, minutes later. Windows' limit is a setting."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if is_leader():
            (trial := folder / ("x" * _LONGEST_PATH)).touch()
            trial.unlink()
    except OSError as error:
        if error.errno not in (errno.ENAMETOOLONG, errno.ENOENT):  # Windows gives the second
            raise
        raise LeafjaxError(
            f"The path of {folder} is too long: checkpoints add {_LONGEST_PATH + 1} characters to "
            "it. Choose an output folder with a shorter path."
        ) from error


def save(manager: ocp.CheckpointManager, weights: Weights, progress: Progress) -> None:
    """Orbax drops the previous checkpoint only once this one is whole."""
    # Host arrays tie the checkpoint to no set of devices.
    parts = ocp.args.Composite(
        weights=ocp.args.StandardSave(jax.device_get(weights)),
        progress=ocp.args.JsonSave(progress._asdict()),
    )
    manager.save(progress.step, args=parts, force=True)
    if is_leader():  # only their presence counts, and they spell out the folder's absolute path
        for receipt in Path(manager.directory).rglob("commit_success.txt"):
            receipt.write_bytes(b"")


def restore(manager: ocp.CheckpointManager, shapes: Weights) -> tuple[Weights, Progress]:
    blank = jax.tree.map(lambda leaf: np.empty(leaf.shape, leaf.dtype), shapes)
    parts = ocp.args.Composite(
        weights=ocp.args.StandardRestore(blank), progress=ocp.args.JsonRestore()
    )
    try:
        restored = manager.restore(manager.latest_step(), args=parts)
    except Exception as error:  # TensorStore's faults arrive as plain Exception
        raise LeafjaxError(f"Cannot read the checkpoint in {manager.directory}: {error}") from error
    return restored["weights"], Progress(**restored["progress"])
