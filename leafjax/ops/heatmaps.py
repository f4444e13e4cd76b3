"""From points to heat maps and back.

Points are (x, y) in cells, from the map's top-left corner: the first cell's middle is (0.5, 0.5).
"""

import functools

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float


def gaussian_heatmap(
    points: Float[Array, "points 2"],
    present: Bool[Array, " points"],
    *,
    shape: tuple[int, ...],
    size: int,
) -> Float[Array, "height width"]:
    """A `size` x `size` Gaussian at each present point, 1 at its peak, merged by maximum.

    A Gaussian is centred on the point itself, not on its cell, so the map keeps the position
    to a fraction of a cell.
    """
    sigma = 0.15 * size + 0.35  # OpenCV's width for a kernel of this size
    cells = jnp.floor(points)[..., None] + (jnp.arange(size) - size // 2)[None, None]
    profiles = jnp.exp(-0.5 * jnp.square((cells + 0.5 - points[..., None]) / sigma))
    profiles /= profiles.max(axis=-1, keepdims=True)
    patches = profiles[:, 1, :, None] * profiles[:, 0, None, :] * present[:, None, None]
    columns, rows = cells.astype(int).swapaxes(0, 1)
    window = jnp.zeros(shape).at[rows[:, :, None], columns[:, None, :]]
    return window.max(patches, mode="drop", wrap_negative_indices=False)


def gaussian_profiles(
    points: Float[Array, "points 2"], sigmas: Float[Array, " points"], *, shape: tuple[int, ...]
) -> tuple[Float[Array, "points height"], Float[Array, "points width"]]:
    """Each point's Gaussian down the rows and along the columns, 1 at the point itself."""
    rows, columns = (
        jnp.exp(-0.5 * jnp.square((jnp.arange(side)[None] + 0.5 - at[:, None]) / sigmas[:, None]))
        for side, at in zip(shape, points.T[::-1], strict=True)
    )
    return rows, columns


def density_map(
    points: Float[Array, "points 2"],
    present: Bool[Array, " points"],
    *,
    shape: tuple[int, ...],
    sigma: float,
) -> Float[Array, "height width"]:
    """A map that sums to the number of present points, those at or past its edge included."""
    inside = jnp.clip(points, 0, jnp.array([shape[::-1]]))
    profiles = gaussian_profiles(inside, jnp.full(len(points), sigma), shape=shape)
    rows, columns = (profile / profile.sum(axis=1, keepdims=True) for profile in profiles)
    return (rows * present[:, None]).T @ columns


def _neighbours(
    heatmap: Float[Array, "*batch height width"], size: int, fill: float
) -> list[Float[Array, "*batch height width"]]:
    """The map shifted to each position of a window, in reading order."""
    *batch, height, width = heatmap.shape
    margins = [(0, 0)] * len(batch) + [((size - 1) // 2, size // 2)] * 2
    padded = jnp.pad(heatmap, margins, constant_values=fill)
    return [padded[..., y : y + height, x : x + width] for y in range(size) for x in range(size)]


def smooth_nms(
    heatmap: Float[Array, "*batch height width"], *, size: int = 3, beta: float = 100.0
) -> Float[Array, "*batch height width"]:
    """Keep local maxima and fade all other cells (Eq. 7)."""
    highest = functools.reduce(jnp.maximum, _neighbours(heatmap, size, -jnp.inf))
    return heatmap * jnp.exp(-beta * (highest - heatmap))


def smooth_step(
    values: Float[Array, "*shape"], *, threshold: float = 0.8, steepness: float = 15.0
) -> Float[Array, "*shape"]:
    """Nearly 1 above the threshold and nearly 0 below it (Section 3.3.2)."""
    return jax.nn.sigmoid(steepness * (values - threshold))


def straight_through_relu(values: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """A ReLU with a slope of 1 everywhere, so that a centre predicted below 0 can recover."""
    return values + jax.lax.stop_gradient(jax.nn.relu(values) - values)
