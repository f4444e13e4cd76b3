"""Ways to make one count from a Gaussian estimate at each scale."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


def fuse_by_precision(
    mean: Float[Array, "*batch scales"], log_variance: Float[Array, "*batch scales"]
) -> Float[Array, "*batch"]:
    """The maximum-likelihood count (Eq. 3)."""
    # Softmax normalises the inverse variances and cannot overflow.
    return jnp.sum(jax.nn.softmax(-log_variance, axis=-1) * mean, axis=-1)


def fuse_by_least_variance(
    mean: Float[Array, "*batch scales"], log_variance: Float[Array, "*batch scales"]
) -> Float[Array, "*batch"]:
    """The count of the surest scale (Eq. 2)."""
    surest = jnp.argmin(log_variance, axis=-1, keepdims=True)
    return jnp.take_along_axis(mean, surest, axis=-1)[..., 0]


def fuse_by_mean(
    mean: Float[Array, "*batch scales"], log_variance: Float[Array, "*batch scales"]
) -> Float[Array, "*batch"]:
    """The plain average, which ignores the variances."""
    return jnp.mean(mean, axis=-1)


def fused_deviation(log_variance: Float[Array, "*batch scales"]) -> Float[Array, "*batch"]:
    """The standard deviation of `fuse_by_precision` if the scales all err together.

    Estimates from one image are far from independent, so their precisions are averaged, not added.
    """
    return jax.lax.rsqrt(jnp.mean(jnp.exp(-log_variance), axis=-1))


FUSIONS = {
    "likelihood": fuse_by_precision,
    "least_variance": fuse_by_least_variance,
    "mean": fuse_by_mean,
}
