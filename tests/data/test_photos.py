import numpy as np
import pytest

from leafjax import LeafjaxError
from leafjax.data.photos import find_photos


@pytest.fixture
def touch(tmp_path):
    def touch(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        return [tmp_path / name for name in names]

    return touch


def test_folders_are_walked_in_natural_order_past_what_is_no_photo(tmp_path, touch):
    photos = ["day2.JPG", "day10.Tiff", "lone_fg.png", "p_rgb.png", "set/images/a.webp"]
    touch(*photos, "._day2.JPG", ".git/a.png", "__MACOSX/a.png", "notes.txt", "set/labels/a.png")
    touch("p_fg.png", "p_label.png", "P_Centers.PNG", "out/leafjax_pictures/0.jpg")
    assert list(find_photos(tmp_path)) == photos


def test_namesakes_stay_apart_and_repeats_count_once(tmp_path, touch):
    first, _ = touch("a/1.png", "b/1.png")
    assert list(find_photos([tmp_path / "a", tmp_path / "b", first])) == ["a/1.png", "b/1.png"]
    assert list(find_photos(str(first))) == ["1.png"]


def test_masks_are_left_out_of_a_shell_glob_too(touch):
    assert list(find_photos(touch("p_fg.png", "p_rgb.png"))) == ["p_rgb.png"]


def test_links_are_followed_but_not_in_circles(tmp_path, touch):
    touch("photos/1.png", "elsewhere/2.png")
    (tmp_path / "photos/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "photos/loop").symlink_to(tmp_path / "photos")
    assert list(find_photos(tmp_path / "photos")) == ["1.png", "linked/2.png"]


def test_one_array_is_one_photo_and_a_stack_is_many():
    assert list(find_photos(np.zeros((5, 5, 3)))) == ["array0"]
    assert list(find_photos(np.zeros((2, 5, 5, 3)))) == ["array0", "array1"]


def test_nothing_to_count_names_the_cause(tmp_path, touch, caplog):
    touch("phone.HEIC")
    with pytest.raises(LeafjaxError, match="Found no JPEG"):
        find_photos(tmp_path)
    assert "phone.HEIC" in caplog.text
    with pytest.raises(LeafjaxError, match="typo does not exist"):
        find_photos(tmp_path / "typo")
    with pytest.raises(LeafjaxError, match="not int"):
        find_photos([1])
