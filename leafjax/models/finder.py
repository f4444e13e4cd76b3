"""A small network that finds each plant's centre and size in a thumbnail of the photo."""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float, UInt8

from leafjax.models.decoder import Decoder
from leafjax.models.inputs import Losses, Outputs, Overview
from leafjax.models.resnet import normalise
from leafjax.ops.heatmaps import gaussian_profiles
from leafjax.ops.losses import soft_focal_loss

STRIDE = 4
_STAGES = ((16,), (32, 32), (48, 48), (64, 64), (64, 64))
_TYPICAL_RADIUS = 24.0
_CENTRE_SPREAD = 0.07
"""Of the plant's radius."""
_RADIUS_WEIGHT = 4.0


class Finder(nn.Module):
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
        del stages[1]
        x = Decoder(32, self.dtype)(stages)[2]
        x = nn.Conv(2, (1, 1), kernel_init=nn.initializers.zeros)(x)
        return {
            "plant_logits": x[..., 0] - 4,
            "log_radius": x[..., 1] + jnp.log(_TYPICAL_RADIUS),
        }


def finder_losses(outputs: Outputs, overview: Overview) -> Losses:
    logits = outputs["plant_logits"]
    blobs = jax.vmap(functools.partial(_blobs, shape=logits.shape[1:]))(overview.plants)
    blobs *= overview.present[..., None, None]
    plants = jnp.maximum(overview.present.sum(axis=1), 1)
    # Every plant's radius weighs the same, however many cells its blob covers.
    weights = blobs / jnp.maximum(blobs.sum(axis=(2, 3), keepdims=True), 1)
    errors = outputs["log_radius"][:, None] - jnp.log(overview.plants[..., 2, None, None])
    centres = soft_focal_loss(logits, blobs.max(axis=1)).sum(axis=(1, 2))
    radii = jnp.sum(weights * jnp.abs(errors), axis=(1, 2, 3))
    return {"finder": (centres + _RADIUS_WEIGHT * radii) / jnp.sqrt(plants) * overview.known}


def _blobs(
    plants: Float[Array, "plants 3"], shape: tuple[int, ...]
) -> Float[Array, "plants height width"]:
    sigmas = jnp.maximum(0.8, _CENTRE_SPREAD * plants[:, 2] / STRIDE)
    rows, columns = gaussian_profiles(plants[:, :2] / STRIDE, sigmas, shape=shape)
    return rows[:, :, None] * columns[:, None, :]
