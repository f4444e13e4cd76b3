"""Flax's convolution, set up for speed on CPUs, and the pixel shuffle that may follow it."""

import functools
import platform
from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax

from leafjax.nn.inputs import FeatureMap

# XLA refuses an option that it does not know, so this keeps to what was measured.
_IS_MEASURED = jax.__version_info__ < (0, 13) and platform.machine() in ("x86_64", "AMD64")
WITH_EIGEN = {"xla_cpu_experimental_ynn_fusion_type": ""} if _IS_MEASURED else {}
"""Compiler options. On a CPU, Eigen is faster than YNNPACK for gradients and for large images."""


def _convolve(
    x: FeatureMap, kernel: jax.Array, strides: Sequence[int], padding: Any, **options: Any
) -> jax.Array:
    if kernel.shape[:2] != (1, 1):
        return jax.lax.conv_general_dilated(x, kernel, strides, padding, **options)
    # The gradient of a plain matrix product needs no transposed copies of the feature maps.
    x = x[:, :: strides[0], :: strides[1]]
    return (x.reshape(-1, x.shape[-1]) @ kernel[0, 0]).reshape(*x.shape[:-1], -1)


Conv = functools.partial(nn.Conv, conv_general_dilated_cls=lambda: _convolve)


def pixel_shuffle(x: FeatureMap, parts: int) -> jax.Array:
    """Each cell's channels become `parts` by `parts` cells."""
    batch, rows, columns, _ = x.shape
    x = x.reshape(batch, rows, columns, parts, parts, -1).swapaxes(2, 3)
    return x.reshape(batch, rows * parts, columns * parts, -1)
