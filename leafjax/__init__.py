"""Count plant organs in images."""

import importlib
from typing import TYPE_CHECKING, Any

from leafjax.errors import LeafjaxError

if TYPE_CHECKING:
    from leafjax.counting.predict import predict
    from leafjax.data.generated.rosettes import write_rosettes
    from leafjax.models.folder import load_model
    from leafjax.tasks.autocounting import autocount
    from leafjax.tasks.converting import convert
    from leafjax.tasks.counting import count
    from leafjax.tasks.evaluating import evaluate
    from leafjax.tasks.growing import growth
    from leafjax.tasks.training import train

__all__ = [
    "LeafjaxError",
    "autocount",
    "convert",
    "count",
    "evaluate",
    "growth",
    "load_model",
    "predict",
    "train",
    "write_rosettes",
]

# Imported on first use, so that `--help` does not wait for JAX.
_MODULES = {
    "autocount": "leafjax.tasks.autocounting",
    "convert": "leafjax.tasks.converting",
    "count": "leafjax.tasks.counting",
    "evaluate": "leafjax.tasks.evaluating",
    "growth": "leafjax.tasks.growing",
    "load_model": "leafjax.models.folder",
    "predict": "leafjax.counting.predict",
    "train": "leafjax.tasks.training",
    "write_rosettes": "leafjax.data.generated.rosettes",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'leafjax' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name]), name)
