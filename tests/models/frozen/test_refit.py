import numpy as np
import pytest

from leafjax.data.dataset import Sample, check_samples
from leafjax.io.images import encode_png
from leafjax.models.frozen.calibration import _errors
from leafjax.models.frozen.counter import FrozenCounter
from leafjax.models.frozen.recipe import sized_for
from leafjax.models.frozen.refit import refitted
from leafjax.models.object_counts import calibrated_counts
from leafjax.models.peaks import dips, usual_height
from leafjax.models.tiles import Objects

IMAGE = np.zeros((320, 320, 3), np.uint8)


def maps_of(*blobs, sigma=1.4):
    y, x = np.indices((40, 40)) + 0.5
    heat = sum(h * np.exp(-((x - a) ** 2 + (y - b) ** 2) / 2 / sigma**2) for a, b, h in blobs)
    return np.stack([heat, 0 * heat, 1 + 0 * heat], axis=-1).astype(np.float32)


def count(maps, **thresholds):
    counter = FrozenCounter().with_thresholds(**thresholds)
    return counter.count(counter.objects(maps, IMAGE.shape, 1.0)).count


@pytest.mark.parametrize("seed", range(3))
def test_an_object_that_the_head_missed_gains_from_its_like(seed):
    rng = np.random.default_rng(seed)
    is_object = np.zeros((24, 24), bool)
    is_object[2::4, 2::4] = True
    features = rng.normal(size=(24, 24, 16)) + 5 * is_object[..., None] * rng.normal(
        size=(1, 1, 16)
    )
    heat = np.kron(is_object, np.ones((2, 2)))[..., None].repeat(2, axis=-1).astype(np.float32)
    heat[4:6, 4:6] = 0
    heat[16:18, 16:18] = 1  # on bare ground
    after = refitted(heat, features.astype(np.float32), 0.8, 0.3)
    assert after[4:6, 4:6].min() > 0.4 > after[16:18, 16:18].max()
    np.testing.assert_array_equal(refitted(heat, features.astype(np.float32), 0, 0.3), heat)


def test_dips_and_the_usual_height_by_hand():
    heat = np.array([[1, 0.9, 0.6, 0.7, 0.7, 0.8, 0.5, 0.1, 0.2, 0.3, 0.4]], np.float32)
    peaks = np.array([[0.5, 0.5], [5.5, 0.5], [10.5, 0.5]])
    assert dips(heat, peaks) == pytest.approx([1, 0.25, 0.75])
    assert usual_height(np.array([1, 0.5])) == pytest.approx(1.125 / 1.25)


@pytest.mark.parametrize(("height", "expected"), [(1, 3), (0.25, 3), (0.05, 0)])
def test_a_photo_of_faint_objects_is_counted_but_noise_is_not_lifted(height, expected):
    assert count(maps_of(*((x, 20, height) for x in (8, 20, 32)))) == expected


def test_the_splitting_decides_whether_two_bumps_are_one_object():
    maps = maps_of((18, 20.5, 1), (22, 20.5, 0.95))
    assert count(maps, smoothing=0.45, clear_dip=0.08) == 2
    assert count(maps, smoothing=0.7, clear_dip=0.4) == 1


def test_where_objects_stand_closer_than_usual_they_are_split_more_finely():
    maps = maps_of(
        *((x + shift, y, 1) for x in (8, 20, 32) for y in (8.5, 20.5, 32.5) for shift in (-2, 2))
    )
    counts = [count(maps, smoothing=0.8, clear_dip=0.2, usual_gap=gap) for gap in (2, None, 24)]
    assert counts[0] < counts[1] < counts[2] == 18


def test_one_photo_full_of_false_objects_does_not_decide_the_calibration():
    def photo(number, true):
        points = 20.0 * np.argwhere(np.ones((6, 5)))[:number] + 10
        sample = Sample("a", encode_png(IMAGE), "", true, points[:true])
        return *check_samples([sample]), Objects(points, *np.ones((3, number)))

    counter = FrozenCounter()
    dataset, found = zip(photo(30, 1), photo(10, 10), photo(12, 12), photo(8, 8), strict=True)
    coarse = [each.where(np.arange(len(each.points)) % 2 == 0) for each in found]
    assert _errors(counter, dataset, found) < _errors(counter, dataset, coarse)
    count_map, _ = calibrated_counts(found, [1, 10, 12, 8], counter.thresholds)
    assert count_map(np.ones(1))[0] > 0.85


def test_a_lone_dot_does_not_shrink_its_photo():
    image = np.random.default_rng(0).integers(256, size=(640, 640, 3), dtype=np.uint8)
    dataset = check_samples([Sample("a", encode_png(image), "", 1, np.array([[90.0, 70]]))])
    assert sized_for(FrozenCounter(), dataset, 60, is_new=True).scale >= 1


def test_less_time_means_fewer_windows_and_fewer_photos_to_validate():
    points = 20 + 40 * np.argwhere(np.ones((20, 20))).astype(float)
    (sample,) = check_samples(
        [Sample("a", encode_png(np.zeros((800, 800, 3), np.uint8)), "", 400, points)]
    )
    plans = [sized_for(FrozenCounter(), [sample] * 100, s, is_new=True) for s in (6000, 600, 10)]
    assert plans[0].windows > plans[1].windows > plans[2].windows
    assert plans[0].most_validated is None
    assert 100 > plans[1].most_validated > plans[2].most_validated == 20
