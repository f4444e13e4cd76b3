"""The folder that holds all that prediction needs, and the bundled ones."""

import hashlib
import json
import logging
import os
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pydantic
import safetensors.numpy
from flax.traverse_util import flatten_dict, unflatten_dict
from numpy.typing import DTypeLike

from leafjax.errors import LeafjaxError
from leafjax.io.files import without_folders, write_json, write_whole
from leafjax.models.calibration import Calibration
from leafjax.models.counter import AnyCounter, Counter, Model
from leafjax.models.familiarity import Familiarity
from leafjax.models.migrations import upgraded_description

log = logging.getLogger(__name__)

FORMAT_VERSION = 3
BUNDLED = Path(__file__).parent / "bundled"
DEFAULT_MODEL = BUNDLED / "rosette"
MODEL_FOLDER = "model"
"""The name of one in a workdir or among results."""
DESCRIPTION_FILE = "model.json"
_WEIGHTS_FILE = "weights.safetensors"
MODEL_FILES = (DESCRIPTION_FILE, _WEIGHTS_FILE)


class _Description(pydantic.BaseModel):
    counter: AnyCounter = pydantic.Field(alias="config")
    calibration: Calibration | None
    counts: str
    doubt: str | None
    familiarity: Familiarity | None = None


def describe(model: Model) -> dict[str, Any]:
    """All but the weights."""
    described = _Description.model_validate(vars(model), by_name=True).model_dump(by_alias=True)
    config = described["config"]
    if (config.get("backbone") or {}).get("weights"):
        config["backbone"]["weights"] = without_folders(config["backbone"]["weights"])
    return described


def digest(model: Model) -> str:
    """Of the weights, however they were stored."""
    total = hashlib.sha256()
    for leaf in jax.tree.leaves(model.variables):
        total.update(np.ascontiguousarray(leaf, np.float32).data)
    return total.hexdigest()


def save_model(model: Model, folder: Path, dtype: DTypeLike = np.float32) -> None:
    flat = flatten_dict(model.variables, sep="/")
    tensors = {name: _narrowest(np.ascontiguousarray(value, dtype)) for name, value in flat.items()}
    write_whole(folder / _WEIGHTS_FILE, safetensors.numpy.save(tensors))
    # Written last, so that a folder with a description is complete.
    write_json(folder / DESCRIPTION_FILE, {"format_version": FORMAT_VERSION, **describe(model)})


def _narrowest(tensor: np.ndarray) -> np.ndarray:
    """In half precision if that loses nothing."""
    with np.errstate(over="ignore"):
        half = tensor.astype(np.float16)
    return half if np.array_equal(half, tensor) else tensor


def _fits(counter: Counter, tensors: dict[str, np.ndarray]) -> bool:
    expected = flatten_dict(jax.eval_shape(counter.init, jax.random.key(0)), sep="/")
    return {k: v.shape for k, v in expected.items()} == {k: v.shape for k, v in tensors.items()}


def _bundled_names() -> list[str]:
    return sorted(path.parent.name for path in BUNDLED.glob(f"*/{DESCRIPTION_FILE}"))


def start_folder(start: str) -> Path:
    """In a config, a bundled model's bare name always means that model."""
    return BUNDLED / start if start in _bundled_names() else Path(start)


def unambiguous(name: os.PathLike[str] | str) -> str:
    """A user's model as `start_folder` takes it. Their own outranks a bundled one of its name."""
    text = os.fspath(name)
    if text not in _bundled_names():
        return text
    if isinstance(name, str):
        if not any(Path(text, part).exists() for part in (DESCRIPTION_FILE, "training/whole")):
            return text
        log.info("Using the model in the folder %s, not the bundled one of that name", text)
    return f"./{text}"


def load_model(folder: os.PathLike[str] | str = DEFAULT_MODEL) -> Model:
    """Open a model by folder or name. It is only JSON and arrays, so no code from it is run."""
    folder = start_folder(unambiguous(folder))
    if not folder.exists():
        names = ", ".join(_bundled_names())
        raise LeafjaxError(f"There is no model {folder}. Give a model folder or one of: {names}.")
    try:
        description = json.loads((folder / DESCRIPTION_FILE).read_bytes())
        if description["format_version"] > FORMAT_VERSION:
            raise LeafjaxError(f"{folder} was saved by a newer leafjax. Upgrade to open it.")
        if description["format_version"] < FORMAT_VERSION:
            description = upgraded_description(description)
        found = _Description.model_validate(description)
        tensors = safetensors.numpy.load_file(folder / _WEIGHTS_FILE)
    except (OSError, ValueError, KeyError, TypeError, safetensors.SafetensorError) as error:
        raise LeafjaxError(f"{folder} is not a whole model folder: {error}") from error
    # Tracing the network takes half a second, which a bundled model can do without.
    if folder.parent != BUNDLED and not _fits(found.counter, tensors):
        raise LeafjaxError(f"The weights in {folder} do not fit its {DESCRIPTION_FILE}.")
    weights = unflatten_dict({k: v.astype(np.float32) for k, v in tensors.items()}, sep="/")
    return Model(variables=jax.device_put(weights), **dict(found))
