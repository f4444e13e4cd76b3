import math

import numpy as np
import pytest
import scipy
import skimage

from leafjax.io.geo.ground import Ground
from leafjax.models.prediction import NO_LEAVES, Outlines
from leafjax.results.traits import leaf_sizes, leaves_of, plant_traits

GREEN = np.full((90, 120, 3), (0, 200, 0), np.uint8)
BLOCK = Outlines(np.ones((4, 5), np.uint8), 10, 20)


@pytest.mark.parametrize(
    ("ground", "sizes", "unit"),
    [
        (None, (20, 5, 14, 12), "px"),
        (Ground(0.5), (5, 2.5, 7, 3), "mm"),
        (Ground(1, (2, 0.5)), (20, math.hypot(8, 1.5), 19, 12), "mm"),
    ],
)
def test_a_block_has_the_traits_computed_by_hand(ground, sizes, unit):
    traits = plant_traits(GREEN, BLOCK, ground)
    assert traits[:-1] == pytest.approx((*sizes, 20 / 12, 120, 12.5, 22), rel=1e-4)
    assert traits.unit == unit
    assert np.ravel(leaf_sizes(leaves_of(BLOCK, 1), ground)) == pytest.approx(sizes[:2], rel=1e-4)


def test_overlapping_leaves_agree_with_scikit_image_and_scipy():
    labels = np.zeros((70, 80), np.uint8)
    for label, (row, column, turn) in enumerate([(20, 20, 0.7), (40, 62, 1.3), (60, 30, 2)], 1):
        labels[skimage.draw.ellipse(row, column, 28, 9, labels.shape, turn)] = label
    outlines, leaves = Outlines(labels, 7, 3), skimage.measure.regionprops(labels)
    (plant,) = skimage.measure.regionprops(np.sign(labels))
    traits, sizes = plant_traits(GREEN, outlines, None), leaf_sizes(leaves_of(outlines, 3), None)
    assert traits.area == plant.area
    assert traits.convex_hull_area == pytest.approx(scipy.spatial.ConvexHull(plant.coords).volume)
    assert traits.perimeter == pytest.approx(plant.perimeter, rel=0.01)
    centre = np.add(plant.centroid, (3.5, 7.5))
    assert (traits.centre_y, traits.centre_x) == pytest.approx(centre, abs=0.006)
    assert sizes.areas.tolist() == [leaf.area for leaf in leaves]
    longest = [scipy.spatial.distance.pdist(each.coords).max() for each in (plant, *leaves)]
    assert [traits.diameter, *sizes.lengths] == pytest.approx(longest, rel=1e-4)


def test_the_perimeter_has_every_piece_and_no_hole():
    labels = np.zeros((5, 20), np.uint8)
    labels[:, :5], labels[2, 2], labels[:3, 17:] = 1, 0, 2
    assert plant_traits(GREEN, Outlines(labels, 0, 0), None).perimeter == 16 + 8


def test_a_covered_leaf_keeps_its_length_and_a_speck_adds_none():
    labels = np.zeros((4, 60), np.uint8)
    labels[:, :21], labels[:, 8:12], labels[0, 59] = 1, 2, 2
    sizes = leaf_sizes(leaves_of(Outlines(labels, 0, 0), 3), None)
    assert sizes.areas.tolist() == [68, 17, 0]
    assert sizes.lengths == pytest.approx([math.hypot(20, 3), math.hypot(3, 3), 0], rel=1e-4)


def test_hue_is_a_mean_on_the_circle_of_the_plants_coloured_pixels():
    image = GREEN.copy()
    image[20:22, 10:15], image[22:24, 10:15], image[20:24, 10] = (200, 0, 200), (200, 100, 0), 90
    assert plant_traits(image, BLOCK, None).hue == 345  # midway from 300 to 30
    assert plant_traits(np.full_like(GREEN, 90), BLOCK, None).hue is None


def test_no_plant_and_a_single_pixel_have_traits():
    assert plant_traits(GREEN, NO_LEAVES, None) == (0, 0, 0, 0, None, None, None, None, "px")
    pixel = Outlines(np.ones((1, 1), np.uint8), 0, 0)
    assert plant_traits(GREEN, pixel, None) == (1, 0, 0, 0, 1, 120, 0.5, 0.5, "px")
