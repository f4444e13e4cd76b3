"""A finder of plants, and detection with regression at several scales, fused by variance."""

import functools
import math

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float, UInt8

from leafjax.models.counter import Outputs
from leafjax.models.supervised import TYPICAL_COUNT
from leafjax.nn.backbones import Backbone
from leafjax.nn.convolution import Conv, pixel_shuffle
from leafjax.nn.fpn import Decoder
from leafjax.nn.inputs import FeatureMap, Pyramid, normalise, whole_mask
from leafjax.ops.fusion import fuse_by_precision, fused_deviation
from leafjax.ops.heatmaps import smooth_nms, smooth_step

HEATMAP_STRIDE = 2
_SURE_PEAK = 0.35
_LOG_VARIANCE_BOUND = 5.0
FINDER_STRIDE = KEY_STRIDE = 4
_EMBEDDING, _EMBEDDING_UNIT = 6, 12.0
"""Its channels, and the pixels of a close-up to one unit."""
_STAGES = ((16,), (32, 32), (48, 48), (64, 64), (64, 64))
_TYPICAL_RADIUS = 24.0


class Fused(nn.Module):
    encoder: Backbone
    width: int
    has_outlines: bool
    enlargement: int
    dtype: DTypeLike = jnp.float32

    def setup(self) -> None:
        self.finder = Finder(self.dtype)
        self.backbone = self.encoder.build(self.dtype)
        self.head = Head(self.width, self.dtype)
        self.novelty = Novelty()
        self.outlines = Outlines(self.dtype) if self.has_outlines else None

    def __call__(
        self,
        closeups: UInt8[Array, "batch side side 3"],
        thumbnails: UInt8[Array, "batch _h _w 3"] | None = None,
    ) -> Outputs:
        return self.count(closeups) | ({} if thumbnails is None else self.find(thumbnails))

    def find(self, thumbnails: UInt8[Array, "batch height width 3"]) -> Outputs:
        return self.finder(thumbnails)

    def count(self, closeups: UInt8[Array, "batch side side 3"]) -> Outputs:
        chex.assert_axis_dimension(closeups, 2, closeups.shape[1])
        pixels = closeups
        if self.enlargement:
            shape = len(pixels), *[pixels.shape[1] * 2**self.enlargement] * 2, 3
            pixels = jax.image.resize(pixels.astype(float), shape, "linear").round().astype("uint8")
        stages = self.backbone(pixels, whole_mask(pixels))
        stages = {n - self.enlargement: x for n, x in stages.items() if n - self.enlargement > 1}
        outputs, finest = self.head(stages)
        outputs |= self.outlines(finest, closeups) if self.outlines else {}
        return outputs | self.novelty(stages)


class Finder(nn.Module):
    """Each plant's centre and size in a thumbnail of the photo."""

    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, images: UInt8[Array, "batch height width 3"]) -> Outputs:
        conv = functools.partial(
            nn.Conv, padding=1, kernel_init=nn.initializers.he_normal(), dtype=self.dtype
        )
        x, stages = normalise(images), {}
        for level, widths in enumerate(_STAGES, 1):
            x = nn.relu(conv(widths[0], (3, 3), 2)(x))
            for width in widths[1:]:
                x = nn.relu(x + 0.5 * conv(width, (3, 3))(x))
            stages[level] = x
        x = Decoder(32, self.dtype)(stages)[2]
        x = nn.Conv(2, (1, 1), kernel_init=nn.initializers.zeros)(x)
        return {"plant_logits": x[..., 0] - 4, "log_radius": x[..., 1] + jnp.log(_TYPICAL_RADIUS)}


