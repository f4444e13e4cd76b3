"""The small network that labels each pixel with one of its self-trained classes."""

import functools

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, UInt8

from leafjax.nn.backbones import Variables
from leafjax.nn.convolution import Conv

CLASSES = 32
BORDER = 2
"""The pixels on each side that the network needs and does not label."""


class Segmenter(nn.Module):
    @nn.compact
    def __call__(
        self, images: UInt8[Array, "batch height width 3"], *, own_statistics: bool
    ) -> Float[Array, "batch height-4 width-4 classes"]:
        """Without `own_statistics`, batch norm uses those of the last training batch."""
        chex.assert_shape(images, (None, None, None, 3))
        chex.assert_type(images, jnp.uint8)
        norm = functools.partial(nn.BatchNorm, not own_statistics, momentum=0.0)
        x = images / 255
        for _ in range(2):
            x = norm()(nn.relu(nn.Conv(CLASSES, (3, 3), padding="VALID")(x)))
        return norm()(Conv(CLASSES, (1, 1))(x))


def init_segmenter(key: jax.Array) -> Variables:
    return dict(Segmenter().init(key, jnp.zeros((1, 8, 8, 3), jnp.uint8), own_statistics=True))
