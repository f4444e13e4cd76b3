import numpy as np
import pytest

import leafjax
from leafjax.counting import whole_images as module
from leafjax.counting.prediction import Prediction
from leafjax.counting.whole_images import forward
from leafjax.data.canvas import resize
from leafjax.data.images import read_image


@pytest.fixture(scope="module")
def model(tiny, random_model):
    return random_model(tiny().model)


def test_any_shapes_compile_few_times_and_count_as_if_unpadded(model):
    rng = np.random.default_rng(0)
    shapes = [*rng.integers(20, 200, (40, 2)), (1, 1), (3, 900), (900, 3)]
    images = [rng.integers(256, size=(*shape, 3), dtype=np.uint8) for shape in shapes]
    forward.clear_cache()
    predictions = list(leafjax.predict(model, images))
    assert 1 < forward._cache_size() <= 7
    for index in (0, 1, 37, 41):
        image = resize(images[index], model.config.input)
        alone = forward(model.config, model.variables, image[None], np.array([image.shape[:2]]))
        assert predictions[index].estimate == pytest.approx(float(alone["count"][0]), abs=1e-3)


def test_centres_are_in_pixels_of_the_original(model, monkeypatch):
    def one_peak(config, variables, images, extents):
        heatmap = np.zeros((len(images), images.shape[1] // 2, images.shape[2] // 2))
        heatmap[:, 5, 30] = 1
        return {"count": np.ones(len(images)), "heatmap": heatmap}

    monkeypatch.setattr(module, "forward", one_peak)
    (prediction,) = leafjax.predict(model, [np.zeros((480, 700, 3), np.uint8)])
    np.testing.assert_allclose(prediction.points, [[30.5 * 2 * 10, 5.5 * 2 * 10]])


def test_files_and_arrays_agree(model, rosettes):
    path = rosettes / "images" / "rosette0000.png"
    sources = [path, str(path), path.read_bytes(), read_image(path)]
    assert len({prediction.estimate for prediction in leafjax.predict(model, sources)}) == 1


@pytest.mark.parametrize(
    "images", ["one.png", [np.full((9, 9, 3), 200.0)], [np.zeros((3, 9, 9))], ["absent.png"]]
)
def test_bad_input_is_a_clear_error(model, images):
    with pytest.raises(leafjax.LeafjaxError):
        list(leafjax.predict(model, images))


def test_counts_are_rounded_and_never_negative():
    assert [Prediction(value).count for value in (-3.0, 0.49, 2.5, 3.5)] == [0, 0, 3, 4]
