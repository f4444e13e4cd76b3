import itertools
import math

import chex
import numpy as np
import pytest
from scipy import ndimage

from leafjax.data.augment import AugmentConfig
from leafjax.data.dataset import Sample, check_samples
from leafjax.data.geometry import Circle, plant_around
from leafjax.data.pipeline import GENERATED, training_batches
from leafjax.io.images import encode_png
from leafjax.io.masks import encode_labels
from leafjax.models.rosette.closeups import CloseUpConfig, from_closeup, to_closeup
from leafjax.models.rosette.counter import FusedCounter
from leafjax.models.rosette.examples import CloseUps
from leafjax.models.rosette.losses import UNKNOWN

CONFIG = CloseUpConfig(side=100, magnification=2, reach=1.25)
TURNING = AugmentConfig(rotation=math.pi, zoom=0.2, quarter_turns=True)
SPOTS = np.array([[0, 0], [30, 4], [-22, 25], [-9, -31]]) + 0.5


def spotted(shape, middle, scale=1):
    image = np.zeros((*shape, 3), np.uint8)
    points = SPOTS * scale + [middle]
    for x, y in points:
        rows, columns = np.ogrid[: shape[0], : shape[1]]
        image[np.hypot(columns + 0.5 - x, rows + 0.5 - y) < 3 * scale, 1] = 255
    return image, points


def mask_of(image):
    return encode_labels(ndimage.label(image[..., 1])[0], image.shape)[1]


def nearest_spot_distances(image, points):
    green = image[..., 1] > image[..., 0].astype(int) + 100
    labels, number = ndimage.label(green)
    found = np.flip(ndimage.center_of_mass(green, labels, range(1, number + 1)), axis=1) + 0.5
    return np.linalg.norm(points[:, None] - found[None], axis=-1).min(axis=1)


def test_the_warp_by_hand():
    affine = Circle(200, 100, 32).affine()
    seen = np.array([[50.0, 50], [100, 50], [50, 75]])
    # Half-way out, the stretch is 0.5 + 0.5 * 0.5, which gives 0.375 of the reach.
    photo = [[200, 100], [240, 100], [200, 115]]
    np.testing.assert_allclose(from_closeup(seen, affine, CONFIG), photo)
    np.testing.assert_allclose(to_closeup(np.array(photo, float), affine, CONFIG), seen)


@pytest.mark.parametrize("seed", range(5))
def test_the_warp_inverts(seed):
    rng = np.random.default_rng(seed)
    affine, points = rng.normal(0, 50, (2, 3)), rng.uniform(-20, 120, (9, 2))
    there = from_closeup(points, affine, CONFIG)
    np.testing.assert_allclose(to_closeup(there, affine, CONFIG), points, atol=1e-6)


def test_the_plant_is_centred_on_its_crowd_of_young_leaves():
    points = np.array([[0.0, 1], [1, 0], [-1, 0], [0, -1], [40, 0]]) + 100
    plant = plant_around(points)
    assert math.dist(plant[:2], (100, 100)) < 2  # the mean is 8 away
    assert 40 < plant.radius < 70
    assert plant_around(points[:1]) is None


@pytest.mark.parametrize(
    ("shape", "middle", "scale"), [((90, 200), (60, 45), 1), ((1500, 1100), (500, 900), 9)]
)
def test_dots_follow_their_pixels_into_the_closeup_and_the_thumbnail(shape, middle, scale):
    image, points = spotted(shape, middle, scale)
    make = CloseUps(
        check_samples([Sample("a", encode_png(image), "set", 4, points)]), FusedCounter(), TURNING
    )
    for seed in range(8):
        example = make(0, np.random.default_rng(seed))
        assert len(example.points) == example.objects == 4
        assert nearest_spot_distances(example.image, example.points[:4]).max() < 1.2
        overview = example.extras.overview
        assert overview.present.sum() == 1
        assert nearest_spot_distances(overview.images, overview.plants[:1, :2])[0] < 1.5


def test_a_count_without_dots_uses_the_located_plant_and_teaches_the_finder_nothing():
    image, _ = spotted((200, 300), (220, 60))
    sample = Sample("a", encode_png(image), "set", 4, circle=Circle(220.5, 60.5, 50))
    still = AugmentConfig(warped_share=0, zoom=0, flips=False)
    example = CloseUps([sample], FusedCounter(), still)(0, np.random.default_rng(0))
    assert example.points is None
    assert not example.extras.overview.known
    assert (example.extras.leaves[90:100, 90:100] == UNKNOWN).all()
    assert nearest_spot_distances(example.image, np.array([[96.0, 96]]))[0] < 0.5


@pytest.mark.parametrize("pasted", [0, 1])
def test_each_dot_lies_on_its_own_leaf_also_when_the_leaves_are_rearranged(pasted):
    image, points = spotted((400, 400), (200, 200), 3)
    photos = check_samples([Sample("a", encode_png(image), "set", 4, points, mask_of(image))])
    changes = {"transplanted_share": pasted, "copy_paste_share": pasted}
    make = CloseUps(photos, FusedCounter(), TURNING.override(changes))
    examples = [make(0, np.random.default_rng(seed)) for seed in range(12)]
    for example in examples:
        leaves, numbers = example.extras.leaves, list(range(1, example.objects + 1))
        assert leaves[*example.points.astype(int).T[::-1]].tolist() == numbers
        assert np.unique(leaves).tolist() == [0, *numbers]
        assert example.image[leaves > 0, 1].mean() > 170
    assert (len({example.objects for example in examples}) > 2) == bool(pasted)


def test_worker_processes_give_the_same_mixed_stream():
    image, points = spotted((100, 100), (50, 50))
    photos = check_samples([Sample("a", encode_png(image), "set", 4, points, mask_of(image))])
    mix = {"generated_share": 0.5, "generated_scenes": 3, "transplanted_share": 0.5, "camera": 1}
    mix |= {"copy_paste_share": 0.5, "lamp_share": 0.5}

    def take(workers):
        stream = training_batches(
            FusedCounter().examples(photos, TURNING.override(mix)),
            batch_size=4,
            seed=0,
            workers=workers,
        )
        return list(itertools.islice(stream, 3))

    threaded = take(0)
    assert {*np.concatenate([indices for indices, _ in threaded])} == {0, GENERATED}
    chex.assert_trees_all_equal(threaded, take(2))
