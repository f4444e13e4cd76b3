import jax
import jax.numpy as jnp
import numpy as np
import pytest

import leafjax
from leafjax.data.geometry import resize
from leafjax.io.images import read_image
from leafjax.models import inference, whole_image
from leafjax.models.autocount.counter import AutoCount
from leafjax.models.autocount.self_training import _probabilities
from leafjax.models.prediction import Prediction


@pytest.fixture(scope="module")
def model(tiny, random_model):
    return random_model(tiny().model)


def test_any_shapes_compile_few_times_and_count_as_if_unpadded(model):
    rng = np.random.default_rng(0)
    shapes = [*rng.integers(20, 200, (40, 2)), (1, 1), (3, 900), (900, 3)]
    images = [rng.integers(256, size=(*shape, 3), dtype=np.uint8) for shape in shapes]
    (compiled := inference._COMPILED[True]).clear_cache()
    predictions = list(leafjax.predict(model, images))
    assert 1 < compiled._cache_size() <= 7
    for index in (0, 1, 37, 41):
        image = resize(images[index], model.counter.input)
        with jax.default_matmul_precision("highest"):
            alone = model.counter.build().apply(
                model.variables, image[None], np.array([image.shape[:2]])
            )
        assert predictions[index].estimate == pytest.approx(float(alone["count"][0]), abs=1e-3)


def test_centres_are_in_pixels_of_the_original(model, monkeypatch):
    def one_peak(module, variables, images, extents, **_):
        heatmap = np.zeros(np.array(images[0].shape[:2]) // 2)
        heatmap[5, 30] = 1
        return [{"count": 1.0, "heatmap": heatmap}]

    monkeypatch.setattr(whole_image, "apply_in_batches", one_peak)
    (prediction,) = leafjax.predict(model, [np.zeros((480, 700, 3), np.uint8)])
    np.testing.assert_allclose(prediction.points, [[30.5 * 2 * 10, 5.5 * 2 * 10]])


def test_files_and_arrays_agree(model, rosettes):
    path = rosettes / "images" / "rosette0000.png"
    sources = [path, str(path), path.read_bytes(), read_image(path)]
    assert len({prediction.estimate for prediction in leafjax.predict(model, sources)}) == 1


def test_one_array_is_one_photo_and_four_axes_are_a_batch(model, rosettes):
    path = rosettes / "images" / "rosette0000.png"
    image = read_image(path)
    (listed,) = leafjax.predict(model, [image])
    for alone in (image, jnp.asarray(image), path, str(path)):
        assert [made.estimate for made in leafjax.predict(model, alone)] == [listed.estimate]
    assert len(list(leafjax.predict(model, image[..., 0]))) == 1
    assert len(list(leafjax.predict(model, np.stack([image] * 3)))) == 3


def test_a_faint_peak_does_not_stand_in_for_a_hidden_leaf():
    peaks, scores = np.arange(10.0).reshape(5, 2), np.array([0.9, 0.5, 0.2, 0.06, 0.05])
    made = Prediction(4, peaks, scores).without_peaks_below(0.3)
    assert (made.count, made.point_scores.tolist()) == (4, [0.9, 0.5])
    assert len(Prediction(1, peaks, scores).without_peaks_below(0.3).points) == 1
    assert len(Prediction(4, peaks, scores).without_peaks_below(0.1).points) == 3


def test_autocount_predicts_in_full_float32():
    shapes = jax.eval_shape(AutoCount().init, jax.random.key(0))
    code = _probabilities.lower(shapes, np.zeros((9, 9, 3), np.uint8), own_statistics=False)
    lines = code.as_text().splitlines()
    products = [line for line in lines if ".convolution" in line or ".dot_general" in line]
    assert len(products) == 3 and all("HIGHEST" in line for line in products)


@pytest.mark.parametrize(
    ("images", "cause"),
    [
        ([np.full((9, 9, 3), -200.0)], "values"),
        ([np.zeros((3, 9, 9))], "shape"),
        (["absent.png"], "cannot read absent.png"),
        ([[0, 1], [1, 0]], "not list"),
    ],
)
def test_bad_input_is_a_clear_error(model, images, cause):
    with pytest.raises(leafjax.LeafjaxError, match=cause):
        list(leafjax.predict(model, images))


def test_counts_are_rounded_and_never_negative():
    assert [Prediction(value).count for value in (-3.0, 0.49, 2.5, 3.5)] == [0, 0, 3, 4]
