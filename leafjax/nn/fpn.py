"""Top-down paths that bring coarse features to the finer levels."""

import functools

import chex
import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike

from leafjax.nn.convolution import Conv
from leafjax.nn.inputs import Mask, Pyramid, at_level


class FPN(nn.Module):
    """The feature pyramid of RetinaNet (Lin et al. 2017), at any levels from P1 up."""

    levels: tuple[int, ...]
    width: int
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, stages: Pyramid, mask: Mask) -> Pyramid:
        conv = functools.partial(Conv, self.width, dtype=self.dtype)
        top = max(stages)
        chex.assert_equal_shape([stages[top], at_level(mask, top)], dims=(1, 2))
        pyramid = {}

        merged = None
        for level in range(top, min(self.levels) - 1, -1):
            x = conv((1, 1), name=f"lateral{level}")(stages[level])
            if merged is not None:
                x += merged.repeat(2, axis=1).repeat(2, axis=2)[:, : x.shape[1], : x.shape[2]]
            merged = x * at_level(mask, level)
            if level in self.levels:
                pyramid[level] = conv((3, 3), name=f"p{level}")(merged) * at_level(mask, level)

        x = stages[top]
        for level in range(top + 1, max(self.levels) + 1):
            pyramid[level] = conv((3, 3), 2, 1, name=f"p{level}")(x) * at_level(mask, level)
            x = nn.relu(pyramid[level])
        return {level: pyramid[level] for level in self.levels}


class Decoder(nn.Module):
    """Unlike the FPN it has a ReLU at each level, so it needs no deep head after it."""

    width: int
    dtype: DTypeLike = jnp.float32
    finest_level: int = 2

    @nn.compact
    def __call__(self, stages: Pyramid) -> Pyramid:
        chex.assert_rank(list(stages.values()), 4)
        conv = functools.partial(Conv, self.width, dtype=self.dtype)
        pyramid: Pyramid = {}
        for level in range(max(stages), self.finest_level - 1, -1):
            x = conv((1, 1), name=f"lateral{level}")(stages[level])
            if level + 1 in pyramid:
                above = pyramid[level + 1].repeat(2, axis=1).repeat(2, axis=2)
                x += above[:, : x.shape[1], : x.shape[2]]
            x = conv((3, 3), name=f"p{level}")(x)
            # Bounded features keep the sums of thousands of cells from blowing up early on.
            pyramid[level] = nn.relu(nn.RMSNorm(dtype=self.dtype, name=f"norm{level}")(x))
        return pyramid
