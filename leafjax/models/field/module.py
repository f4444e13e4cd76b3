"""A density map and a heat map of a tile."""

from typing import Any

import chex
import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, UInt8

from leafjax.io.arrays import OUTSIDE
from leafjax.models.counter import Outputs
from leafjax.nn.backbones import Backbone
from leafjax.nn.convolution import pixel_shuffle
from leafjax.nn.fpn import Decoder
from leafjax.nn.inputs import Pyramid, whole_mask

STRIDE = 4


class DensityNetwork(nn.Module):
    encoder: Backbone
    width: int
    places_points: bool
    senses_size: bool
    finest_level: int
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(
        self, images: UInt8[Array, "batch height width 3"], extents: Any = None
    ) -> Outputs:
        chex.assert_is_divisible(images.shape[1], 2**self.finest_level)
        chex.assert_is_divisible(images.shape[2], 2**self.finest_level)
        stages = self.encoder.build(self.dtype, "backbone")(images, whole_mask(images))
        head = Head(
            self.width,
            self.places_points,
            self.senses_size,
            self.finest_level,
            self.dtype,
            name="head",
        )
        density, logits, log_size = head(stages)
        if not self.places_points:
            # With no dots to pin it down, part of the count would end up in the padding.
            inside = (images != jnp.array([[[OUTSIDE]]])).any(axis=-1, keepdims=True)
            density *= nn.avg_pool(inside.astype(float), (STRIDE, STRIDE), (STRIDE, STRIDE))[..., 0]
        return {
            "count": density.sum(axis=(1, 2)),
            "density": density,
            "heatmap_logits": logits,
            "log_size": log_size,
        }


class Head(nn.Module):
    """The density map counts. The heat map only serves as a second training signal."""

    width: int
    places_points: bool
    senses_size: bool
    finest_level: int
    dtype: DTypeLike

    @nn.compact
    def __call__(self, stages: Pyramid) -> tuple[Array, Array, Array]:
        level = self.finest_level
        x = Decoder(self.width, self.dtype, level, name="decoder")(stages)[level]
        parts = 2**level // STRIDE
        log_size = jnp.zeros(x.shape[:3])
        if self.senses_size:
            log_size = nn.Conv(1, (1, 1), kernel_init=nn.initializers.zeros, name="size")(x)[..., 0]
        x = nn.relu(nn.Conv(self.width // 2, (3, 3), dtype=self.dtype, name="fine")(x))
        # From zeros, the weak signal of a count alone would hardly reach the layers before.
        start = nn.initializers.normal(0 if self.places_points else 0.1)
        x = pixel_shuffle(
            3 * nn.Conv(2 * parts**2, (1, 1), kernel_init=start, name="maps")(x), parts
        )
        return nn.softplus(x[..., 0] - 5), x[..., 1] - 3, log_size.repeat(parts, 1).repeat(parts, 2)
