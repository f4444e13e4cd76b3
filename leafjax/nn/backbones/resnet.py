"""ResNet (He et al. 2016) with frozen batch norm, laid out like torchvision's."""

from collections.abc import Mapping
from typing import Annotated, Literal

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pydantic
from flax.traverse_util import flatten_dict, unflatten_dict
from jax.typing import DTypeLike
from jaxtyping import Array, UInt8
from pydantic import Field

from leafjax.errors import LeafjaxError
from leafjax.nn.backbones import Backbone, Variables
from leafjax.nn.convolution import Conv, max_pool
from leafjax.nn.inputs import FeatureMap, Mask, Pyramid, at_level, normalise

_BLOCKS_PER_STAGE = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3), 50: (3, 4, 6, 3)}
_BATCH_NORM_EPSILON = 1e-5


class ResNetBackbone(Backbone, frozen=True):
    name: Literal["resnet"] = "resnet"
    weights: str | None = "timm/resnet50.tv_in1k"
    depth: Annotated[Literal[18, 34, 50], pydantic.BeforeValidator(int)] = 50
    top_level: int = Field(default=5, ge=2, le=5)
    """The last stage that is built: 5 is the whole network, C5."""
    frozen_level: int = Field(default=0, ge=0, le=5)
    """Stages up to this level are not trained: 1 is the stem."""
    stem_level: Annotated[Literal[1, 2], pydantic.BeforeValidator(int)] = 1
    """2 doubles the stem's stride, so each stage is a level higher and takes a quarter as long."""

    def build(self, dtype: DTypeLike, name: str | None = None) -> nn.Module:
        return ResNet(self, dtype, name=name)

    def import_weights(self, shapes: Variables, tensors: Mapping[str, np.ndarray]) -> Variables:
        return from_torchvision(shapes, tensors)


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
    config: ResNetBackbone
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, images: UInt8[Array, "batch height width 3"], mask: Mask) -> Pyramid:
        """From the stem up to the top level."""
        config = self.config
        chex.assert_shape(mask, ({1, len(images)}, *images.shape[1:3], 1))

        def frozen_up_to(level: int, x: Array) -> Array:
            return jax.lax.stop_gradient(x) if level <= config.frozen_level else x

        first, x = config.stem_level, normalise(images) * mask
        x = nn.relu(ConvNorm(64, 7, 2**first, self.dtype, name="conv1")(x)) * at_level(mask, first)
        features: Pyramid = {first: (x := frozen_up_to(first, x))}
        x = max_pool(x) * at_level(mask, first + 1)
        for stage, level in enumerate(range(first + 1, config.top_level + 1), 1):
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


def from_torchvision(shapes: Variables, tensors: Mapping[str, np.ndarray]) -> Variables:
    flat, used = flatten_dict(shapes), set()
    for (collection, *path), blank in flat.items():
        conv, norm = _pytorch_names(path[:-2] if collection == "params" else path[:-1])
        used.add(f"{conv}.weight")
        try:
            value = _convert(tensors, conv, norm, path[-1])
        except KeyError as missing:
            raise _mismatch(f"they lack {missing}") from None
        if value.shape != blank.shape:
            raise _mismatch(f"{conv} has the shape {value.shape}, not {blank.shape}")
        flat[(collection, *path)] = value.astype(np.float32)
    # A deeper network has every tensor of a shallower one, so look for left-over blocks too.
    stages = {name.split(".")[0] for name in used}
    for name, tensor in tensors.items():
        if tensor.ndim == 4 and name.split(".")[0] in stages and name not in used:
            raise _mismatch(f"they also hold {name}")
    return unflatten_dict(flat)


def _mismatch(detail: str) -> LeafjaxError:
    return LeafjaxError(f"The weights do not fit model.backbone.depth: {detail}.")


def _pytorch_names(path: list[str]) -> tuple[str, str]:
    name = ".".join(path).replace("_", ".")
    if name.endswith("downsample"):
        return f"{name}.0", f"{name}.1"
    return name, name.replace("conv", "bn")


def _convert(tensors: Mapping[str, np.ndarray], conv: str, norm: str, leaf: str) -> np.ndarray:
    if leaf == "kernel":
        return tensors[f"{conv}.weight"].transpose(2, 3, 1, 0)
    variance = tensors[f"{norm}.running_var"].astype(np.float32)
    scale = tensors[f"{norm}.weight"] / np.sqrt(variance + _BATCH_NORM_EPSILON)
    shift = tensors[f"{norm}.bias"] - tensors[f"{norm}.running_mean"] * scale
    return (scale if leaf == "scale" else shift).reshape(1, 1, 1, -1)
