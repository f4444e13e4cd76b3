import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from leafjax.data.batch import Batch
from leafjax.models.counter import COUNTERS
from leafjax.models.msr import LOG_VARIANCE_BOUND
from leafjax.ops.fusion import FUSIONS
from leafjax.ops.heatmaps import smooth_nms

IMAGES = np.random.default_rng(0).integers(256, size=(2, 64, 80, 3), dtype=np.uint8)
WHOLE = np.array([[64, 80]] * 2)


def apply(model, images=IMAGES, extents=WHOLE, dtype=jnp.float32):
    with jax.default_matmul_precision("highest"):
        return jax.jit(model.counter.build(dtype).apply)(model.variables, images, extents)


def paper_shapes(name):
    config = COUNTERS[name]()
    variables = jax.eval_shape(config.init, jax.random.key(0))
    inputs = jax.ShapeDtypeStruct((1, 800, 800, 3), jnp.uint8), np.array([[800, 800]])
    return variables["params"], jax.eval_shape(config.build().apply, variables, *inputs)


def test_the_papers_drn():
    params, outputs = paper_shapes("drn")
    assert outputs["stages"].shape == (1, 4, 100, 100)
    assert params["count"]["kernel"].shape == (257, 1)
    # torchvision's ResNet-50 less its classifier and its batch norm.
    assert sum(x.size for x in jax.tree.leaves(params["backbone"])) == 25557032 - 2049000 - 53120


def test_the_papers_msr_shares_one_head_over_p3_to_p7():
    params, outputs = paper_shapes("msr")
    assert outputs["means"].shape == outputs["log_variances"].shape == (1, 5)
    assert params["fpn"]["p6"]["kernel"].shape == (3, 3, 2048, 256)
    assert [layer["kernel"].shape for layer in params["regressor"].values()] == [
        *[(3, 3, 256, 256)] * 2,
        *[(256, 128), (128, 64), (64, 2)],
    ]


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("drn", {"model__backbone__top_level": 4}),
        ("msr", {"model__backbone__top_level": 5, "model__levels": (2, 3, 4, 5, 6, 7)}),
        ("baseline", {"model__backbone__top_level": 3, "model__backbone__depth": 50}),
    ],
)
def test_padding_changes_no_output(name, changes, tiny, random_model):
    model = random_model(tiny(name, **changes).model)
    extents = np.array([[37, 51]] * 2)
    alone, padded = apply(model, IMAGES[:, :37, :51], extents), apply(model, IMAGES, extents)
    assert abs(alone["count"][0] - alone["count"][1]) > 1e-3
    for key, value in alone.items():
        corner = padded[key][tuple(map(slice, value.shape))]
        np.testing.assert_allclose(corner, value, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", ["drn", "msr", "baseline"])
def test_bfloat16_is_close_to_float32(name, tiny, random_model):
    model = random_model(tiny(name).model)
    full, half = apply(model)["count"], apply(model, dtype=jnp.bfloat16)["count"]
    assert half.dtype == jnp.float32
    assert (half != full).any()
    np.testing.assert_allclose(half, full, rtol=0.1)


@pytest.mark.parametrize("fusion", FUSIONS)
def test_msr_fuses_as_configured(fusion, tiny, random_model):
    outputs = apply(random_model(tiny("msr", model__fusion=fusion).model))
    expected = FUSIONS[fusion](outputs["means"], outputs["log_variances"])
    np.testing.assert_allclose(outputs["count"], expected, rtol=1e-5)


def test_msr_bounds_its_variance(tiny, random_model):
    model = random_model(tiny("msr").model)
    model.variables["params"]["regressor"]["Dense_2"]["bias"][1] = -1e6
    assert (apply(model)["log_variances"] == -LOG_VARIANCE_BOUND).all()


def test_drn_count_ablations(tiny, random_model):
    outputs = apply(random_model(tiny(model__count_from="detections").model))
    chex.assert_trees_all_equal(outputs["count"], outputs["detected"])
    features_only = random_model(tiny(model__count_from="features").model)
    assert features_only.variables["params"]["count"]["kernel"].shape == (8, 1)


@pytest.mark.parametrize(("threshold", "steepness"), [(0.8, 15), (0.4, 30)])
def test_drn_counts_the_peaks_above_its_threshold(threshold, steepness, tiny, random_model):
    outputs = apply(random_model(tiny(model__threshold=threshold).model))
    peaks = np.asarray(smooth_nms(outputs["heatmap"]), float)
    expected = (1 / (1 + np.exp(-steepness * (peaks - threshold)))).sum(axis=(1, 2))
    np.testing.assert_allclose(outputs["detected"], expected, rtol=1e-3)


def gaussian_energy(size, sigma):
    profile = np.exp(-0.5 * ((np.arange(size) - size // 2) / sigma) ** 2)
    return np.sum(np.outer(profile, profile) ** 2)


SEVEN, FIVE, THREE = gaussian_energy(7, 1.4), gaussian_energy(5, 1.1), gaussian_energy(3, 0.8)


@pytest.mark.parametrize(
    ("changes", "energy"),
    [
        ({}, SEVEN + 2 * FIVE + THREE),
        ({"model__supervise": "last"}, THREE),
        ({"model__gaussian_sizes": (5, 5, 5, 5)}, 4 * FIVE),
    ],
)
def test_equation_6_of_blank_maps_by_hand(changes, energy, tiny):
    points = jnp.array([[[21.0, 31.0], [0, 0]]] * 2)
    present, dotted = jnp.array([[True, False]] * 2), jnp.array([True, False])
    batch = Batch(IMAGES, WHOLE, jnp.array([1.0, 5.0]), points, present, dotted)
    outputs = {"stages": jnp.zeros((2, 4, 32, 40)), "count": jnp.array([3.0, 4.5])}
    losses = tiny(model__count_weight=1, **changes).model.losses(outputs, batch)
    np.testing.assert_allclose(losses["heatmap"], [0.9 * 0.5 * energy, 0], rtol=1e-5)
    np.testing.assert_allclose(losses["count"], [2, 0.5])


def test_float_images_are_refused_and_not_taken_for_black_ones(tiny, random_model):
    with pytest.raises(AssertionError, match=r"float32.*uint8"):
        apply(random_model(tiny().model), IMAGES.astype(np.float32) / 255)
