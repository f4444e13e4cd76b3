"""DINOv2's ViT (Oquab et al. 2023), with or without registers (Darcet et al. 2024)."""

import math
from collections.abc import Mapping
from typing import Literal, Self

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float, Int, UInt8
from pydantic import NonNegativeInt, PositiveInt, model_validator

from leafjax.errors import LeafjaxError
from leafjax.nn.attention import attention
from leafjax.nn.backbones import Backbone, Variables
from leafjax.nn.inputs import FeatureMap, Mask, Pyramid, at_level, normalise

PATCH = 14
PATCH_LEVEL = 4
STRIDE = 2**PATCH_LEVEL
"""So many pixels are shrunk to a patch, which makes the patches a level of the pyramid."""
_HEAD_WIDTH = 64
_PRETRAINED_GRID = 37
_EPSILON = 1e-6

Tokens = Float[Array, "batch tokens width"]


class ViTBackbone(Backbone, frozen=True):
    name: Literal["vit"] = "vit"
    weights: str | None = "facebook/dinov2-with-registers-small"
    width: int = 384
    registers: NonNegativeInt = 4
    """0 for facebook/dinov2-small."""
    layers: tuple[PositiveInt, PositiveInt, PositiveInt] = (4, 8, 12)
    """Those that give levels 2, 3 and 4. Level 5 is pooled from 4. No later layer is built."""
    frozen_layers: NonNegativeInt = 0
    """So many of the first layers are not trained."""

    @model_validator(mode="after")
    def _check_width(self) -> Self:
        if self.width <= 0 or self.width % _HEAD_WIDTH:
            raise ValueError(f"width must be a multiple of {_HEAD_WIDTH}")
        return self

    def build(self, dtype: DTypeLike, name: str | None = None) -> nn.Module:
        return ViT(self, dtype, name=name)

    def import_weights(self, shapes: Variables, tensors: Mapping[str, np.ndarray]) -> Variables:
        return from_transformers(shapes, tensors)


class Layer(nn.Module):
    dtype: DTypeLike

    @nn.compact
    def __call__(self, x: Tokens, present: Bool[Array, "batch tokens"] | None) -> Tokens:
        batch, tokens, width = x.shape

        def dense(name: str, size: int, values: Array) -> Array:
            # With no batch axis, the product and its gradient need no transposed copies.
            return nn.Dense(size, dtype=self.dtype, name=name)(values.reshape(batch * tokens, -1))

        y = dense("qkv", 3 * width, nn.LayerNorm(_EPSILON, name="norm1")(x))
        query, key, value = y.reshape(batch, tokens, 3, -1, _HEAD_WIDTH).transpose(2, 0, 3, 1, 4)
        y = attention(query, key, value, present).transpose(0, 2, 1, 3)
        x += dense("attended", width, y).reshape(x.shape)
        y = dense("fc1", 4 * width, nn.LayerNorm(_EPSILON, name="norm2")(x))
        y = y * (0.5 + 0.5 * jax.lax.erf(y / math.sqrt(2)))  # GELU: erf is faster than Flax's erfc
        return x + dense("fc2", width, y).reshape(x.shape)


class ViT(nn.Module):
    config: ViTBackbone
    dtype: DTypeLike = jnp.float32

    def __call__(self, images: UInt8[Array, "batch height width 3"], mask: Mask) -> Pyramid:
        """The finer levels are enlarged from earlier layers, which hold more of the detail."""
        chex.assert_shape(mask, ({1, len(images)}, *images.shape[1:3], 1))
        fine, middle, coarse = self.patch_features(normalise(images) * mask, mask)
        pooled = nn.avg_pool(coarse, (2, 2), (2, 2), "SAME")
        levels = {2: _enlarged(fine, 4), 3: _enlarged(middle, 2), 4: coarse, 5: pooled}
        masks = {level: at_level(mask, level) for level in levels}
        return {
            level: (x[:, : masks[level].shape[1], : masks[level].shape[2]] * masks[level]).astype(
                self.dtype
            )
            for level, x in levels.items()
        }

    def patch_features(self, pixels: FeatureMap, mask: Mask | None = None) -> list[Array]:
        """Of each of `layers`, with a cell for every `STRIDE` pixels."""
        inside = None if mask is None else at_level(mask, PATCH_LEVEL)[..., 0]
        return self.encode(_as_patches(pixels), inside)

    @nn.compact
    def encode(
        self,
        patches: Float[Array, "batch rows columns 14*14*3"],
        inside: Bool[Array, "#batch rows columns"] | None = None,
    ) -> list[Array]:
        """The transformer itself. Patches that are not `inside` are padding, and change nothing."""
        config, (batch, rows, columns, _) = self.config, patches.shape
        start, width = nn.initializers.normal(0.02), config.width
        table = self.param("positions", start, (_PRETRAINED_GRID, _PRETRAINED_GRID, width))
        extra = self.param("extra_tokens", start, (1, 1 + config.registers, width))
        grids = jnp.array([[rows, columns]])
        present = None
        if inside is not None:
            grids = jnp.stack([inside[:, :, 0].sum(axis=1), inside[:, 0].sum(axis=1)], axis=1)
            margins = [(0, 0), (extra.shape[1], 0)]
            present = jnp.pad(inside.reshape(len(inside), -1), margins, constant_values=True)

        x = nn.Dense(width, dtype=self.dtype, name="embedding")(patches)
        x += _positions(table, grids, (rows, columns), antialias=bool(config.registers))
        x = jnp.concatenate([extra.repeat(batch, axis=0), x.reshape(batch, -1, width)], axis=1)
        outputs = {}
        for number in range(1, max(config.layers) + 1):
            x = Layer(self.dtype, name=f"layer{number}")(x, present)
            outputs[number] = x = jax.lax.stop_gradient(x) if number <= config.frozen_layers else x
        norm = nn.LayerNorm(_EPSILON, name="norm")
        maps = [norm(outputs[number][:, extra.shape[1] :]) for number in config.layers]
        maps = [each.reshape(batch, rows, columns, width) for each in maps]
        maps = maps if inside is None else [each * inside[..., None] for each in maps]
        is_frozen = config.frozen_layers >= max(config.layers)
        return jax.lax.stop_gradient(maps) if is_frozen else maps


