import flax.linen as nn
import jax
import numpy as np
import pytest

from leafjax.nn.convolution import Conv, max_pool


def value_and_gradients(function, *arguments):
    """Each output weighs differently, so that a gradient in the wrong row shows."""

    @jax.jit
    def both(*arguments):
        y, backward = jax.vjp(function, *arguments)
        return y, backward(np.random.default_rng(1).standard_normal(y.shape, np.float32))

    return jax.tree.leaves(both(*arguments))


@pytest.mark.parametrize(
    ("batch", "rows", "size", "stride", "padding"),
    [
        (1, 21, 3, 1, "SAME"),
        (3, 10, 3, 2, 1),
        (1, 2, 3, 1, 1),
        (2, 14, 3, 2, "SAME"),
        (1, 37, 7, 4, 3),
        (1, 11, 3, 1, "VALID"),
        (2, 5, 1, 2, 0),
    ],
)
def test_a_convolution_and_its_gradients_are_those_of_flax(batch, rows, size, stride, padding):
    rng = np.random.default_rng(0)
    x, kernel = (
        rng.standard_normal(shape, np.float32)
        for shape in ((batch, rows, 9, 3), (size, size, 3, 4))
    )
    ours, theirs = (
        value_and_gradients(
            layer(4, (size, size), stride, padding, use_bias=False).apply,
            {"params": {"kernel": kernel}},
            x,
        )
        for layer in (Conv, nn.Conv)
    )
    for own, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(own, expected, atol=1e-4)


@pytest.mark.parametrize("shape", [(2, 7, 8, 3), (1, 1, 2, 1)])
def test_pooling_and_its_gradient_are_those_of_flax(shape):
    x = np.random.default_rng(0).standard_normal(shape, np.float32)
    theirs = value_and_gradients(lambda x: nn.max_pool(x, (3, 3), (2, 2), ((1, 1), (1, 1))), x)
    for own, expected in zip(value_and_gradients(max_pool, x), theirs, strict=True):
        np.testing.assert_allclose(own, expected, atol=1e-6)
