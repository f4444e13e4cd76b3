import cv2
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import ndimage

from leafjax.models.autocount import mask_search, paper
from leafjax.models.autocount.colour_classes import measure
from leafjax.models.autocount.prediction import instances
from leafjax.models.autocount.self_training import vote
from leafjax.models.autocount.splitting import sizes
from leafjax.models.autocount.thresholds import Thresholds

import plain_autocount


def blotches(seed, shape=(90, 120)):
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2.5)
    return (1 / (1 + np.exp(3 - 3 * smooth / smooth.std()))).astype(np.float32)


def discs(*circles):
    canvas = np.zeros((200, 300), np.float32)
    for x, y, radius, value in circles:
        cv2.circle(canvas, (x, y), radius, value, -1)
    return canvas


def test_the_vote_by_hand():
    labels, superpixels = jnp.array([3, 3, 5, 5, 7, 7]), jnp.array([0, 0, 0, 1, 1, 1])
    assert vote(labels, superpixels, most=4).tolist() == [3, 3, 3, 7, 7, 7]


@pytest.mark.parametrize("settings", [(0, 0.5, 0, 0), (1.7, 0.3, 3, 1), (0.6, 0.6, 2, 2)])
def test_masks_and_their_losses_are_the_plain_versions(settings):
    activation = blotches(0)
    mask = mask_search.make_mask(activation, mask_search.MaskSettings(*settings))
    np.testing.assert_array_equal(mask, plain_autocount.make_mask(activation, settings))
    loss = mask_search.mask_loss(activation, mask)
    assert np.isfinite(loss)
    assert loss == pytest.approx(plain_autocount.mask_loss(activation, mask))


def test_a_mask_of_two_objects_is_invalid():
    two = discs((50, 50, 9, 1), (90, 50, 9, 1))
    assert mask_search.mask_loss(two, two > 0) == np.inf


@pytest.mark.parametrize("seed", range(3))
def test_the_one_pass_threshold_is_no_worse_than_the_papers_search(seed):
    activation = blotches(seed)
    evolved = mask_search.make_mask(activation, mask_search.evolve_settings(activation, 4000, seed))
    searched = mask_search.mask_loss(activation, evolved)
    direct = mask_search.mask_loss(activation, activation > mask_search.best_threshold(activation))
    assert direct - 1e-5 <= searched < direct + 0.02


def test_the_grid_of_equation_2_is_the_plain_versions():
    mask = blotches(1) > 0.3
    losses = paper.grid_losses(mask)
    assert losses.shape == (10, 19)
    for area, distance in [(0, 1), (9, 3), (5, 19)]:
        plain = plain_autocount.size_loss(mask, area, distance)
        assert losses[area, distance - 1] == pytest.approx(plain, rel=0.05)
    # A wide window hides most peaks, and their objects must still count.
    assert len(sizes(paper.split_by_distance(mask, 19))) >= ndimage.label(mask, np.ones((3, 3)))[1]


def test_rings_stay_whole_and_pairs_come_apart():
    singles = [(30 + 40 * index, 30, 10, 1) for index in range(5)]
    ring = [(50, 100, 11, 1), (50, 100, 6, 0)]
    waisted, merged = [(120, 100, 10, 1), (138, 100, 10, 1)], [(200, 100, 12, 1), (210, 100, 12, 1)]
    found = instances(
        discs(*singles, *ring, *waisted, *merged, (250, 170, 1, 1)), 10, 0.2, Thresholds()
    )
    assert (len(found.clump_sizes), found.labels.max()) == (8, 10)
    assert found.labels[100, 50] == found.labels[100, 59] > 0


def test_specks_sheets_and_odd_sizes_are_doubted():
    grid = [(x, y) for x in range(25, 300, 50) for y in range(25, 200, 50)]
    assert measure(discs(*((x, y, 8, 1) for x, y in grid)) > 0).doubt is None
    assert "specks" in measure(discs(*((x, y, 1, 1) for x, y in grid)) > 0).doubt
    assert "covers" in measure(discs(*((x, y, 22, 1) for x, y in grid)) > 0).doubt
    assert "all sizes" in measure(blotches(0, (300, 300)) > 0.2).doubt


def test_skipping_the_trials_that_a_collage_shows_to_be_far_worse_changes_no_result(monkeypatch):
    activation = blotches(2, (520, 520))
    screened = mask_search.evolve_settings(activation, 400, 0)
    assert mask_search._collage(activation) is not None
    monkeypatch.setattr(mask_search, "_collage", lambda _: None)
    assert screened == mask_search.evolve_settings(activation, 400, 0)
