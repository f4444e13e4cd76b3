"""What dots teach the finder and the maps, counts the estimates, and masks the outlines."""

import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int, UInt8

from leafjax.data.batch import Batch
from leafjax.models.counter import Outputs
from leafjax.models.rosette.module import FINDER_STRIDE, HEATMAP_STRIDE, KEY_STRIDE
from leafjax.models.supervised import Losses
from leafjax.ops.heatmaps import density_map, gaussian_heatmap, gaussian_profiles
from leafjax.ops.losses import gaussian_nll, soft_focal_loss

_GAUSSIAN_SIZE = 7
_DENSITY_SIGMA = 0.8
_HUBER_DELTA = 0.5
_CENTRE_SPREAD = 0.07
"""Of the plant's radius."""
_RADIUS_WEIGHT = 4.0
_FOREGROUND_WEIGHT, _LEAF_WEIGHT = 40.0, 6.0
ANY_LEAF, UNKNOWN = -1, -2


class Extras(NamedTuple):
    """Of a batch of close-ups."""

    overview: "Overview"
    leaves: Int[Array, "batch side side"]
    """n on the leaf of the nth dot, 0 off the plant, or `ANY_LEAF` or `UNKNOWN`."""


class Overview(NamedTuple):
    """Thumbnails of whole photos, to find plants in."""

    images: UInt8[Array, "batch height width 3"]
    plants: Float[Array, "batch plants 3"]
    """(x, y, radius) in the thumbnail's pixels, padded to one length."""
    present: Bool[Array, "batch plants"]
    known: Bool[Array, " batch"]
    """False where no one has marked the plants."""


def leaf_losses(outputs: Outputs, batch: Batch, count_weight: float) -> Losses:
    logits, counts = outputs["heatmap_logits"], batch.counts[:, None]
    draw = functools.partial(gaussian_heatmap, shape=logits.shape[1:], size=_GAUSSIAN_SIZE)
    target = jax.vmap(draw)(batch.points / HEATMAP_STRIDE, batch.present)
    levels = range(2, outputs["means"].shape[1] + 1)  # the last estimate is the heat map's
    density = sum(_density_loss(outputs[f"density{n}"], batch, 2**n) for n in levels)
    error = functools.partial(optax.huber_loss, delta=_HUBER_DELTA)
    errors = error(outputs["means"] - counts).mean(-1) + error(outputs["count"] - batch.counts)
    # The means are held still here, or they would give up on whatever looks hard.
    means = jax.lax.stop_gradient(outputs["means"])
    return {
        "heatmap": soft_focal_loss(logits, target).sum(axis=(1, 2)) * batch.dotted,
        "density": density * batch.dotted,
        "count": count_weight * errors,
        "variance": gaussian_nll(means, outputs["log_variances"], counts).mean(axis=-1),
    }


def _density_loss(
    density: Float[Array, "batch height width"], batch: Batch, stride: int
) -> Float[Array, " batch"]:
    """Scaled so that a missed leaf costs about 1."""
    draw = functools.partial(density_map, shape=density.shape[1:], sigma=_DENSITY_SIGMA)
    target = jax.vmap(draw)(batch.points / stride, batch.present)
    return 4 * math.pi * _DENSITY_SIGMA**2 * jnp.square(density - target).sum(axis=(1, 2))


def outline_losses(outputs: Outputs, batch: Batch) -> Losses:
    leaves = batch.extras.leaves
    errors = optax.sigmoid_binary_cross_entropy(outputs["foreground"], leaves != 0)
    cells = leaves[:, ::HEATMAP_STRIDE, ::HEATMAP_STRIDE]
    maps = outputs["embeddings"], outputs["keys"]
    return {
        "foreground": _FOREGROUND_WEIGHT * jnp.mean(errors * (leaves != UNKNOWN), axis=(1, 2)),
        "leaves": _LEAF_WEIGHT * jax.vmap(_leaf_loss)(*maps, cells, batch.points, batch.present),
    }


def _leaf_loss(
    embeddings: Float[Array, "height width channels"],
    keys: Float[Array, "_rows _columns channels"],
    leaves: Int[Array, "height width"],
    points: Float[Array, "points 2"],
    present: Bool[Array, " points"],
) -> Float[Array, ""]:
    """The cross-entropy of each cell's choice among the dots. Small leaves' cells weigh more."""
    columns, rows = jnp.clip(points // KEY_STRIDE, 0, len(keys) - 1).astype(int).T
    distances = jnp.square(embeddings[:, :, None] - keys[rows, columns][None, None]).sum(axis=-1)
    chances = jax.nn.log_softmax(jnp.where(present[None, None], -distances, -1e4))
    own = jax.nn.one_hot(leaves - 1, len(points))
    areas = own.sum(axis=(0, 1))
    totals = -jnp.sum(own * chances, axis=(0, 1))
    return jnp.sum(totals / jnp.sqrt(areas + 1)) / (jnp.sqrt(areas).sum() + 1)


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
    sigmas = jnp.maximum(0.8, _CENTRE_SPREAD * plants[:, 2] / FINDER_STRIDE)
    rows, columns = gaussian_profiles(plants[:, :2] / FINDER_STRIDE, sigmas, shape=shape)
    return rows[:, :, None] * columns[:, None, :]
