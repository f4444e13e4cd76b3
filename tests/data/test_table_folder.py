import shutil

import numpy as np
import PIL.Image
import pytest
import scipy

from leafjax import LeafjaxError
from leafjax.data.dataset import check_samples
from leafjax.data.loading import read_samples


@pytest.fixture
def read(tmp_path):
    (tmp_path / "images").mkdir()
    for name in ("a.png", "b.JPG", "c.png"):
        PIL.Image.new("RGB", (40, 20)).save(tmp_path / "images" / name)
    (tmp_path / "images" / "._a.png").write_text("left by macOS")

    def read(**tables):
        for name, text in tables.items():
            (tmp_path / f"{name}.csv").write_text(text)
        return list(check_samples(read_samples(tmp_path)))

    return read


def test_zero_is_a_count_and_an_unlisted_image_has_none(read):
    a, b, c = read(counts="image,count,plant,fold,split\na.png,3,p1,2,Test\nb.JPG,0,,,\n")
    assert (a.count, a.points, a.plant, a.fold, a.split) == (3, None, "p1", 2, "test")
    assert (b.count, b.points.shape, b.plant, b.fold) == (0, (0, 2), None, None)
    assert c.count is c.points is None


def test_dots_alone_give_counts(read):
    a, b, c = read(points="image,x,y\na.png,30,2\nb.JPG,,\na.png,4,5.5\n")
    assert [a.count, b.count, c.count] == [2, 0, None]
    assert a.points.tolist() == [[30, 2], [4, 5.5]]


def test_names_as_other_computers_spell_them(read):
    samples = read(counts="image,count\nC:\\lab\\images\\A.PNG,1\nimages/b.jpg,2\nc,3\n")
    assert [sample.count for sample in samples] == [1, 2, 3]


def test_a_name_that_fits_two_images_is_refused(read, tmp_path):
    shutil.copy(tmp_path / "images" / "a.png", tmp_path / "images" / "a.tif")
    with pytest.raises(LeafjaxError, match="fits several"):
        read(counts="image,count\na,1\n")


def test_every_missing_image_is_named(read):
    with pytest.raises(LeafjaxError, match=r"(?s)line 2.*x\.png.*line 4.*y\.png"):
        read(counts="image,count\nx.png,1\na.png,1\ny.png,2\n")


def test_conflicting_rows_are_refused(read):
    with pytest.raises(LeafjaxError, match="listed before"):
        read(counts="image,count\na.png,1\na.png,2\n")


def test_stray_points_and_broken_images_are_named_together(read, tmp_path):
    (tmp_path / "images" / "c.png").write_bytes((tmp_path / "images" / "c.png").read_bytes()[:50])
    with pytest.raises(LeafjaxError, match=r"(?s)a\.png: 1 of .*\(5, 30\).*c\.png: cannot read"):
        read(points="image,x,y\na.png,5,30\na.png,30,5\nc.png,1,1\n")


def test_counts_that_disagree_with_their_dots_are_kept_and_named(read, caplog):
    caplog.set_level("WARNING", "leafjax")
    a, b, _ = read(
        counts="image,count\na.png,2\nb.JPG,4\nc.png,1\n", points="image,x,y\na.png,1,1\nc.png,1,1"
    )
    assert (a.count, b.count, b.points) == (2, 4, None)
    assert caplog.messages == [
        "a.png: the count is 2 but its dots number 1",
        "b.JPG: the count is 4 but its dots number 0",
    ]


@pytest.mark.parametrize("left_out", ["points.csv", "*.csv"])
def test_masks_give_the_plants_size_and_stand_in_for_dots(rosettes, tmp_path, left_out):
    shutil.copytree(rosettes, tmp_path / "set", ignore=shutil.ignore_patterns(left_out))
    for dotted, masked in zip(read_samples(rosettes), read_samples(tmp_path), strict=True):
        labels = np.asarray(PIL.Image.open(dotted.mask))
        centres = scipy.ndimage.center_of_mass(labels > 0, labels, range(1, dotted.count + 1))
        np.testing.assert_allclose(masked.points, np.flip(centres, axis=1) + 0.5, atol=0.01)
        assert np.ptp(dotted.points, axis=0).max() < masked.plant_side < 64


def test_absent_data_says_where_to_get_it(tmp_path):
    for folder in (tmp_path, tmp_path / "absent"):
        with pytest.raises(LeafjaxError, match=r"plant-phenotyping\.org.*data/lcc/training"):
            read_samples(folder)
