"""The heads. Each fold of the cross-validation trains one, and counting takes their mean."""

import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from leafjax.nn.backbones import Variables

SUBCELLS = 2
"""A head's maps have so many cells along each cell of the features."""
SIGMA = 1.4
"""Of a dot's Gaussian, in cells of the maps."""

Maps = Float[Array, "batch height width"]


class Head(nn.Module):
    width: int
    depth: int

    @nn.compact
    def __call__(self, x: Float[Array, "batch rows columns channels"]) -> tuple[Maps, Maps]:
        """The logits of a Gaussian on each object, and the logarithm of how large they look."""
        batch, rows, columns, _ = x.shape
        small = nn.initializers.normal(0.02)
        x = _dense(self.width, x, "project", kernel_init=small)
        for number in range(self.depth):
            x += _dense(self.width, _neighbourhoods(nn.gelu(nn.LayerNorm()(x))), f"mix{number}")
        x = _dense(2 * SUBCELLS**2, nn.gelu(nn.LayerNorm()(x)), "maps", kernel_init=small)
        x = x.reshape(batch, rows, columns, 2, SUBCELLS, SUBCELLS).transpose(3, 0, 1, 4, 2, 5)
        logits, log_size = x.reshape(2, batch, rows * SUBCELLS, columns * SUBCELLS)
        return logits - 3.5, log_size


def _dense(width: int, x: Array, name: str, **options: Any) -> Array:
    """With no other axes, the product and its gradient need no transposed copies."""
    return nn.Dense(width, name=name, **options)(x.reshape(-1, x.shape[-1])).reshape(
        *x.shape[:3], -1
    )


def _neighbourhoods(x: Array) -> Array:
    """On a CPU, a product with these trains faster than a 3 x 3 convolution."""
    (_, rows, columns, _), padded = x.shape, jnp.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)])
    shifted = [padded[:, y : y + rows, z : z + columns] for y in range(3) for z in range(3)]
    return jnp.concatenate(shifted, axis=-1)


@functools.partial(jax.jit, static_argnums=0)
def apply_heads(
    head: Head, params: Variables, features: Float[Array, "rows columns channels"]
) -> tuple[Float[Array, "height width heads"], Float[Array, "height width heads"]]:
    """Each head's heat map and sizes."""
    with jax.default_matmul_precision("highest"):
        x = (features - params["mean"][None, None]) / params["spread"][None, None]
        outputs: Any = jax.vmap(lambda own: head.apply({"params": own}, x[None]))(params["heads"])
    logits, log_size = outputs
    return jax.nn.softplus(logits)[:, 0].transpose(1, 2, 0), log_size[:, 0].transpose(1, 2, 0)
