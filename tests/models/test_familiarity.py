import numpy as np
import pytest

from leafjax.models.familiarity import Adaptation, Familiarity
from leafjax.models.prediction import Prediction

OWN = Familiarity(brightness=(100, 160), density=200)


def adapted(level=120, size=1.0, seen=(0.4, 2.5), own=OWN):
    """The counter finds the objects where they look between `seen` times the size that it knows."""
    zooms = []

    def count(images, zoom):
        zooms.append(zoom)
        looks = size * zoom
        if not seen[0] < looks < seen[1]:
            return [Prediction(0)]
        return [Prediction(50 / size**2, size=looks, novelty=abs(np.log(looks) / np.log(1.25)))]

    return own.adaptation(count, [np.full((500, 500, 3), level, np.uint8)], None)[0], zooms


def test_a_usual_photo_is_counted_once_as_it_is():
    assert adapted(size=1.2) == (Adaptation(), [1.0])


@pytest.mark.parametrize("size", [0.3, 0.5, 1.5, 2.0, 2.8])
def test_another_scale_is_found(size):
    found, _ = adapted(size=size)
    assert (found.zoom, found.is_familiar) == (pytest.approx(1 / size), True)


def test_a_scale_that_the_user_gave_is_kept_and_only_flagged():
    given = OWN.zoomed(1, is_given=True)
    assert adapted(size=1.5, own=given) == (Adaptation(is_familiar=False), [1.0])


def test_a_photo_with_none_of_the_objects_at_any_scale_is_unfamiliar():
    assert adapted(seen=(9, 10))[0] == Adaptation(is_familiar=False)


@pytest.mark.parametrize(("level", "is_familiar"), [(50, True), (250, True), (20, False)])
def test_other_light_is_corrected_and_far_other_is_flagged_too(level, is_familiar):
    found, _ = adapted(level)
    assert found.exposed(np.full((1, 1, 3), level, np.uint8)).max() == 126
    assert found.is_familiar == is_familiar
