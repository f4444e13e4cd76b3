import numpy as np
import PIL.Image
import pytest

from leafjax import LeafjaxError
from leafjax.io import images
from leafjax.io.images import as_rgb, encode_png, read_image
from leafjax.io.masks import centres_of_marks

PIXELS = np.random.default_rng(0).integers(256, size=(6, 9, 3), dtype=np.uint8)


def test_exif_rotation_is_applied(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(np.rot90(PIXELS)).save(tmp_path / "turned.png", exif=exif)
    np.testing.assert_array_equal(read_image(tmp_path / "turned.png"), PIXELS)


def test_16_bit_grey_keeps_its_shades():
    grey = PIXELS[..., 0]
    np.testing.assert_array_equal(read_image(encode_png(grey * np.uint16(257)))[..., 1], grey)


def test_what_is_transparent_is_black():
    alpha = np.full((6, 9, 1), 255, np.uint8)
    np.testing.assert_array_equal(read_image(encode_png(np.dstack([PIXELS, alpha]))), PIXELS)
    alpha[:2] = 0
    seen = read_image(encode_png(np.dstack([PIXELS, alpha])))
    np.testing.assert_array_equal(seen, PIXELS * (alpha > 0))


@pytest.mark.parametrize(
    "pixels", [PIXELS / 255, PIXELS * np.uint16(257), PIXELS[:, ::-1][:, ::-1]]
)
def test_arrays_of_other_depths_hold_the_same_picture(pixels):
    np.testing.assert_array_equal(images.as_rgb(pixels), PIXELS)


def test_an_oversized_image_is_refused(monkeypatch):
    monkeypatch.setattr(images, "MOST_PIXELS", 53)
    with pytest.raises(LeafjaxError, match="more than 53 pixels"):
        read_image(encode_png(PIXELS))


def test_the_count_tells_touching_dots_from_one_thick_dot():
    marks = np.zeros((4, 4), bool)
    marks[1, 1:3] = True
    assert centres_of_marks(marks, 2).tolist() == [[1.5, 1.5], [2.5, 1.5]]
    assert centres_of_marks(marks, 1).tolist() == [[2, 1.5]]


@pytest.mark.parametrize("factor", [1, 16, 257])
def test_16_bit_arrays_of_any_depth_give_the_same_picture(factor):
    picture = np.random.default_rng(0).integers(256, size=(9, 9, 3), dtype=np.uint8)
    np.testing.assert_array_equal(as_rgb(picture * np.uint16(factor)), picture)
