"""Running a network on many images, in as few calls and compilations as suit the device."""

import itertools
from collections.abc import Generator, Sequence
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from jaxtyping import Array

from leafjax.io.arrays import Image
from leafjax.iteration import grouped
from leafjax.models.counter import Outputs
from leafjax.nn.backbones import Variables
from leafjax.nn.convolution import WITH_EIGEN

type Steps[T] = Generator[tuple[str, Image], dict[str, np.ndarray], T]
"""Work on one image that needs a network several times. It yields a method's name and an input,
and is sent that method's outputs. So it reads as one image's work, and still runs in batches."""

_BATCH_PIXELS, _LARGEST_BATCH = 2**23, 32


def batch_size(pixels: int = 1) -> int:
    """How many images of this size go into one call: a power of two.

    One on a CPU, where batches are no faster and a count's rounding would depend on the others.
    """
    if not _has_accelerator():
        return 1
    return min(2 ** (max(_BATCH_PIXELS // pixels, 1).bit_length() - 1), _LARGEST_BATCH)


def _has_accelerator() -> bool:
    return jax.default_backend() != "cpu"


def _apply(
    module: nn.Module, method: str, wanted: tuple[str, ...], variables: Variables, *inputs: Array
) -> Outputs:
    # Full float32 on accelerators too, so that a count does not depend on the hardware.
    with jax.default_matmul_precision("highest"):
        outputs: Any = module.apply(variables, *inputs, method=method)
    return {name: outputs[name] for name in wanted if name in outputs}


_COMPILED = {
    False: jax.jit(_apply, static_argnums=(0, 1, 2)),
    True: jax.jit(_apply, static_argnums=(0, 1, 2), compiler_options=WITH_EIGEN),
}


def apply_in_batches(
    module: nn.Module,
    variables: Variables,
    images: Sequence[Image],
    *others: Sequence[np.ndarray],
    wanted: tuple[str, ...],
    method: str = "__call__",
    eigen: bool = False,
) -> list[dict[str, np.ndarray]]:
    """The `wanted` outputs for each image. `others` are further arguments, one for each image.

    Images of one shape share batches, which are filled up to a power of two.
    """
    by_shape, results = grouped((image.shape, index) for index, image in enumerate(images)), {}
    for (height, width, _), indices in by_shape.items():
        for batch in itertools.batched(indices, batch_size(height * width)):
            filled = np.resize(batch, 2 ** (len(batch) - 1).bit_length())
            inputs = (np.stack([column[index] for index in filled]) for column in (images, *others))
            outputs = jax.device_get(_COMPILED[eigen](module, method, wanted, variables, *inputs))
            for row, index in enumerate(batch):
                results[index] = {name: values[row] for name, values in outputs.items()}
    return [results[index] for index in range(len(images))]


def run_together[T](
    module: nn.Module, variables: Variables, tasks: Sequence[Steps[T]], wanted: tuple[str, ...]
) -> list[T]:
    """What each task returns. They take their steps in rounds."""
    results = {}
    replies: dict[int, Any] = dict.fromkeys(range(len(tasks)))
    while replies:
        requests = {}
        for index in list(replies):
            try:
                requests[index] = tasks[index].send(replies.pop(index))
            except StopIteration as end:
                results[index] = end.value
        for method, own in grouped((asked[0], index) for index, asked in requests.items()).items():
            images = [requests[index][1] for index in own]
            outputs = apply_in_batches(module, variables, images, wanted=wanted, method=method)
            replies.update(zip(own, outputs, strict=True))
    return [results[index] for index in range(len(tasks))]
