"""Pretrained tensors, from a file or from huggingface.co."""

from pathlib import Path

import numpy as np
import safetensors.numpy

from leafjax.errors import LeafjaxError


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
