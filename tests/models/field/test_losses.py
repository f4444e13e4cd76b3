"""Each term by hand, on a window of 2 x 2 blocks."""

import math

import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from leafjax.data.batch import Batch, pad_rows
from leafjax.models.field.losses import Zoom, field_losses

CELLS = 24


def losses_of(density, points, *, count=0.0, dotted=True):
    rows, present = pad_rows(np.reshape(points, (-1, 2)), 2)
    batch = Batch(None, None, jnp.array([count]), rows[None], present[None], jnp.array([dotted]))
    density = jnp.asarray(density, jnp.float32)[None]
    outputs = {"density": density, "heatmap_logits": 0 * density, "count": density.sum()[None]}
    return {name: float(value[0]) for name, value in field_losses(outputs, batch).items()}


def blob(x, y):
    """One object at this pixel."""
    middles = np.arange(CELLS) + 0.5
    return np.outer(stats.norm.pdf(middles, y / 4, 0.9), stats.norm.pdf(middles, x / 4, 0.9))


def test_haze_on_bare_ground():
    losses = losses_of(np.full((CELLS, CELLS), 0.3 / 144), [])
    assert losses["density"] == pytest.approx(4 * 0.3, rel=1e-4)
    assert losses["count"] == pytest.approx(4 * 4 * 0.5 * 0.3**2, rel=1e-4)  # four blocks, weight 4
    assert losses["heatmap"] == pytest.approx(CELLS**2 * 0.25 * math.log(2), rel=1e-4)


@pytest.mark.parametrize(("mass", "huber"), [(1, 0), (2, 0.375), (0.6, 0.08)])
def test_an_object_with_too_much_or_too_little_mass(mass, huber):
    losses = losses_of(mass * blob(22, 70), [[22, 70]])
    assert losses["density"] == pytest.approx(mass - 1 - math.log(mass), abs=1e-4)
    assert losses["count"] == pytest.approx(4 * huber, abs=1e-4)


def test_the_count_forgives_a_shift_within_a_block_and_not_into_the_next():
    assert losses_of(blob(28, 70), [[20, 70]])["count"] == pytest.approx(0, abs=1e-4)
    assert losses_of(blob(70, 70), [[20, 70]])["count"] == pytest.approx(2 * 4 * 0.375, rel=1e-3)


def test_an_object_on_the_edge_counts_half():
    assert losses_of(np.zeros((CELLS, CELLS)), [[0, 22]])["count"] == pytest.approx(
        4 * 0.125, rel=1e-3
    )


def test_a_count_alone_teaches_only_the_total():
    losses = losses_of(3 * blob(22, 70), [], count=7.0, dotted=False)
    assert losses == pytest.approx({"heatmap": 0, "density": 0, "count": 3.5}, abs=1e-4)


def test_a_far_zoomed_window_teaches_only_the_size_and_weighs_as_its_area():
    maps = jnp.zeros((2, 12, 12))
    outputs = {
        "density": maps + 0.01,
        "heatmap_logits": maps,
        "count": jnp.ones(2),
        "log_size": maps,
    }
    dots, present = jnp.full((2, 1, 2), 24.0), jnp.ones((2, 1), bool)
    zoom = Zoom(jnp.array([0.0, 0.5]), jnp.array([True, False]))
    losses = field_losses(
        outputs, Batch(None, None, jnp.ones(2), dots, present, present[:, 0], zoom)
    )
    assert losses.pop("size") == pytest.approx([0, 3 * np.e * 0.5 * 0.5**2], abs=1e-3)
    assert all(each[0] > 0 == each[1] for each in losses.values())
