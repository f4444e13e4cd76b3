import jax.numpy as jnp
import numpy as np
import pytest
from scipy import optimize, stats

from leafjax.ops.fusion import FUSIONS, fuse_by_precision, fused_deviation


@pytest.mark.parametrize(
    ("name", "expected"),
    [("likelihood", (10 / 2 + 13 / 1 + 19 / 4) / 1.75), ("least_variance", 13), ("mean", 14)],
)
def test_hand_computed(name, expected):
    fused = FUSIONS[name](jnp.array([[10.0, 13, 19]]), jnp.log(jnp.array([[2.0, 1, 4]])))
    np.testing.assert_allclose(fused, [expected], rtol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_precision_weighting_maximises_the_likelihood(seed):
    mean, log_variance = np.random.default_rng(seed).normal([[10], [0]], 2, (2, 5))
    best = optimize.minimize_scalar(
        lambda count: -stats.norm.logpdf(count, mean, np.exp(log_variance / 2)).sum()
    )
    fused = fuse_by_precision(jnp.array(mean), jnp.array(log_variance))
    assert fused == pytest.approx(best.x, abs=1e-4)


def test_extreme_variances_do_not_overflow():
    assert fuse_by_precision(jnp.array([3.0, 9]), jnp.array([-500.0, 500])) == 3


def test_the_fused_deviation_by_hand():
    # Precisions of 1 and 7 average to 4.
    np.testing.assert_allclose(fused_deviation(jnp.log(jnp.array([1, 1 / 7]))), 0.5, rtol=1e-6)
