"""A light top-down path that brings coarse features to the finer levels."""

import functools

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike

from leafjax.models.convolution import Conv
from leafjax.models.padding import Pyramid


class Decoder(nn.Module):
    """Unlike the FPN it has a ReLU at each level, so it needs no deep head after it."""

    width: int
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, stages: Pyramid) -> Pyramid:
        conv = functools.partial(Conv, self.width, dtype=self.dtype)
        pyramid: Pyramid = {}
        for level in sorted(stages, reverse=True):
            x = conv((1, 1), name=f"lateral{level}")(stages[level])
            if level + 1 in pyramid:
                above = pyramid[level + 1].repeat(2, axis=1).repeat(2, axis=2)
                x += above[:, : x.shape[1], : x.shape[2]]
            x = conv((3, 3), name=f"p{level}")(x)
            # Bounded features keep the sums of thousands of cells from blowing up early on.
            pyramid[level] = nn.relu(nn.RMSNorm(dtype=self.dtype, name=f"norm{level}")(x))
        return pyramid
