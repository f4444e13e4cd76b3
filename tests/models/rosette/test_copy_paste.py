import numpy as np

from leafjax.io.arrays import UNLABELLED
from leafjax.models.rosette.copy_paste import leaves_of_dots, whole_leaves
from leafjax.models.rosette.losses import ANY_LEAF, UNKNOWN


def test_leaves_take_the_numbers_of_their_dots_and_one_with_no_dot_is_just_plant():
    labels = np.array([[1, 1, 0, 0, 0, 2, 2, 0, UNLABELLED, *[0] * 9, 3, 3]], np.uint16)
    leaves = leaves_of_dots(labels, np.array([[6.0, 0.5], [1.0, 0.5]]))
    assert leaves[0, [0, 2, 5, 8, 18]].tolist() == [2, 0, 1, UNKNOWN, ANY_LEAF]


def test_a_mask_of_one_colour_tells_no_leaves_apart():
    labels = np.array([[1, 1, 1, 1, 0]], np.uint16)
    points = np.array([[1.0, 0.5], [3.0, 0.5]])
    assert leaves_of_dots(labels, points).tolist() == [[*[ANY_LEAF] * 4, 0]]


def test_a_leaf_that_others_or_the_frame_touch_is_not_whole():
    leaves = np.zeros((20, 20), np.int16)
    leaves[2:6, 2:6], leaves[10:14, 2:6], leaves[10:14, 6:10], leaves[:4, 12:16] = 1, 2, 3, 4
    assert whole_leaves(leaves) == [1]
