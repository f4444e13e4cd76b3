"""Masks that make a padded image give the same features as the image alone.

Every layer zeroes its output outside the image, so the next convolution sees there what its own
zero padding would have shown it.
"""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

Mask = Bool[Array, "batch height width 1"]
FeatureMap = Float[Array, "batch height width channels"]
Pyramid = dict[int, Float[Array, "batch _height _width _channels"]]
"""Feature maps by level. Level j has a stride of 2**j pixels."""


def image_mask(extents: Int[Array, "batch 2"], shape: tuple[int, ...]) -> Mask:
    """True on the top-left (height, width) of each canvas."""
    rows = jnp.arange(shape[0])[None] < extents[:, :1]
    columns = jnp.arange(shape[1])[None] < extents[:, 1:]
    return rows[:, :, None, None] & columns[:, None, :, None]


def at_level(mask: Mask, level: int) -> Bool[Array, "batch _height _width 1"]:
    return mask[:, :: 2**level, :: 2**level]


def masked_mean(features: FeatureMap, mask: Mask) -> Float[Array, "batch channels"]:
    """Global average pooling over the image alone, summed in float32."""
    return jnp.sum(features * mask, axis=(1, 2), dtype=jnp.float32) / jnp.sum(mask, axis=(1, 2))
