import jax.numpy as jnp
import numpy as np
from scipy import stats

from leafjax.ops.losses import gaussian_nll, heatmap_loss, soft_focal_loss


def test_equation_1_is_the_gaussian_log_density():
    mean, log_variance, target = np.random.default_rng(0).normal(size=(3, 20))
    expected = -stats.norm.logpdf(target, mean, np.exp(log_variance / 2)) - np.log(2 * np.pi) / 2
    loss = gaussian_nll(*map(jnp.array, (mean, log_variance, target)))
    np.testing.assert_allclose(loss, expected, rtol=1e-5, atol=1e-6)


def test_equations_4_and_5_by_hand():
    loss = heatmap_loss(jnp.array([0.5, 0.5, 3, 3]), jnp.array([1.0, 0, 1, 0]))
    np.testing.assert_allclose(loss, [0.9 * 0.125, 0.1 * 0.125, 0.9 * 1.5, 0.1 * 2.5], rtol=1e-6)


def test_soft_focal_loss_by_hand():
    losses = soft_focal_loss(jnp.array([0.0, 0.0, np.log(3)]), jnp.array([1.0, 0.5, 0.0]))
    np.testing.assert_allclose(losses, [0.25 * np.log(2), 0, 0.5625 * np.log(4)], atol=1e-6)