def _as_patches(pixels: FeatureMap) -> Float[Array, "batch rows columns 14*14*3"]:
    """Each square is shrunk on its own, so none sees past its edge into padding."""
    batch, height, width, _ = pixels.shape
    pixels = jnp.pad(pixels, [(0, 0), (0, -height % STRIDE), (0, -width % STRIDE), (0, 0)])
    squares = pixels.reshape(batch, -1, STRIDE, pixels.shape[2] // STRIDE, STRIDE, 3)
    shrink = jax.image.resize(jnp.eye(STRIDE), (PATCH, STRIDE), "cubic")
    patches = jnp.einsum("yi,xj,bricjk->brcyxk", shrink, shrink, squares)
    return patches.reshape(*patches.shape[:3], -1)


def _enlarged(x: FeatureMap, factor: int) -> Array:
    return x.repeat(factor, axis=1).repeat(factor, axis=2)


def _positions(
    table: Array, grids: Int[Array, "batch 2"], shape: tuple[int, int], *, antialias: bool
) -> Float[Array, "batch rows columns width"]:
    """The table, stretched over each image's own grid as PyTorch's bicubic resizing does it."""

    def weights(length: Array, cells: int) -> Array:
        step = len(table) / length
        centres = (jnp.arange(cells)[:, None] + 0.5) * step - 0.5
        if antialias:
            taps = _cubic((centres - jnp.arange(len(table))[None]) / jnp.maximum(step, 1), -0.5)
            return taps / jnp.maximum(taps.sum(axis=1, keepdims=True), 1e-6)
        places = jnp.arange(-2, len(table) + 2)  # taps past the edge repeat it
        repeats = jax.nn.one_hot(places.clip(0, len(table) - 1), len(table))
        return _cubic(centres - places[None], -0.75) @ repeats

    down, across = (jax.vmap(weights, (0, None))(grids[:, n], shape[n]) for n in range(2))
    return jnp.einsum("bri,bcj,ijw->brcw", down, across, table)


def _cubic(offsets: Array, a: float) -> Array:
    """Keys' kernel."""
    d = jnp.abs(offsets)
    near, far = ((a + 2) * d - (a + 3)) * d * d + 1, a * (((d - 5) * d + 8) * d - 4)
    return jnp.where(d < 1, near, jnp.where(d < 2, far, 0))


def from_transformers(shapes: Variables, tensors: Mapping[str, np.ndarray]) -> Variables:
    flat = flatten_dict(shapes)
    for path, blank in flat.items():
        try:
            value = _convert(tensors, *path[1:])
        except KeyError as missing:
            raise _mismatch(f"they lack {missing}") from None
        if value.shape != blank.shape:
            raise _mismatch(f"{path[1]} has the shape {value.shape}, not {blank.shape}")
        flat[path] = np.ascontiguousarray(value, np.float32)
    return unflatten_dict(flat)


def _mismatch(detail: str) -> LeafjaxError:
    return LeafjaxError(f"The weights are not those of the DINOv2 in model.backbone: {detail}.")


def _convert(tensors: Mapping[str, np.ndarray], name: str, *rest: str) -> np.ndarray:
    if name == "positions":
        table = tensors["embeddings.position_embeddings"][0, 1:]
        return table.reshape(math.isqrt(len(table)), -1, table.shape[1])
    if name == "extra_tokens":
        first = tensors["embeddings.cls_token"] + tensors["embeddings.position_embeddings"][:, :1]
        return np.hstack([first, tensors.get("embeddings.register_tokens", first[:, :0])])
    kind = "bias" if rest[-1] == "bias" else "weight"
    if name == "norm":
        return tensors[f"layernorm.{kind}"]
    if name == "embedding":
        value = tensors[f"embeddings.patch_embeddings.projection.{kind}"]
        return value if kind == "bias" else value.transpose(2, 3, 1, 0).reshape(-1, len(value))

    def of(part: str, kind: str = kind) -> np.ndarray:
        return tensors[f"encoder.layer.{int(name.removeprefix('layer')) - 1}.{part}.{kind}"]

    # LayerScale is folded into the product before it.
    match rest[0]:
        case "qkv":
            parts = [of(f"attention.attention.{part}") for part in ("query", "key", "value")]
            return np.concatenate(parts).T
        case "attended":
            return np.multiply(of("attention.output.dense").T, of("layer_scale1", "lambda1"))
        case "fc1":
            return of("mlp.fc1").T
        case "fc2":
            return np.multiply(of("mlp.fc2").T, of("layer_scale2", "lambda1"))
    return of(rest[0])