class Head(nn.Module):
    """One estimate from the density map of each level, and one from the heat map's peaks."""

    width: int
    dtype: DTypeLike

    @nn.compact
    def __call__(self, stages: Pyramid) -> tuple[Outputs, FeatureMap]:
        """Also the decoder's finest features."""
        pyramid = Decoder(self.width, self.dtype, name="decoder")(stages)
        output = functools.partial(nn.Conv, kernel_size=(1, 1), kernel_init=nn.initializers.zeros)
        densities = {}
        for level, x in pyramid.items():
            spread_evenly = math.log(TYPICAL_COUNT / 3000 * 4 ** (level - 2))
            logits = output(1, name=f"density{level}")(x)[..., 0] + spread_evenly
            densities[f"density{level}"] = nn.softplus(logits)

        x = nn.relu(nn.Conv(self.width // 2, (3, 3), dtype=self.dtype, name="fine")(pyramid[2]))
        logits = pixel_shuffle(output(4, name="heatmap")(x), 2)[..., 0] - 4
        heatmap = nn.sigmoid(logits)
        peaks = smooth_nms(jax.lax.stop_gradient(heatmap))
        found = smooth_step(peaks, threshold=_SURE_PEAK, steepness=12.0) * (peaks > 0.05)

        dense = functools.partial(nn.Dense, kernel_init=nn.initializers.zeros)
        pooled = nn.LayerNorm()(jnp.concatenate([_mean(x) for x in pyramid.values()], axis=-1))
        summary = nn.relu(nn.Dense(self.width, name="summary")(pooled))
        detected = found.sum(axis=(1, 2)) + dense(1, name="hidden_leaves")(summary)[:, 0]
        means = jnp.stack([*(d.sum(axis=(1, 2)) for d in densities.values()), detected], axis=-1)

        # Peaks near the threshold, and estimates that disagree, both speak of doubt.
        wavering = jnp.sum(found * (1 - found), axis=(1, 2))
        gaps = jnp.abs(means - means.mean(axis=-1, keepdims=True))
        doubt = jnp.log(0.05 + jnp.column_stack([wavering, gaps, means[:, 0]]))
        x = jnp.column_stack([summary, jax.lax.stop_gradient(doubt)])
        x = dense(means.shape[-1], name="variances")(nn.relu(nn.Dense(32, name="doubt")(x)))
        log_variances = _LOG_VARIANCE_BOUND * jnp.tanh(x / _LOG_VARIANCE_BOUND)
        return densities | {
            "count": fuse_by_precision(means, jax.lax.stop_gradient(log_variances)),
            "deviation": fused_deviation(log_variances),
            "means": means,
            "log_variances": log_variances,
            "heatmap": heatmap,
            "heatmap_logits": logits,
        }, pyramid[2]


class Outlines(nn.Module):
    """Which pixels are the plant's, and which leaf each belongs to.

    Each pixel has an embedding and each place that a dot may lie on a key. A pixel belongs to the
    dot with the nearest key, so any dots get outlines: the network's own, or a user's.
    """

    dtype: DTypeLike

    @nn.compact
    def __call__(
        self, features: FeatureMap, closeups: UInt8[Array, "batch side side 3"]
    ) -> Outputs:
        conv = functools.partial(Conv, dtype=self.dtype)
        output = functools.partial(Conv, kernel_size=(1, 1), kernel_init=nn.initializers.zeros)
        coarse = nn.relu(conv(48, (3, 3), name="coarse")(features))
        x = pixel_shuffle(conv(4 * 16, (1, 1), name="enlarged")(coarse), 2)
        x = nn.relu(x + conv(16, (4, 4), 2, name="edges")(normalise(closeups)))
        x = nn.relu(x + conv(16, (3, 3), name="fine")(x))
        return {
            "foreground": pixel_shuffle(2 * output(4, name="foreground")(x), 2)[..., 0] - 1,
            "embeddings": _placed(2 * output(_EMBEDDING, name="embeddings")(x), HEATMAP_STRIDE),
            "keys": _placed(2 * output(_EMBEDDING, name="keys")(coarse), KEY_STRIDE),
        }


def _placed(offsets: FeatureMap, stride: int) -> FeatureMap:
    """Two channels start from the cell's own place, so that at first the nearest dot wins."""
    places = (jnp.moveaxis(jnp.indices(offsets.shape[1:3]), 0, -1) + 0.5) * stride / _EMBEDDING_UNIT
    return offsets + jnp.pad(places, [(0, 0), (0, 0), (0, _EMBEDDING - 2)])[None]


class Novelty(nn.Module):
    """How far a close-up's average features lie from those of the training data (Mahalanobis)."""

    @nn.compact
    def __call__(self, stages: Pyramid) -> Outputs:
        means = jnp.concatenate([_mean(x) for x in stages.values()], axis=-1)
        means = jax.lax.stop_gradient(means)
        features = jnp.sign(means) * jnp.sqrt(jnp.abs(means))  # nearer to normal than the means are
        size = features.shape[-1]
        centre = self.variable("frozen", "centre", jnp.zeros, (1, size)).value
        whitening = self.variable("frozen", "whitening", jnp.zeros, (size, size)).value
        distance = jnp.sqrt(jnp.square((features - centre) @ whitening).mean(axis=-1))
        return {"features": features, "novelty": distance}


def _mean(x: FeatureMap) -> Float[Array, "batch channels"]:
    return x.mean(axis=(1, 2), dtype=jnp.float32)
