"""The feature pyramid of RetinaNet (Lin et al. 2017), at any levels from P1 up."""

import functools

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike

from leafjax.models.convolution import Conv
from leafjax.models.padding import Mask, Pyramid, at_level


class FPN(nn.Module):
    levels: tuple[int, ...]
    width: int
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, stages: Pyramid, mask: Mask) -> Pyramid:
        conv = functools.partial(Conv, self.width, dtype=self.dtype)
        top = max(stages)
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
