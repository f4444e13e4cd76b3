"""All that a run needs to go on, kept by Orbax."""

from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import orbax.checkpoint as ocp

from leafjax.errors import LeafjaxError
from leafjax.training.progress import Progress
from leafjax.training.step import TrainState


class Weights(NamedTuple):
    state: TrainState
    frozen: Any
    best: Any
    """The parameters with the lowest validation loss so far."""


def open_checkpoints(folder: Path) -> ocp.CheckpointManager:
    options = ocp.CheckpointManagerOptions(
        max_to_keep=1, enable_async_checkpointing=False, cleanup_tmp_directories=True
    )
    return ocp.CheckpointManager(folder.resolve(), options=options)


def save(manager: ocp.CheckpointManager, weights: Weights, progress: Progress) -> None:
    """Orbax drops the previous checkpoint only once this one is whole."""
    # Host arrays tie the checkpoint to no set of devices.
    parts = ocp.args.Composite(
        weights=ocp.args.StandardSave(jax.device_get(weights)),
        progress=ocp.args.JsonSave(progress._asdict()),
    )
    manager.save(progress.step, args=parts, force=True)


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
