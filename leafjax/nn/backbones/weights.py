"""Pretrained tensors, from a file or from huggingface.co."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import safetensors.numpy

from leafjax.errors import LeafjaxError
from leafjax.nn.backbones import Backbone, Variables
from leafjax.nn.inputs import whole_mask

_FILE = "model.safetensors"


class DownloadError(LeafjaxError):
    pass


def pretrained(backbone: Backbone) -> Variables:
    """The variables of the backbone's own module, from its `weights`."""
    assert backbone.weights is not None
    tensors, images = read_weights(backbone.weights), jnp.zeros((1, 32, 32, 3), jnp.uint8)
    init = backbone.build(jnp.float32).init
    shapes = jax.eval_shape(init, jax.random.key(0), images, whole_mask(images))
    return backbone.import_weights(dict(shapes), tensors)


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
        cached = huggingface_hub.try_to_load_from_cache(name, _FILE)
        return Path(
            cached if isinstance(cached, str) else huggingface_hub.hf_hub_download(name, _FILE)
        )
    except Exception as error:  # the client raises its HTTP library's errors as well as its own
        raise DownloadError(
            f"Cannot download the weights {name} from huggingface.co: {error}\n"
            f"Without a network, copy that model's {_FILE} to this machine and give that file as "
            "the weights."
        ) from error
