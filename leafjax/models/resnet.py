"""ResNet (He et al. 2016) with frozen batch norm, laid out like torchvision's."""

from typing import Literal

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, UInt8
from pydantic import Field

from leafjax.models.convolution import Conv
from leafjax.models.padding import FeatureMap, Mask, Pyramid, at_level
from leafjax.settings import Settings

IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_STD = (58.395, 57.12, 57.375)
_BLOCKS_PER_STAGE = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3), 50: (3, 4, 6, 3)}


class BackboneConfig(Settings, frozen=True):
    depth: Literal[18, 34, 50] = 50
    weights: str | None = "timm/resnet50.tv_in1k"
    """A huggingface.co name, a safetensors file, or None for a random start."""
    top_level: int = Field(default=5, ge=2, le=5)
    """The last stage that is built: 5 is the whole network, C5."""
    frozen_level: int = Field(default=0, ge=0, le=5)
    """Stages up to this level are not trained: 1 is the stem."""


def normalise(images: UInt8[Array, "batch height width 3"]) -> FeatureMap:
    return (images - jnp.array([[[IMAGENET_MEAN]]])) / jnp.array([[[IMAGENET_STD]]])


class ConvNorm(nn.Module):
    """A convolution, then batch norm frozen into a scale and a shift."""

    width: int
    size: int
    stride: int = 1
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, x: FeatureMap) -> Array:
        window, padding = (self.size, self.size), self.size // 2
        x = Conv(self.width, window, self.stride, padding, use_bias=False, dtype=self.dtype)(x)
        scale = self.variable("frozen", "scale", jnp.ones, (1, 1, 1, self.width)).value
        shift = self.variable("frozen", "shift", jnp.zeros, (1, 1, 1, self.width)).value
        return (x * scale + shift).astype(self.dtype)


class Block(nn.Module):
    width: int
    stride: int
    bottleneck: bool
    dtype: DTypeLike

    @nn.compact
    def __call__(self, x: FeatureMap, mask: Mask) -> Array:
        width, stride = self.width, self.stride
        if self.bottleneck:
            layers = [(width, 1, 1), (width, 3, stride), (4 * width, 1, 1)]
        else:
            layers = [(width, 3, stride), (width, 3, 1)]
        y = x
        for number, layer in enumerate(layers, 1):
            y = ConvNorm(*layer, self.dtype, name=f"conv{number}")(y)
            mask = mask[:, :: layer[2], :: layer[2]]
            if number < len(layers):
                y = nn.relu(y) * mask
        if stride > 1 or x.shape != y.shape:
            x = ConvNorm(y.shape[-1], 1, stride, self.dtype, name="downsample")(x)
        return nn.relu(x + y) * mask


class ResNet(nn.Module):
    config: BackboneConfig
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, images: UInt8[Array, "batch height width 3"], mask: Mask) -> Pyramid:
        """C1 (the stem) up to the top level."""
        config = self.config

        def frozen_up_to(level: int, x: Array) -> Array:
            return jax.lax.stop_gradient(x) if level <= config.frozen_level else x

        x = normalise(images) * mask
        x = nn.relu(ConvNorm(64, 7, 2, self.dtype, name="conv1")(x)) * at_level(mask, 1)
        features = {1: frozen_up_to(1, x)}
        x = nn.max_pool(features[1], (3, 3), (2, 2), ((1, 1), (1, 1))) * at_level(mask, 2)
        for stage in range(1, config.top_level):
            level = stage + 1
            for index in range(_BLOCKS_PER_STAGE[config.depth][stage - 1]):
                halves = index == 0 and stage > 1
                x = Block(
                    width=32 * 2**stage,
                    stride=2 if halves else 1,
                    bottleneck=config.depth == 50,
                    dtype=self.dtype,
                    name=f"layer{stage}_{index}",
                )(x, at_level(mask, level - halves))
            features[level] = x = frozen_up_to(level, x)
        return features
