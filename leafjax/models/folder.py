"""A trained model, and the folder that holds all that prediction needs."""

import dataclasses
import json
from pathlib import Path

import jax
import numpy as np
import pydantic
import safetensors.numpy
from flax.traverse_util import flatten_dict, unflatten_dict

from leafjax.errors import LeafjaxError
from leafjax.files import write_json, write_whole
from leafjax.models import ModelConfig
from leafjax.models.network import NetworkConfig, Variables

FORMAT_VERSION = 1
DESCRIPTION_FILE = "model.json"
_WEIGHTS_FILE = "weights.safetensors"


@dataclasses.dataclass(frozen=True)
class Model:
    config: NetworkConfig
    variables: Variables = dataclasses.field(repr=False)


def save_model(model: Model, folder: Path) -> None:
    flat = flatten_dict(model.variables, sep="/")
    tensors = {name: np.ascontiguousarray(value) for name, value in flat.items()}
    write_whole(folder / _WEIGHTS_FILE, safetensors.numpy.save(tensors))
    # Written last, so that a folder with a description is complete.
    description = {"format_version": FORMAT_VERSION, "config": model.config.model_dump()}
    write_json(folder / DESCRIPTION_FILE, description)


def load_model(folder: Path | str) -> Model:
    """Open a model folder. It holds only JSON and arrays, so no code from it is run."""
    folder = Path(folder)
    try:
        description = json.loads((folder / DESCRIPTION_FILE).read_bytes())
        if description["format_version"] > FORMAT_VERSION:
            raise LeafjaxError(f"{folder} was saved by a newer leafjax. Upgrade to open it.")
        config: NetworkConfig = pydantic.TypeAdapter(ModelConfig).validate_python(
            description["config"]
        )
        tensors = safetensors.numpy.load_file(folder / _WEIGHTS_FILE)
    except (OSError, ValueError, KeyError, TypeError, safetensors.SafetensorError) as error:
        raise LeafjaxError(f"{folder} is not a whole model folder: {error}") from error
    expected = flatten_dict(jax.eval_shape(config.init, jax.random.key(0)), sep="/")
    if {k: v.shape for k, v in expected.items()} != {k: v.shape for k, v in tensors.items()}:
        raise LeafjaxError(f"The weights in {folder} do not fit its {DESCRIPTION_FILE}.")
    return Model(config, jax.device_put(unflatten_dict(tensors, sep="/")))
