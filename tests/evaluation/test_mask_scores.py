import io

import numpy as np
import PIL.Image
import pytest

from leafjax.evaluation.mask_scores import mask_scores
from leafjax.io.arrays import UNLABELLED
from leafjax.io.masks import read_leaves

TRUE = np.array([[1, 1, 1, 1, 2, 2, 0, 0]])


def test_two_leaves_taken_for_one_and_a_speck():
    sbd, fbd, area_error = mask_scores(np.array([[3, 3, 3, 3, 3, 3, 0, 1]]), TRUE, 2)
    # The true leaves' best Dice are 8/10 and 4/8, and the predicted ones' 8/10 and 0.
    assert (sbd, fbd, area_error) == pytest.approx((0.4, 12 / 13, 1 / 6))


def test_unlabelled_pixels_count_for_nothing():
    true = np.where(TRUE, TRUE, UNLABELLED)
    assert mask_scores(np.array([[2, 2, 2, 2, 1, 1, 1, 3]]), true, 2) == (1, 1, 0)


def test_a_mask_of_the_whole_plant_gives_no_sbd():
    assert mask_scores(TRUE, np.sign(TRUE), 2) == (None, 1, 0)


def test_a_missed_plant_and_an_empty_pot():
    assert mask_scores(0 * TRUE, TRUE, 2) == (0, 0, -1)
    assert mask_scores(0 * TRUE, 0 * TRUE, 0) == (1, 1, None)


@pytest.mark.parametrize(
    ("pixels", "leaves"),
    [
        (np.array([[[0, 255, 255], [255, 0, 0], [0, 0, 0]]], np.uint8), [1, 2, 0]),
        (np.array([[UNLABELLED, 700, 0]], np.uint16), [UNLABELLED, 1, 0]),
        (np.array([[UNLABELLED, UNLABELLED, 0]], np.uint16), [1, 1, 0]),
    ],
)
def test_neither_cyan_nor_a_white_plant_is_unlabelled(pixels, leaves):
    PIL.Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    assert read_leaves(file.getvalue(), (2, 6))[1, ::2].tolist() == leaves
