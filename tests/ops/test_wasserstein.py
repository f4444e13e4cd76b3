import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from leafjax.ops.wasserstein import fit_gamma, fit_normal, size_distances, size_losses, wasserstein

import plain_autocount


def padded(values):
    return jnp.pad(jnp.asarray(values, jnp.float32), (0, 256 - len(values)))


@pytest.mark.parametrize("seed", range(3))
def test_weighted_distances_are_scipys(seed):
    rng = np.random.default_rng(seed)
    x, x_mass, y, y_mass = (rng.random(size, np.float32) for size in (7, 7, 12, 12))
    ours = wasserstein(*map(jnp.asarray, (x, x_mass, y, y_mass)))
    assert float(ours) == pytest.approx(stats.wasserstein_distance(x, y, x_mass, y_mass), rel=1e-4)


@pytest.mark.parametrize("shape", [0.6, 3, 40])
def test_fits_and_all_three_terms_are_scipys(shape):
    rng = np.random.default_rng(0)
    before, after = np.ceil(rng.gamma(2, 200, 90)), np.ceil(rng.gamma(shape, 300 / shape, 140))
    np.testing.assert_allclose(fit_normal(padded(after)), stats.norm.fit(after), rtol=1e-4)
    np.testing.assert_allclose(
        fit_gamma(padded(after)), stats.gamma.fit(after, floc=0)[::2], rtol=2e-3
    )
    ours = size_distances(padded(before), padded(after))
    np.testing.assert_allclose(ours, plain_autocount.size_distances(before, after), rtol=0.03)


def test_equal_sizes_cost_nothing_and_too_few_are_invalid():
    losses = size_losses(padded([9, 9]), jnp.stack([padded([9, 9]), padded([9]), padded([])]))
    assert losses.tolist() == pytest.approx([0, np.inf, np.inf], abs=1e-3)
