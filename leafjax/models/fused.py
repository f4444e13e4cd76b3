"""The default counter: detection with regression at several scales, fused by their variances.

A finder locates the plant in the photo, and the counter sees a close-up of it.
"""

import functools
import math
from typing import Literal

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax.typing import DTypeLike
from jaxtyping import Array, Float, UInt8
from pydantic import PositiveFloat, PositiveInt

from leafjax.models.decoder import Decoder
from leafjax.models.finder import Finder, finder_losses
from leafjax.models.inputs import Batch, CloseUpConfig, InputConfig, Losses, Outputs
from leafjax.models.network import TYPICAL_COUNT, NetworkConfig, Variables
from leafjax.models.padding import FeatureMap, Pyramid
from leafjax.models.resnet import BackboneConfig, ResNet
from leafjax.ops.fusion import fuse_by_precision, fused_deviation
from leafjax.ops.heatmaps import density_map, gaussian_heatmap, smooth_nms, smooth_step
from leafjax.ops.losses import gaussian_nll, soft_focal_loss

_GAUSSIAN_SIZE = 7
_DENSITY_SIGMA = 0.8
_SURE_PEAK = 0.35
_LOG_VARIANCE_BOUND = 5.0
_HUBER_DELTA = 0.5


class FusedConfig(NetworkConfig, frozen=True):
    name: Literal["fused"] = "fused"
    input: InputConfig = InputConfig(short_side=160, long_side=160)
    """Of the finder's thumbnail."""
    closeup: CloseUpConfig = CloseUpConfig()
    backbone: BackboneConfig = BackboneConfig(
        depth=18, weights="timm/resnet18.tv_in1k", top_level=4
    )
    width: PositiveInt = 64
    count_weight: PositiveFloat = 4.0

    def build(self, dtype: DTypeLike = jnp.float32) -> nn.Module:
        return Fused(self, dtype)

    @property
    def heatmap_stride(self) -> int:
        return 2

    @property
    def usual_least_peak(self) -> float:
        return 0.3

    def init(self, key: jax.Array) -> Variables:
        images = jnp.zeros((1, 32, 32, 3), jnp.uint8)
        return dict(self.build().init(key, images, images))

    def run(self, variables: Variables, batch: Batch, dtype: DTypeLike) -> Outputs:
        assert batch.overview is not None
        outputs = self.build(dtype).apply(variables, batch.images, batch.overview.images)
        assert isinstance(outputs, dict)
        return outputs

    def losses(self, outputs: Outputs, batch: Batch) -> Losses:
        assert batch.overview is not None
        logits, counts = outputs["heatmap_logits"], batch.counts[:, None]
        draw = functools.partial(gaussian_heatmap, shape=logits.shape[1:], size=_GAUSSIAN_SIZE)
        target = jax.vmap(draw)(batch.points / self.heatmap_stride, batch.present)
        levels = range(2, self.backbone.top_level + 1)
        density = sum(_density_loss(outputs[f"density{n}"], batch, 2**n) for n in levels)
        error = functools.partial(optax.huber_loss, delta=_HUBER_DELTA)
        errors = error(outputs["means"] - counts).mean(-1) + error(outputs["count"] - batch.counts)
        # The means are held still here, or they would give up on whatever looks hard.
        means = jax.lax.stop_gradient(outputs["means"])
        return finder_losses(outputs, batch.overview) | {
            "heatmap": soft_focal_loss(logits, target).sum(axis=(1, 2)) * batch.dotted,
            "density": density * batch.dotted,
            "count": self.count_weight * errors,
            "variance": gaussian_nll(means, outputs["log_variances"], counts).mean(axis=-1),
        }


def _density_loss(
    density: Float[Array, "batch height width"], batch: Batch, stride: int
) -> Float[Array, " batch"]:
    """Scaled so that a missed leaf costs about 1."""
    draw = functools.partial(density_map, shape=density.shape[1:], sigma=_DENSITY_SIGMA)
    target = jax.vmap(draw)(batch.points / stride, batch.present)
    return 4 * math.pi * _DENSITY_SIGMA**2 * jnp.square(density - target).sum(axis=(1, 2))


class Fused(nn.Module):
    config: FusedConfig
    dtype: DTypeLike = jnp.float32

    def setup(self) -> None:
        self.finder = Finder(self.dtype)
        self.backbone = ResNet(self.config.backbone, self.dtype)
        self.head = Head(self.config.width, self.dtype)
        self.novelty = Novelty()

    def __call__(
        self, closeups: UInt8[Array, "batch side side 3"], thumbnails: UInt8[Array, "batch _h _w 3"]
    ) -> Outputs:
        return self.find(thumbnails) | self.count(closeups)

    def find(self, thumbnails: UInt8[Array, "batch height width 3"]) -> Outputs:
        return self.finder(thumbnails)

    def count(self, closeups: UInt8[Array, "batch side side 3"]) -> Outputs:
        stages = self.backbone(closeups, jnp.ones((1, *closeups.shape[1:3], 1), bool))
        del stages[1]
        return self.head(stages) | self.novelty(stages)


class Head(nn.Module):
    """One estimate from the density map of each level, and one from the heat map's peaks."""

    width: int
    dtype: DTypeLike

    @nn.compact
    def __call__(self, stages: Pyramid) -> Outputs:
        pyramid = Decoder(self.width, self.dtype, name="decoder")(stages)
        output = functools.partial(nn.Conv, kernel_size=(1, 1), kernel_init=nn.initializers.zeros)
        densities = {}
        for level, x in pyramid.items():
            spread_evenly = math.log(TYPICAL_COUNT / 3000 * 4 ** (level - 2))
            logits = output(1, name=f"density{level}")(x)[..., 0] + spread_evenly
            densities[f"density{level}"] = nn.softplus(logits)

        x = nn.relu(nn.Conv(self.width // 2, (3, 3), dtype=self.dtype, name="fine")(pyramid[2]))
        logits = _unfold(output(4, name="heatmap")(x)) - 4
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
        }


class Novelty(nn.Module):
    """How far a close-up's average features lie from those of the training data (Mahalanobis)."""

    @nn.compact
    def __call__(self, stages: Pyramid) -> Outputs:
        means = jnp.concatenate([_mean(x) for x in stages.values()], axis=-1)
        features = jnp.sqrt(jax.lax.stop_gradient(means))  # nearer to normal than the means are
        size = features.shape[-1]
        centre = self.variable("frozen", "centre", jnp.zeros, (1, size)).value
        whitening = self.variable("frozen", "whitening", jnp.zeros, (size, size)).value
        distance = jnp.sqrt(jnp.square((features - centre) @ whitening).mean(axis=-1))
        return {"features": features, "novelty": distance}


def _mean(x: FeatureMap) -> Float[Array, "batch channels"]:
    return x.mean(axis=(1, 2), dtype=jnp.float32)


def _unfold(x: Float[Array, "batch height width 4"]) -> Float[Array, "batch 2*height 2*width"]:
    """Four channels become the four quarters of their cell."""
    batch, height, width, _ = x.shape
    return x.reshape(batch, height, width, 2, 2).swapaxes(2, 3).reshape(batch, 2 * height, -1)
