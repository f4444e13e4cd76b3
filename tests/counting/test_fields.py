import numpy as np
import pytest

from leafjax.counting.fields import shares_of_the_count
from leafjax.models.field import FieldConfig

FIRM = FieldConfig(firm=True)


def count(*masses):
    return shares_of_the_count(FIRM, np.concatenate([np.zeros(0), *masses])).sum()


def test_large_plants_are_not_taken_for_pairs():
    assert count([1.35] * 200) == pytest.approx(200, abs=0.01)
    assert count([1.0] * 200, [1.35] * 10) == pytest.approx(215)


def test_plants_sown_in_pairs_count_two_each():
    assert count([2.0] * 200, [1.0] * 3) == pytest.approx(403)


def test_doubtful_masses_are_not_raised_to_whole_ones():
    assert count([0.6] * 100) == pytest.approx(50)
    assert count([0.15] * 100) < 0.1
    assert count() == 0
