import cv2
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import ndimage

from leafjax.ops.heatmaps import (
    density_map,
    gaussian_heatmap,
    smooth_nms,
    smooth_step,
    straight_through_relu,
)


def draw(points, size=3, shape=(12, 16)):
    points = jnp.array(points, float).reshape(-1, 2)
    return gaussian_heatmap(points, jnp.ones(len(points), bool), shape=shape, size=size)


def test_a_gaussian_is_opencvs_scaled_to_1():
    kernel = cv2.getGaussianKernel(7, 1.4)
    expected = np.zeros((12, 16))
    expected[2:9, 6:13] = kernel @ kernel.T / kernel.max() ** 2
    np.testing.assert_allclose(draw([9.5, 5.5], size=7), expected, atol=1e-6)


def test_smaller_sizes_are_narrower_and_all_peak_at_1():
    maps = [draw([7.2, 5.9], size) for size in (7, 5, 3)]
    assert [float(heatmap[5, 7]) for heatmap in maps] == pytest.approx([1, 1, 1])
    assert [int((heatmap > 0).sum()) for heatmap in maps] == [49, 25, 9]
    assert maps[0][5, 8] > maps[1][5, 8] > maps[2][5, 8]


def test_gaussians_merge_by_maximum():
    a, b = [4.5, 4.5], [6.1, 5.0]
    np.testing.assert_array_equal(draw([a, b], 7), np.maximum(draw(a, 7), draw(b, 7)))


def test_a_corner_point_does_not_wrap_around_and_absent_points_draw_nothing():
    points = jnp.array([[0.2, 0.2], [8.0, 8.0]])
    heatmap = gaussian_heatmap(points, jnp.array([True, False]), shape=(12, 16), size=5)
    assert heatmap[:3, :3].all()
    assert (heatmap > 0).sum() == 9


@pytest.mark.parametrize("size", [3, 5])
def test_equation_7_against_scipy(size):
    heatmap = np.random.default_rng(size).random((9, 11), np.float32)
    expected = heatmap * np.exp(-10 * np.abs(heatmap - ndimage.maximum_filter(heatmap, size)))
    np.testing.assert_allclose(smooth_nms(jnp.array(heatmap), size=size, beta=10.0), expected, 1e-5)


def test_smooth_step_by_hand():
    expected = [1 / (1 + np.exp(12)), 0.5, 1 / (1 + np.exp(-3))]
    np.testing.assert_allclose(smooth_step(jnp.array([0, 0.8, 1])), expected, rtol=1e-5)


def test_a_perfect_peak_counts_nearly_1_and_background_nearly_0():
    def count(heatmap):
        return smooth_step(smooth_nms(heatmap)).sum()

    assert count(jnp.zeros((100, 100))) < 0.07
    perfect = draw([[3.5, 3.5], [10.4, 7.6]])
    assert count(perfect) == pytest.approx(2 * 0.953, abs=0.01)
    assert jax.grad(count)(perfect)[3, 3] > 0


def test_the_relu_is_exact_but_lets_negative_values_learn():
    values, slopes = jax.vmap(jax.value_and_grad(straight_through_relu))(jnp.array([-2.5, 0.3]))
    np.testing.assert_array_equal(values, np.float32([0, 0.3]))
    assert slopes.tolist() == [1, 1]


@pytest.mark.parametrize("seed", range(3))
def test_a_density_map_sums_to_the_count_even_past_the_edge(seed):
    points = jnp.asarray(np.random.default_rng(seed).uniform(-30, 40, (9, 2)), jnp.float32)
    density = density_map(points, jnp.arange(9) < 7, shape=(8, 12), sigma=0.8)
    assert float(density.sum()) == pytest.approx(7, abs=1e-4)


def test_a_density_map_is_scipys_gaussian_filter_of_its_point():
    impulse = np.zeros((15, 21))
    impulse[6, 11] = 1
    density = density_map(jnp.array([[11.5, 6.5]]), jnp.array([True]), shape=(15, 21), sigma=1.2)
    np.testing.assert_allclose(density, ndimage.gaussian_filter(impulse, 1.2), atol=1e-4)
