"""How fast this computer is, for work that is planned ahead and cannot follow the clock."""

import timeit

import jax
import numpy as np

_SIDE, _USUAL_FLOPS = 768, 250e9


def relative_speed() -> float:
    """At matrix products, beside two recent cores. It is at most 1."""
    if jax.default_backend() != "cpu":
        return 1.0
    matrix = np.ones((_SIDE, _SIDE), np.float32)
    seconds = min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=8))
    return min(2 * _SIDE**3 / seconds / _USUAL_FLOPS, 1.0)
