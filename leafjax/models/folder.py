"""A trained model, and the folder that holds all that prediction needs."""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pydantic
import safetensors.numpy
from flax.traverse_util import flatten_dict, unflatten_dict
from numpy.typing import DTypeLike

from leafjax.errors import LeafjaxError
from leafjax.files import write_json, write_whole
from leafjax.models import ModelConfig
from leafjax.models.calibration import Calibration
from leafjax.models.network import CounterConfig, Variables

FORMAT_VERSION = 2
"""Version 1 had no `calibration` and no `counts`."""
BUNDLED = Path(__file__).parent / "bundled"
DESCRIPTION_FILE = "model.json"
_WEIGHTS_FILE = "weights.safetensors"
MODEL_FILES = (DESCRIPTION_FILE, _WEIGHTS_FILE)


@dataclasses.dataclass(frozen=True)
class Model:
    config: CounterConfig
    variables: Variables = dataclasses.field(repr=False)
    calibration: Calibration | None = None
    counts: str = "what its training labels counted"
    """What the model takes for one object, for the report."""

    def zoomed(self, factor: float) -> "Model":
        return dataclasses.replace(self, config=self.config.zoomed(factor))

    def at_resolution(self, millimetres: float | None) -> "Model":
        """For photos with so much ground to a pixel, if that and the model's own are known."""
        own = self.config.resolution_known
        return self.zoomed(millimetres / own) if millimetres and own else self

    def description(self) -> dict[str, Any]:
        return {
            "config": self.config.model_dump(),
            "calibration": self.calibration and self.calibration.model_dump(),
            "counts": self.counts,
        }


def digest(model: Model) -> str:
    """Of the weights, however they were stored."""
    total = hashlib.sha256()
    for leaf in jax.tree.leaves(model.variables):
        total.update(np.ascontiguousarray(leaf, np.float32).data)
    return total.hexdigest()


def save_model(model: Model, folder: Path, dtype: DTypeLike = np.float32) -> None:
    flat = flatten_dict(model.variables, sep="/")
    tensors = {name: np.ascontiguousarray(value, dtype) for name, value in flat.items()}
    write_whole(folder / _WEIGHTS_FILE, safetensors.numpy.save(tensors))
    # Written last, so that a folder with a description is complete.
    write_json(folder / DESCRIPTION_FILE, {"format_version": FORMAT_VERSION, **model.description()})


def _fits(config: CounterConfig, tensors: dict[str, np.ndarray]) -> bool:
    expected = flatten_dict(jax.eval_shape(config.init, jax.random.key(0)), sep="/")
    return {k: v.shape for k, v in expected.items()} == {k: v.shape for k, v in tensors.items()}


def _bundled_names() -> list[str]:
    return sorted(path.parent.name for path in BUNDLED.glob(f"*/{DESCRIPTION_FILE}"))


def model_folder(name: Path | str) -> Path:
    """A bundled model's folder for its name, and any other path as it is."""
    is_bundled = isinstance(name, str) and name in _bundled_names()
    return BUNDLED / name if is_bundled else Path(name)


def load_model(folder: Path | str = "rosette") -> Model:
    """Open a model by name or folder. It is only JSON and arrays, so no code from it is run."""
    folder = model_folder(folder)
    if not folder.exists():
        names = ", ".join(_bundled_names())
        raise LeafjaxError(f"There is no model {folder}. Give a model folder or one of: {names}.")
    try:
        description = json.loads((folder / DESCRIPTION_FILE).read_bytes())
        if description["format_version"] > FORMAT_VERSION:
            raise LeafjaxError(f"{folder} was saved by a newer leafjax. Upgrade to open it.")
        config: CounterConfig = pydantic.TypeAdapter(ModelConfig).validate_python(
            description["config"]
        )
        calibration = pydantic.TypeAdapter(Calibration | None).validate_python(
            description.get("calibration")
        )
        tensors = safetensors.numpy.load_file(folder / _WEIGHTS_FILE)
    except (OSError, ValueError, KeyError, TypeError, safetensors.SafetensorError) as error:
        raise LeafjaxError(f"{folder} is not a whole model folder: {error}") from error
    # Tracing the network takes half a second, which a bundled model can do without.
    if folder.parent != BUNDLED and not _fits(config, tensors):
        raise LeafjaxError(f"The weights in {folder} do not fit its {DESCRIPTION_FILE}.")
    weights = unflatten_dict({k: v.astype(np.float32) for k, v in tensors.items()}, sep="/")
    return Model(
        config, jax.device_put(weights), calibration, str(description.get("counts", Model.counts))
    )
