"""How far object sizes are from their old selves and from a bell curve (Ubbens et al. 2020).

A sample is a padded row of sizes, in which 0 marks the padding.
"""

import jax
import jax.numpy as jnp
from jax.scipy import special
from jaxtyping import Array, Float
from ott.geometry import costs, pointcloud
from ott.problems.linear.linear_problem import LinearProblem
from ott.solvers.linear.univariate import quantile_solver

Scalar = Float[Array, ""]

_CELLS = 512
_REACH = (-5.0, 12.0)
"""Of the grid on which the fitted curves are compared, in standard deviations from the mean."""


def wasserstein(
    x: Float[Array, " n"],
    x_mass: Float[Array, " n"],
    y: Float[Array, " m"],
    y_mass: Float[Array, " m"],
) -> Scalar:
    """The earth mover's distance between two weighted sets of numbers."""
    geometry = pointcloud.PointCloud(x[:, None], y[:, None], cost_fn=costs.PNormP(1))
    problem = LinearProblem(geometry, x_mass / x_mass.sum(), y_mass / y_mass.sum())
    return quantile_solver(problem).ot_costs[0]


def fit_normal(sizes: Float[Array, " n"]) -> tuple[Scalar, Scalar]:
    """The mean and standard deviation of greatest likelihood."""
    return jnp.mean(sizes, where=sizes > 0), jnp.std(sizes, where=sizes > 0)


def fit_gamma(sizes: Float[Array, " n"]) -> tuple[Scalar, Scalar]:
    """The shape and scale of greatest likelihood."""
    mean = jnp.mean(sizes, where=sizes > 0)
    gap = jnp.maximum(-jnp.mean(jnp.log(sizes / mean), where=sizes > 0), 1e-3)
    # Solves log(shape) - digamma(shape) = gap by Newton's method, from its series' first terms.
    shape = (1 + jnp.sqrt(1 + 4 * gap / 3)) / (4 * gap)
    for _ in range(3):
        excess = jnp.log(shape) - special.digamma(shape) - gap
        shape -= excess / (1 / shape - special.polygamma(1, shape))
    return shape, mean / shape


@jax.jit
def size_distances(before: Float[Array, " n"], after: Float[Array, " m"]) -> Float[Array, " 3"]:
    """The three terms of Eq. 2, for one image and one way of splitting its objects."""
    mean, deviation = fit_normal(after)
    shape, scale = fit_gamma(after)
    steps = jnp.linspace(*_REACH, _CELLS + 1)
    edges = mean + deviation * steps
    cells = (edges[1:] + edges[:-1]) / 2
    normal = jnp.maximum(jnp.diff(special.ndtr(steps)), 0)
    gamma = jnp.maximum(jnp.diff(special.gammainc(shape, jnp.maximum(edges, 0) / scale)), 1e-12)
    return jnp.stack(
        [
            wasserstein(before, jnp.sign(before), after, jnp.sign(after)),
            wasserstein(after, jnp.sign(after), cells, normal),
            wasserstein(cells, gamma, cells, normal),
        ]
    )


@jax.jit
def size_losses(
    before: Float[Array, " n"], afters: Float[Array, "grid m"]
) -> Float[Array, " grid"]:
    """One image's share of Eq. 2 at every point of the grid. Infinite with under two objects."""
    losses = jnp.square(jax.vmap(size_distances, (None, 0))(before, afters).sum(axis=-1))
    return jnp.where(jnp.count_nonzero(afters, axis=-1) > 1, losses, jnp.inf)
