"""From the settings of workdir format 1 to the present ones."""

from collections.abc import Mapping
from typing import Any

from flax.traverse_util import flatten_dict, unflatten_dict

from leafjax.models.migrations import upgraded_counter

_RENAMED = {
    "train.augment.twin_share": "train.augment.copy_paste_share",
    "model.crop": "model.window",
}
_KEEP_LAST = {"train.checkpoint": "last", "train.patience": None, "train.plateau": None}


def upgraded_settings(changes: Mapping[str, Any]) -> dict[str, Any]:
    """By dotted names, from a record or from a command that resumes its run."""
    upgraded = {_RENAMED.get(name, name): value for name, value in changes.items()}
    if (keeps_last := upgraded.pop("train.keep_last", None)) is None:
        return upgraded
    is_on = str(keeps_last).lower() in ("true", "1")
    return upgraded | (_KEEP_LAST if is_on else {"train.checkpoint": "best"})


def upgraded_experiment(stored: Mapping[str, Any]) -> dict[str, Any]:
    train = flatten_dict({"train": stored["train"]}, sep=".")
    train.pop("train.augment.exposure", None)
    train = unflatten_dict(upgraded_settings(train), sep=".")
    return {**stored, **train, "model": upgraded_counter(stored["model"])}
