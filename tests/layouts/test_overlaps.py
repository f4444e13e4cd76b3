import numpy as np

from leafjax.layouts.trays.overlaps import labels_of_photo, without_overlaps
from leafjax.models.prediction import Outlines, Prediction


def plant(labels, left, *xs):
    outlines = Outlines(np.array([labels], np.uint8), left, 0)
    return Prediction(len(xs), np.array([[x, 0.5] for x in xs]), outlines=outlines)


def test_a_pixel_that_two_plants_claim_goes_to_the_nearer_leaf():
    plants = [plant([1] * 6, 0, 1), Prediction.without_count(), plant([2] * 5 + [1], 2, 7.5, 7)]
    parted = without_overlaps(plants)
    assert labels_of_photo(parted, (1, 9)).tolist() == [[1, 1, 1, 1, 3, 3, 3, 2, 0]]
    assert parted[2].outlines.labels.tolist() == [[0, 0, 2, 2, 2, 1]]
    assert parted[1].outlines is None
    assert plants[0].outlines.labels.all()


def test_a_leaf_that_lies_wholly_in_a_neighbour_keeps_a_pixel():
    parted = without_overlaps([plant([1] * 6, 0, 2), plant([1, 1], 1, 5)])
    assert labels_of_photo(parted, (1, 6)).tolist() == [[1, 1, 2, 1, 1, 1]]


def test_labels_run_on_past_255():
    plants = [plant(range(1, 201), left, *range(left, left + 200)) for left in (0, 200)]
    assert labels_of_photo(plants, (1, 400)).tolist() == [list(range(1, 401))]
