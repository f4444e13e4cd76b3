import numpy as np
import pytest
from scipy import ndimage

from leafjax.synthetic import pool
from leafjax.synthetic.foliage import paint
from leafjax.synthetic.habits import HABITS, grow
from leafjax.synthetic.rosettes import generate_rosette, generate_scene


@pytest.mark.parametrize("index", range(5))
def test_rosettes_are_seeded_and_each_leaf_has_its_dot(index):
    image, labels, points = generate_rosette(index)
    np.testing.assert_array_equal(image, generate_rosette(index).image)
    assert not np.array_equal(image, generate_rosette(index, seed=1).image)
    centres = ndimage.center_of_mass(labels > 0, labels, np.unique(labels)[1:])
    # A dot is the middle of the blade, and the petiole draws the leaf's own middle inwards.
    gaps = np.linalg.norm(points - np.flip(centres, axis=1) - 0.5, axis=1)
    assert np.median(gaps / np.sqrt(np.bincount(labels.ravel())[1:])) < 0.2


@pytest.mark.parametrize("habit", HABITS)
def test_every_species_shows_most_of_its_leaves_and_stays_in_its_sprite(habit):
    grown = counted = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        leaves = grow(rng, HABITS[habit])
        sprite = paint(rng, leaves, 160)
        np.testing.assert_array_equal(sprite.opacity > 0, sprite.labels > 0)
        np.testing.assert_array_equal(sprite.blades, sprite.labels * (sprite.blades > 0))
        assert sprite.opacity[1:-1, 1:-1].sum() > 0.99 * sprite.opacity.sum()
        grown, counted = grown + len(leaves.angle), counted + int(sprite.labels.max())
    assert 0.7 * grown < counted <= grown


def test_scenes_include_empty_pots_and_neighbours():
    scenes = [generate_scene(np.random.default_rng(seed)) for seed in range(80)]
    assert 0 < sum(not scene.labels.any() for scene in scenes) < 16
    assert 5 < sum(bool(scene.neighbours) for scene in scenes) < 60
    bare = generate_scene(np.random.default_rng(0), bare=True)
    assert not bare.labels.any()
    assert not bare.neighbours


def test_a_stored_scene_is_drawn_once_and_is_the_same_after(monkeypatch):
    first = pool.stored_scene(7)
    monkeypatch.setattr(pool, "generate_scene", None)
    again = pool.stored_scene(7)
    np.testing.assert_array_equal(first.image, again.image)
    np.testing.assert_array_equal(first.labels, again.labels)
    np.testing.assert_array_equal(first.points, again.points)
