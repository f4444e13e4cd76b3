"""Unreduced losses."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float


def gaussian_nll(
    mean: Float[Array, "*shape"],
    log_variance: Float[Array, "*shape"],
    target: Float[Array, "*#shape"],
) -> Float[Array, "*shape"]:
    """Negative log density of a Gaussian, less its constant (Eq. 1)."""
    return 0.5 * (jnp.exp(-log_variance) * jnp.square(mean - target) + log_variance)


def soft_focal_loss(
    logits: Float[Array, "*shape"], target: Float[Array, "*shape"]
) -> Float[Array, "*shape"]:
    """Cross-entropy that fades where the probability is near its target (Li et al. 2020, QFL)."""
    gap = jnp.square(jax.nn.sigmoid(logits) - target)
    return gap * optax.sigmoid_binary_cross_entropy(logits, target)


def poisson_loss(
    rate: Float[Array, "*shape"], target: Float[Array, "*shape"], *, epsilon: float = 1e-9
) -> Float[Array, "*shape"]:
    """Half the Poisson deviance: unbiased, and it pushes the rate all the way to a target of 0."""
    return rate - target + target * jnp.log((target + epsilon) / (rate + epsilon))


def heatmap_loss(
    predicted: Float[Array, "*shape"],
    target: Float[Array, "*shape"],
    *,
    background_weight: float = 0.1,
) -> Float[Array, "*shape"]:
    """Huber loss in which the few cells near a centre outweigh the rest (Eq. 4 and 5)."""
    weight = jnp.where(target > 0, 1 - background_weight, background_weight)
    return weight * optax.huber_loss(predicted, target)
