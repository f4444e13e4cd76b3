"""Each term by hand, on outputs that are blank but for a cell or two."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from leafjax.data.batch import Batch
from leafjax.models.rosette.losses import (
    ANY_LEAF,
    UNKNOWN,
    Extras,
    Overview,
    finder_losses,
    leaf_losses,
    outline_losses,
)

LOG_2 = math.log(2)


def batch_of(point, counts, dotted):
    points, present = jnp.array([[point, [9.0, 9.0]]] * 2), jnp.array([[True, False]] * 2)
    return Batch(None, None, jnp.array(counts), points, present, jnp.array(dotted))


def outputs_of(means, log_variances, count):
    return {
        "heatmap_logits": jnp.zeros((2, 32, 32)),
        "density2": jnp.zeros((2, 16, 16)),
        "density3": jnp.zeros((2, 8, 8)),
        "means": jnp.array([means] * 2),
        "log_variances": jnp.array([log_variances] * 2),
        "count": jnp.array([count] * 2),
    }


def test_the_counts_and_their_variances():
    outputs = outputs_of([5.0, 5.4, 8.0], [0.0, 0.0, math.log(9)], 6.0)
    losses = leaf_losses(outputs, batch_of([33.0, 33.0], [5.0, 6.0], [True, False]), 4)
    # Huber at 0.5: errors of 0, 0.4 and 3 cost 0, 0.08 and 1.375, and one of 1 costs 0.375.
    assert losses["count"][0] == pytest.approx(4 * ((0.08 + 1.375) / 3 + 0.375))
    assert losses["count"][1] == pytest.approx(4 * (0.375 + 0.175 + 0.875) / 3)
    assert losses["variance"][0] == pytest.approx((0.16 + 1 + math.log(9)) / 2 / 3)


def test_the_variances_do_not_pull_on_the_means():
    batch, outputs = (
        batch_of([33.0, 33.0], [5.0, 6.0], [True, True]),
        outputs_of([1.0] * 3, [0.0] * 3, 1.0),
    )
    gradient = jax.grad(lambda given: leaf_losses(given, batch, 4)["variance"].sum())(outputs)
    assert not gradient["means"].any() and (gradient["log_variances"] < 0).all()


def test_a_missed_leaf_on_the_maps_and_a_photo_with_no_dots():
    outputs = outputs_of([0.0] * 3, [0.0] * 3, 0.0)
    losses = leaf_losses(outputs, batch_of([33.0, 33.0], [1.0, 1.0], [True, False]), 4)
    # A Gaussian's squares add up to 1 / (4 pi sigma^2), so each of the two levels costs 1.
    np.testing.assert_allclose(losses["density"], [2, 0], rtol=0.01)
    # At even odds, a cell with the target t costs (1/2 - t)^2 log 2. The dot's has 7 x 7 cells.
    profile = np.exp(-0.5 * (np.arange(-3, 4) / 1.4) ** 2)
    squares = np.sum((0.5 - np.outer(profile, profile)) ** 2) + (32 * 32 - 49) / 4
    np.testing.assert_allclose(losses["heatmap"], [squares * LOG_2, 0], rtol=1e-5)


def test_the_finder():
    # Two plants in the middles of cells, a padded row, and a photo whose plants are unknown.
    plants = jnp.array([[[22.0, 22.0, 10.0], [82.0, 62.0, 40.0], [1.0, 1.0, 1.0]]] * 2)
    overview = Overview(
        None, plants, jnp.array([[True, True, False]] * 2), jnp.array([True, False])
    )

    def loss(radii):
        maps = {
            "plant_logits": jnp.zeros((2, 24, 32)),
            "log_radius": jnp.log(radii) + jnp.zeros((2, 24, 32)),
        }
        return finder_losses(maps, overview)["finder"]

    exact = jnp.where(jnp.arange(32) < 13, 10.0, 40.0)[None, None]
    # A blob with a sigma of 0.8 cells adds up to 2 pi sigma^2, and its squares to half that.
    blob = 2 * math.pi * 0.8**2
    squares = 24 * 32 / 4 + 2 * (blob / 2 - blob)
    np.testing.assert_allclose(loss(exact), [squares * LOG_2 / math.sqrt(2), 0], rtol=1e-3)
    # Each radius is off by a factor of 2, with a weight of 4.
    np.testing.assert_allclose(
        loss(20.0) - loss(exact), [4 * 2 * LOG_2 / math.sqrt(2), 0], rtol=1e-3
    )


def test_the_outlines():
    # 4 cells of the first leaf and 1 of the second. A quarter of the pixels are unknown.
    leaves = np.zeros((1, 8, 8), np.int8)
    leaves[0, :4, :4], leaves[0, :2, 4:6], leaves[0, 4:6], leaves[0, 6:] = 1, 2, ANY_LEAF, UNKNOWN
    points, present = jnp.array([[[1.0, 1], [5, 1], [1, 5]]]), jnp.array([[True, True, False]])
    batch = Batch(None, None, None, points, present, None, Extras(None, leaves))
    # Every cell is at the first dot's key, and 1 from the second's.
    keys = jnp.zeros((1, 2, 2, 1)).at[0, 0, 1].set(1.0)
    maps = {"foreground": jnp.zeros((1, 8, 8)), "embeddings": jnp.zeros((1, 4, 4, 1)), "keys": keys}
    losses = outline_losses(maps, batch)
    assert losses["foreground"][0] == pytest.approx(40 * 0.75 * LOG_2)
    right, wrong = math.log(1 + 1 / math.e), math.log(1 + math.e)
    expected = (4 * right / math.sqrt(5) + wrong / math.sqrt(2)) / (2 + 1 + 1)
    assert losses["leaves"][0] == pytest.approx(6 * expected)
