import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.ndimage

from leafjax.data.dataset import Sample, check_samples
from leafjax.io.images import encode_png
from leafjax.models.frozen.examples import UNLABELLED, Folds, draw_window
from leafjax.models.frozen.fitting import Windows, head_loss
from leafjax.models.frozen.module import SIGMA, Head


def photos(number):
    samples = []
    for index, rng in enumerate(map(np.random.default_rng, range(number))):
        image = rng.integers(40, size=(300, 500, 3), dtype=np.uint8)
        points = 25 + 50 * np.argwhere(rng.random((10, 6)) < 0.5).astype(float)
        for x, y in points.astype(int):
            image[y - 9 : y + 9, x - 9 : x + 9] = 255
        samples.append((Sample(str(index), encode_png(image), "", len(points), points), image))
    return check_samples([sample for sample, _ in samples]), [image for _, image in samples]


@pytest.mark.parametrize("seed", range(8))
def test_a_windows_targets_lie_on_its_objects_and_off_the_photo_it_has_no_fold(seed):
    (sample,), (image,) = photos(1)
    window = draw_window(sample, image, 0.9, Folds([sample], 4), np.random.default_rng(seed))
    light = window.pixels.mean(axis=-1).reshape(48, 8, 48, 8).mean(axis=(1, 3))
    light, inside = scipy.ndimage.gaussian_filter(light, SIGMA), window.folds != UNLABELLED
    assert np.corrcoef(light[inside], window.heat[inside])[0, 1] > 0.93
    on_the_photo = np.minimum(0.9 * np.exp(window.log_zoom) * np.array([300, 500]) / 384, 1).prod()
    assert np.mean(window.folds != UNLABELLED) == pytest.approx(on_the_photo, abs=0.04)


def test_one_photo_is_held_out_by_quarters_of_its_dots_and_many_whole():
    dataset, _ = photos(5)
    quarters = np.bincount(Folds(dataset[:1], 4).at(dataset[0], dataset[0].points + 0.1))
    assert len(quarters) == 4 and quarters.min() >= dataset[0].count / 8
    whole = [set(Folds(dataset, 4).at(sample, sample.points)) for sample in dataset]
    assert all(len(own) == 1 for own in whole) and set.union(*whole) == {0, 1, 2, 3}


def test_the_loss_by_hand_leaves_out_the_heads_own_fold_and_what_is_off_the_photo():
    heat, folds = jnp.array([[[1.0, 0.0, 1.0, 1.0]]]), jnp.array([[[0, 2, 1, UNLABELLED]]])
    outputs = jnp.zeros((1, 1, 4)), jnp.full((1, 1, 4), 0.5)
    rate = np.log(2)
    expected = (rate - 1 - np.log(rate)) + rate + 2 * 0.5 * 0.5**2
    assert head_loss(outputs, Windows(None, heat, folds, jnp.zeros(1)), 1) == pytest.approx(
        expected / 4, abs=1e-5
    )


def test_a_cell_of_features_reaches_only_its_own_and_its_neighbours_cells():
    head, x = Head(8, 1), np.random.default_rng(0).standard_normal((1, 5, 7, 6), np.float32)
    variables = head.init(jax.random.key(0), x)
    changed = (
        head.apply(variables, x)[0] != head.apply(variables, jnp.array(x).at[0, 1, 4].add(1))[0]
    )
    rows, columns = np.nonzero(changed[0])
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (0, 5, 6, 11)
