"""The counter for dense scenes. It looks only at each object's surroundings, so it can be tiled."""

import functools
from typing import Literal, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Int, UInt8
from pydantic import Field, PositiveFloat, PositiveInt

from leafjax.errors import LeafjaxError
from leafjax.models.decoder import Decoder
from leafjax.models.inputs import OUTSIDE, Batch, Losses, Outputs
from leafjax.models.network import NetworkConfig
from leafjax.models.padding import Pyramid
from leafjax.models.resnet import BackboneConfig, ResNet
from leafjax.ops.heatmaps import gaussian_heatmap, gaussian_profiles
from leafjax.ops.losses import soft_focal_loss

STRIDE = 4
CROP_STEP, LARGEST_CROP = 48, 1536
_GAUSSIAN_SIZE = 5
_SIGMA = 0.9
_LARGEST_SCALE = 4
_WINDOW = CROP_STEP // STRIDE
"""Counts over windows of so many cells forgive a dot that is a little off."""


class FieldConfig(NetworkConfig, frozen=True):
    name: Literal["field"] = "field"
    backbone: BackboneConfig = BackboneConfig(
        depth=18, weights="timm/resnet18.tv_in1k", top_level=4, frozen_level=1
    )
    width: PositiveInt = 64
    scale: float = Field(default=1.0, gt=0, le=_LARGEST_SCALE)
    """Photos are resized by this factor, which gives any crop's objects about the same size."""
    resolution: PositiveFloat | None = None
    """Millimetres of ground to a pixel of the photos that `scale` is for."""
    crop: int = Field(default=144, ge=CROP_STEP, le=LARGEST_CROP, multiple_of=CROP_STEP)
    """The side of a training example."""
    places_points: bool = True
    """False if it learned from counts alone, which say how many objects but not where."""
    gain: PositiveFloat = 1.0
    """On each object's mass. Training sets it from the validation photos' counts."""
    firm: bool = False
    """Whether masses are levelled within a photo, and drawn to whole numbers twice over."""

    def build(self, dtype: DTypeLike = jnp.float32) -> nn.Module:
        return FieldCounter(self, dtype)

    @property
    def counts_fields(self) -> bool:
        return True

    @property
    def resolution_known(self) -> float | None:
        return self.resolution

    def zoomed(self, factor: float) -> Self:
        if self.scale * factor > _LARGEST_SCALE:
            raise LeafjaxError(f"These images are too coarse for the model, by {factor:.2g} times.")
        return self.model_copy(update={"scale": self.scale * factor})

    def scale_for(self, resolution: float | None) -> float:
        """The scale for photos with this many millimetres to a pixel, if both are known."""
        return self.scale * (resolution / self.resolution if resolution and self.resolution else 1)

    def losses(self, outputs: Outputs, batch: Batch) -> Losses:
        density, cells = outputs["density"], batch.points / STRIDE
        shape = density.shape[1:]
        blobs = jax.vmap(functools.partial(gaussian_heatmap, shape=shape, size=_GAUSSIAN_SIZE))
        heat = soft_focal_loss(outputs["heatmap_logits"], blobs(cells, batch.present))
        target = jax.vmap(functools.partial(_density, shape=shape))(cells, batch.present)
        # A point process's likelihood: unbiased, and it pushes bare ground all the way to 0.
        surprise = density - target + target * jnp.log((target + 1e-9) / (density + 1e-9))
        whole = optax.huber_loss(outputs["count"] - batch.counts)
        return {
            "heatmap": heat.sum(axis=(1, 2)) * batch.dotted,
            "density": surprise.sum(axis=(1, 2)) * batch.dotted,
            "count": jnp.where(batch.dotted, _window_errors(density - target), whole),
        }


def _density(
    cells: Float[Array, "points 2"], present: Array, shape: tuple[int, ...]
) -> Float[Array, "height width"]:
    """An object at the edge gives the crop only its share."""
    rows, columns = gaussian_profiles(cells, jnp.full(len(cells), _SIGMA), shape=shape)
    return (rows * present[:, None]).T @ columns / (2 * jnp.pi * _SIGMA**2)


def _window_errors(errors: Float[Array, "batch height width"]) -> Float[Array, " batch"]:
    batch, height, _ = errors.shape
    sums = errors.reshape(batch, height // _WINDOW, _WINDOW, -1, _WINDOW).sum(axis=(2, 4))
    return 4 * optax.huber_loss(sums, delta=0.5).sum(axis=(1, 2))


class FieldCounter(nn.Module):
    config: FieldConfig
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(
        self, images: UInt8[Array, "batch height width 3"], extents: Int[Array, "batch 2"] | None
    ) -> Outputs:
        everywhere = jnp.ones((1, *images.shape[1:3], 1), bool)
        stages = ResNet(self.config.backbone, self.dtype, name="backbone")(images, everywhere)
        del stages[1]
        density, logits = Head(self.config, self.dtype, name="head")(stages)
        if not self.config.places_points:
            # With no dots to pin it down, part of the count would end up in the padding.
            inside = (images != jnp.array([[[OUTSIDE]]])).any(axis=-1, keepdims=True)
            density *= nn.avg_pool(inside.astype(float), (STRIDE, STRIDE), (STRIDE, STRIDE))[..., 0]
        return {"count": density.sum(axis=(1, 2)), "density": density, "heatmap_logits": logits}


class Head(nn.Module):
    """The density map counts. The heat map only serves as a second training signal."""

    config: FieldConfig
    dtype: DTypeLike

    @nn.compact
    def __call__(self, stages: Pyramid) -> tuple[Array, Array]:
        width = self.config.width
        x = Decoder(width, self.dtype, name="decoder")(stages)[2]
        x = nn.relu(nn.Conv(width // 2, (3, 3), dtype=self.dtype, name="fine")(x))
        # From zeros, the weak signal of a count alone would hardly reach the layers before.
        start = nn.initializers.normal(0 if self.config.places_points else 0.1)
        x = 3 * nn.Conv(2, (1, 1), kernel_init=start, name="maps")(x)
        return nn.softplus(x[..., 0] - 5), x[..., 1] - 3
