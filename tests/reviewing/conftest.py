import PIL.Image
import pytest

import leafjax
from leafjax.synthetic.rosettes import generate_rosette

from clients import Client

NAMES = ("a_1.png", "a_2.png", "a_3.png")


@pytest.fixture
def results(tmp_path):
    """Of three photos in `photos` beside it."""
    (tmp_path / "photos").mkdir()
    for index, name in enumerate(NAMES):
        PIL.Image.fromarray(generate_rosette(index, seed=3).image).save(tmp_path / "photos" / name)
    leafjax.count(tmp_path / "photos", tmp_path / "results")
    return tmp_path / "results"


@pytest.fixture
def client():
    return Client
