"""Convolution and pooling, with gradients that are fast on CPUs, and the pixel shuffle."""

import functools
import math
import platform
from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from leafjax.nn.inputs import FeatureMap

# XLA refuses an option that it does not know, so this keeps to what was measured.
_IS_MEASURED = jax.__version_info__ < (0, 13) and platform.machine() in ("x86_64", "AMD64")
WITH_EIGEN = {"xla_cpu_experimental_ynn_fusion_type": ""} if _IS_MEASURED else {}
"""Compiler options. On a CPU, Eigen is faster than YNNPACK for gradients and for large images."""


_LEAST_BATCH = 8
"""A kernel's gradient is vectorised along the batch, and is three times slower on one image."""


def _convolve(
    x: FeatureMap, kernel: jax.Array, strides: Sequence[int], padding: Any, **options: Any
) -> jax.Array:
    if kernel.shape[:2] == (1, 1):
        # The gradient of a plain matrix product needs no transposed copies of the feature maps.
        x = x[:, :: strides[0], :: strides[1]]
        return (x.reshape(-1, x.shape[-1]) @ kernel[0, 0]).reshape(*x.shape[:-1], -1)

    def convolve(x: jax.Array, kernel: jax.Array, padding: Any) -> jax.Array:
        return jax.lax.conv_general_dilated(x, kernel, strides, padding, **options)

    if len(x) >= _LEAST_BATCH or jax.default_backend() != "cpu":
        return convolve(x, kernel, padding)
    if isinstance(padding, str):
        padding = jax.lax.padtype_to_pads(x.shape[1:3], kernel.shape[:2], strides, padding)

    def in_strips(x: FeatureMap, kernel: jax.Array) -> jax.Array:
        """The same, with overlapping strips of each image as a larger batch."""
        (above, below), size, stride = padding[0], len(kernel), strides[0]
        rows = (x.shape[1] + above + below - size) // stride + 1
        count = math.ceil(_LEAST_BATCH / len(x))
        step = stride * math.ceil(rows / count)
        starts = step * np.arange(count)[:, None] - above
        strips = x.at[:, starts + np.arange(step - stride + size)].get(
            mode="fill", fill_value=0, wrap_negative_indices=False
        )
        y = convolve(jax.lax.collapse(strips, 0, 2), kernel, ((0, 0), padding[1]))
        return y.reshape(len(x), -1, *y.shape[2:])[:, :rows]

    whole = jax.custom_jvp(lambda x, kernel: convolve(x, kernel, padding))
    whole.defjvps(
        lambda dx, _, x, kernel: convolve(dx, kernel, padding),
        lambda dkernel, _, x, kernel: in_strips(x, dkernel),
    )
    return whole(x, kernel)


Conv = functools.partial(nn.Conv, conv_general_dilated_cls=lambda: _convolve)


@jax.custom_jvp
def max_pool(x: FeatureMap) -> jax.Array:
    """Of 3 x 3 cells, at stride 2."""
    return nn.max_pool(x, (3, 3), (2, 2), ((1, 1), (1, 1)))


def _pool_by_slices(x: FeatureMap) -> jax.Array:
    """Slower than XLA's pooling on a CPU, but its gradient takes a third of the time."""
    x = jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)), constant_values=-jnp.inf)
    x = jnp.maximum(jnp.maximum(x[:, :-2:2], x[:, 1:-1:2]), x[:, 2::2])
    return jnp.maximum(jnp.maximum(x[:, :, :-2:2], x[:, :, 1:-1:2]), x[:, :, 2::2])


max_pool.defjvp(lambda values, tangents: jax.jvp(_pool_by_slices, values, tangents))


def pixel_shuffle(x: FeatureMap, parts: int) -> jax.Array:
    """Each cell's channels become `parts` by `parts` cells."""
    batch, rows, columns, _ = x.shape
    x = x.reshape(batch, rows, columns, parts, parts, -1).swapaxes(2, 3)
    return x.reshape(batch, rows * parts, columns * parts, -1)
