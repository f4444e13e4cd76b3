"""Self-attention whose scores stay in a CPU's cache at any image size."""

import math

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

Heads = Float[Array, "batch heads tokens width"]

_MOST_SCORES = 2**19


def attention(
    query: Heads, key: Heads, value: Heads, present: Bool[Array, "#batch tokens"] | None = None
) -> Heads:
    """Tokens that are not `present` are not attended to."""
    batch, heads, tokens, width = query.shape
    query = query / math.sqrt(width)
    present = None if present is None else jnp.broadcast_to(present[:, None], query.shape[:3])
    if jax.default_backend() != "cpu":
        return jax.vmap(jax.vmap(_attend))(query, key, value, present)

    blocks = math.ceil(tokens**2 / _MOST_SCORES)
    query = jnp.pad(query, [(0, 0), (0, 0), (0, -tokens % blocks), (0, 0)])

    def one_head(arguments: tuple[Array, Array, Array, Array | None]) -> Array:
        own = arguments[0].reshape(blocks, -1, width)
        return jax.lax.map(lambda block: _attend(block, *arguments[1:]), own)

    flat = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), (query, key, value, present))
    return jax.lax.map(one_head, flat).reshape(batch, heads, -1, width)[:, :, :tokens]


def _attend(query: Array, key: Array, value: Array, present: Array | None) -> Array:
    scores = jnp.matmul(query, key.T, preferred_element_type=jnp.float32)
    scores = scores if present is None else jnp.where(present[None], scores, -jnp.inf)
    weights = jnp.exp(scores - jax.lax.stop_gradient(scores.max(axis=1, keepdims=True)))
    return (weights.astype(value.dtype) @ value) / weights.sum(axis=1, keepdims=True)
