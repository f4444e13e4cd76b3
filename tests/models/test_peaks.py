import jax.numpy as jnp
import numpy as np
import pytest

from leafjax.models.peaks import find_peaks
from leafjax.ops.heatmaps import gaussian_heatmap


@pytest.mark.parametrize("seed", range(5))
def test_drawn_points_come_back_to_a_fraction_of_a_cell(seed):
    points = np.array([[3, 3], [12, 4], [20, 9]]) + np.random.default_rng(seed).random((3, 2))
    heatmap = gaussian_heatmap(jnp.array(points), jnp.ones(3, bool), shape=(14, 25), size=3)
    found, scores = find_peaks(np.asarray(heatmap))
    np.testing.assert_allclose(found[found[:, 0].argsort()], points, atol=1e-3)
    assert scores == pytest.approx([1, 1, 1])


def test_a_plateau_is_one_point_and_the_highest_comes_first():
    heatmap = np.zeros((10, 10))
    heatmap[1:3, 1:4], heatmap[7, 7], heatmap[9, 0] = 0.5, 0.9, 0.01
    points, scores = find_peaks(heatmap)
    np.testing.assert_allclose(points, [[7.5, 7.5], [2.5, 2]])
    assert scores.tolist() == [0.9, 0.5]


def test_an_empty_map_has_no_points():
    assert find_peaks(np.zeros((5, 5)))[0].shape == (0, 2)
