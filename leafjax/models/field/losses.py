"""What dots teach the density map and the heat map, and what a count alone does."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float

from leafjax.data.batch import Batch
from leafjax.models.counter import Outputs
from leafjax.models.field.module import STRIDE
from leafjax.models.supervised import Losses
from leafjax.ops.heatmaps import gaussian_heatmap, gaussian_profiles
from leafjax.ops.losses import poisson_loss, soft_focal_loss

BLOCK = 48
"""Counts over squares of so many pixels forgive a dot that is a little off."""
_GAUSSIAN_SIZE = 5
_SIGMA = 0.9
_SIZE_WEIGHT = 3


class Zoom(NamedTuple):
    log_zoom: Any
    teaches_count: Any
    """False where it is zoomed so far that one object would pass for a pair."""


def field_losses(outputs: Outputs, batch: Batch) -> Losses:
    density, cells = outputs["density"], batch.points / STRIDE
    shape = density.shape[1:]
    blobs = jax.vmap(functools.partial(gaussian_heatmap, shape=shape, size=_GAUSSIAN_SIZE))
    heat = soft_focal_loss(outputs["heatmap_logits"], blobs(cells, batch.present))
    target = jax.vmap(functools.partial(_density, shape=shape))(cells, batch.present)
    whole = optax.huber_loss(outputs["count"] - batch.counts)
    losses = {
        "heatmap": heat.sum(axis=(1, 2)) * batch.dotted,
        "density": poisson_loss(density, target).sum(axis=(1, 2)) * batch.dotted,
        "count": jnp.where(batch.dotted, _block_errors(density - target), whole),
    }
    if batch.extras is None:
        return losses
    # A window holds fewer dots the more it is zoomed, which would bias the sizes downwards.
    zooms = batch.extras.log_zoom[:, None, None]
    errors = jnp.exp(2 * zooms) * optax.huber_loss(outputs["log_size"] - zooms)
    counted = {name: each * batch.extras.teaches_count for name, each in losses.items()}
    return counted | {"size": _SIZE_WEIGHT * (errors * target).sum(axis=(1, 2))}


def _density(
    cells: Float[Array, "points 2"], present: Array, shape: tuple[int, ...]
) -> Float[Array, "height width"]:
    """An object at the edge gives the window only its share."""
    rows, columns = gaussian_profiles(cells, jnp.full(len(cells), _SIGMA), shape=shape)
    return (rows * present[:, None]).T @ columns / (2 * jnp.pi * _SIGMA**2)


def _block_errors(errors: Float[Array, "batch height width"]) -> Float[Array, " batch"]:
    (batch, height, _), cells = errors.shape, BLOCK // STRIDE
    sums = errors.reshape(batch, height // cells, cells, -1, cells).sum(axis=(2, 4))
    return 4 * optax.huber_loss(sums, delta=0.5).sum(axis=(1, 2))
