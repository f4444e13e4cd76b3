"""A network's input: pixels on ImageNet's scale, and masks that make padding change nothing.

Every layer zeroes its output outside the image, so the next convolution sees there what its own
zero padding would have shown it.
"""

import chex
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, UInt8

Mask = Bool[Array, "batch height width 1"]
FeatureMap = Float[Array, "batch height width channels"]
Pyramid = dict[int, Float[Array, "batch _height _width _channels"]]
"""Feature maps by level. Level j has a stride of 2**j pixels."""
type Extents = Int[Array, "batch 2"] | None
"""The (height, width) of each image on its canvas. None if there is no padding."""
IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_STD = (58.395, 57.12, 57.375)


def image_mask(extents: Extents, shape: tuple[int, ...]) -> Mask:
    """True on the top-left (height, width) of each canvas."""
    if extents is None:
        return jnp.ones((1, *shape, 1), bool)
    chex.assert_shape(extents, (None, 2))
    chex.assert_type(extents, int)
    rows = jnp.arange(shape[0])[None] < extents[:, :1]
    columns = jnp.arange(shape[1])[None] < extents[:, 1:]
    return rows[:, :, None, None] & columns[:, None, :, None]


def whole_mask(images: Array) -> Mask:
    """For images with no padding."""
    return image_mask(None, images.shape[1:3])


def at_level(mask: Mask, level: int) -> Bool[Array, "batch _height _width 1"]:
    return mask[:, :: 2**level, :: 2**level]


def masked_mean(features: FeatureMap, mask: Mask) -> Float[Array, "batch channels"]:
    """Global average pooling over the image alone, summed in float32."""
    return jnp.sum(features * mask, axis=(1, 2), dtype=jnp.float32) / jnp.sum(mask, axis=(1, 2))


def normalise(images: UInt8[Array, "batch height width 3"]) -> FeatureMap:
    chex.assert_shape(images, (None, None, None, 3))
    chex.assert_type(images, jnp.uint8)  # floats from 0 to 1 would pass for a black image
    return (images - jnp.array([[[IMAGENET_MEAN]]])) / jnp.array([[[IMAGENET_STD]]])
