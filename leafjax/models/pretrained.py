"""ImageNet weights, from PyTorch's names and axes to those of `ResNet`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from flax.traverse_util import flatten_dict, unflatten_dict

from leafjax.errors import LeafjaxError

_BATCH_NORM_EPSILON = 1e-5


def read_weights(source: str) -> dict[str, np.ndarray]:
    """The tensors of a local safetensors file or of a model on huggingface.co."""
    path = Path(source).expanduser()
    if not (path.is_file() or path.suffix == ".safetensors"):
        path = _download(source)
    try:
        return safetensors.numpy.load_file(path)
    except (OSError, safetensors.SafetensorError) as error:
        raise LeafjaxError(f"Cannot read {path} as safetensors weights: {error}") from error


def _download(name: str) -> Path:
    import huggingface_hub  # slow to import, and only a new training run needs it

    try:
        return Path(huggingface_hub.hf_hub_download(name, "model.safetensors"))
    except Exception as error:  # the client raises its HTTP library's errors as well as its own
        raise LeafjaxError(
            f"Cannot download the weights {name} from huggingface.co: {error}\n"
            "Without a network, copy that model's model.safetensors to this machine and pass "
            "--config.model.backbone.weights=FILE."
        ) from error


def with_pretrained_backbone(
    variables: Mapping[str, Any], tensors: Mapping[str, np.ndarray]
) -> dict[str, Any]:
    """`variables`, or their shapes, with everything under `backbone` taken from `tensors`."""
    flat = flatten_dict(dict(variables))
    used = set()
    for (collection, module, *path), blank in flat.items():
        if module != "backbone":
            continue
        conv, norm = _pytorch_names(path[:-2] if collection == "params" else path[:-1])
        used.add(f"{conv}.weight")
        try:
            value = _convert(tensors, conv, norm, path[-1])
        except KeyError as missing:
            raise _mismatch(f"they lack {missing}") from None
        if value.shape != blank.shape:
            raise _mismatch(f"{conv} has the shape {value.shape}, not {blank.shape}")
        flat[(collection, module, *path)] = value.astype(np.float32)
    # A deeper network has every tensor of a shallower one, so look for left-over blocks too.
    stages = {name.split(".")[0] for name in used}
    for name, tensor in tensors.items():
        if tensor.ndim == 4 and name.split(".")[0] in stages and name not in used:
            raise _mismatch(f"they also hold {name}")
    return unflatten_dict(flat)


def _mismatch(detail: str) -> LeafjaxError:
    return LeafjaxError(f"The weights do not fit model.backbone.depth: {detail}.")


def _pytorch_names(path: list[str]) -> tuple[str, str]:
    name = ".".join(path).replace("_", ".")
    if name.endswith("downsample"):
        return f"{name}.0", f"{name}.1"
    return name, name.replace("conv", "bn")


def _convert(tensors: Mapping[str, np.ndarray], conv: str, norm: str, leaf: str) -> np.ndarray:
    if leaf == "kernel":
        return tensors[f"{conv}.weight"].transpose(2, 3, 1, 0)
    variance = tensors[f"{norm}.running_var"].astype(np.float32)
    scale = tensors[f"{norm}.weight"] / np.sqrt(variance + _BATCH_NORM_EPSILON)
    shift = tensors[f"{norm}.bias"] - tensors[f"{norm}.running_mean"] * scale
    return (scale if leaf == "scale" else shift).reshape(1, 1, 1, -1)
