import numpy as np

from leafjax.models.field.calibration import GAINS, unbiased_gains


def gains(at_gain_one, counts):
    best, without = unbiased_gains(GAINS[:, None] * np.array([at_gain_one]), np.array(counts))
    return GAINS[best], GAINS[without].tolist()


def test_the_gain_mends_a_bias_as_far_as_the_objects_prove_it():
    assert gains([2500, 5000], [2000, 4000]) == (0.8, [0.8, 0.8])
    assert 0.85 < gains([2.5], [2])[0] < 1
    assert gains([0], [10])[0] == 1


def test_one_odd_photo_hardly_moves_the_gain():
    assert gains([100] * 9 + [200], [100] * 10)[0] >= 0.98  # their totals would give 0.91


def test_a_photo_has_no_say_in_the_gain_that_its_error_is_taken_under():
    assert gains([2500, 2000], [2000, 2400])[1] == [1.2, 0.8]
