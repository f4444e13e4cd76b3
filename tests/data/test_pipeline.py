import itertools
import math

import chex
import cv2
import numpy as np
import pytest
from scipy import ndimage

from leafjax.data.augment import AugmentConfig, augment
from leafjax.data.dataset import Sample, check_samples
from leafjax.data.geometry import InputConfig, affine_between, warp
from leafjax.data.pipeline import training_batches
from leafjax.io.images import encode_png
from leafjax.models.drn import DRNCounter

ANY_TURN = AugmentConfig(rotation=math.pi, zoom=0.3, quarter_turns=True)


def red_spot(shape, x, y, radius=4):
    return cv2.circle(np.zeros((*shape, 3), np.uint8), (x, y), radius, (255, 0, 0), -1)


def spot_centre(image):
    redness = np.maximum(image[..., 0].astype(int) - image[..., 1] - 10, 0)
    return np.array(ndimage.center_of_mass(redness))[::-1] + 0.5


@pytest.mark.parametrize("seed", range(10))
def test_points_move_with_their_pixels_and_stay_in_the_frame(seed):
    points = np.array([[60.5, 25.5], [0, 0], [100, 60]])
    rng = np.random.default_rng(seed)
    image, moved = augment(red_spot((60, 100), 60, 25), points, ANY_TURN, rng)
    np.testing.assert_allclose(moved[0], spot_centre(image), atol=0.15)
    assert ((moved > -1e-9) & (moved < [100 + 1e-9, 60 + 1e-9])).all()


def test_unwarped_squares_take_all_eight_exact_symmetries():
    config, rng = AugmentConfig(warped_share=0, quarter_turns=True), np.random.default_rng(0)
    image, seen = red_spot((40, 40), 8, 14), set()
    for _ in range(60):
        turned, (point,) = augment(image, np.array([[8.5, 14.5]]), config, rng)
        np.testing.assert_array_equal(turned, red_spot((40, 40), *map(int, point)))
        seen.add(tuple(point))
    assert len(seen) == 8


@pytest.fixture(scope="module")
def batches():
    shapes = [(100, 100), (90, 150), (200, 120), (70, 300), (64, 64)]
    # The corner keeps the spot whole within the frame.
    point = np.array([[40.5, 30.5], [0, 0]])
    samples = [
        Sample(str(i), encode_png(red_spot(shape, 40, 30, 8)), "set", 2, point if i else None)
        for i, shape in enumerate(shapes)
    ]
    photos, counter = (
        check_samples(samples),
        DRNCounter(input=InputConfig(short_side=64, long_side=128)),
    )

    def take(number, seed=0, start=0, batch_size=2):
        stream = training_batches(
            counter.examples(photos, ANY_TURN), batch_size=batch_size, seed=seed, start=start
        )
        return list(itertools.islice(stream, number))

    return take


def test_the_stream_repeats_resumes_and_depends_on_its_seed(batches):
    whole = batches(8)
    chex.assert_trees_all_equal(whole[3:], batches(5, start=6))
    assert not np.array_equal(whole[0][1].images, batches(1, seed=1)[0][1].images)


def test_the_examples_do_not_depend_on_the_batch_size(batches):
    singles = np.concatenate([batch.images for _, batch in batches(3, batch_size=1)])
    np.testing.assert_array_equal(singles, batches(1, batch_size=3)[0][1].images)


def test_each_epoch_has_each_image_once_and_augments_it_anew(batches):
    pairs = batches(5)
    order = np.concatenate([indices for indices, _ in pairs])
    assert sorted(order[:5]) == sorted(order[5:]) == [0, 1, 2, 3, 4]
    first, second = np.concatenate([batch.images for _, batch in pairs])[order == 1]
    assert not np.array_equal(first, second)


def test_mixed_sizes_share_one_shape_and_keep_their_points(batches):
    for indices, batch in batches(5):
        assert batch.images.shape == (2, 107, 128, 3)
        assert batch.dotted.tolist() == batch.present[:, 0].tolist() == (indices > 0).tolist()
        for image, points in zip(
            batch.images[batch.dotted], batch.points[batch.dotted], strict=True
        ):
            np.testing.assert_allclose(points[0], spot_centre(image), atol=0.5)


@pytest.mark.parametrize("seed", range(5))
def test_the_warp_is_scipys_with_the_origin_at_the_corner(seed):
    rng = np.random.default_rng(seed)
    image = ndimage.gaussian_filter(rng.normal(size=(40, 50)), 2).astype(np.float32)
    affine = affine_between(
        np.array([25, 20]), np.array([10, 15]), np.eye(2) + rng.normal(0, 0.2, (2, 2))
    )
    middles = np.indices((20, 30))[::-1].reshape(2, -1).T + 0.5
    sources = np.linalg.solve(affine[:, :2], (middles - affine[None, :, 2]).T) - 0.5
    expected = ndimage.map_coordinates(image, sources[::-1], order=1, mode="nearest")
    np.testing.assert_allclose(
        warp(image, affine, (20, 30), border="edge").ravel(), expected, atol=3e-3
    )
