import json
from pathlib import Path, PureWindowsPath

import numpy as np
import PIL.Image
import pytest

from leafjax import LeafjaxError
from leafjax.io.photos import find_photos, is_our_output, pixels_of, roots_of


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


@pytest.mark.parametrize("suffix", ["jfif", "JPE", "gif", "jp2", "ppm", "pgm", "tga"])
def test_less_usual_formats_are_read(tmp_path, suffix):
    PIL.Image.new("L", (9, 6), 80).save(tmp_path / f"a.{suffix}")
    (photo,) = find_photos(tmp_path).values()
    np.testing.assert_array_equal(pixels_of(photo), np.full((6, 9, 3), 80))


def test_what_may_be_a_photo_and_gets_no_row_is_named(tmp_path, touch, caplog):
    named = ["a.ORF", "b.raf", "c.heic", "d.mp4", ".day1/e.jpg", ".f.png", "labels/g.png"]
    touch("images/1.png", *named, "._1.png", ".git/h.png", "labels/i.txt", "notes.docx")
    PIL.Image.new("L", (9, 6)).save(tmp_path / "IMG_7", "JPEG")
    assert list(find_photos(tmp_path)) == ["images/1.png"]
    assert all(str(tmp_path / name) in caplog.text for name in [*named, "IMG_7"])
    assert not any(name in caplog.text for name in ("._1", "h.png", "i.txt", "notes"))


def test_a_raw_file_is_not_read_as_its_thumbnail(tmp_path):
    PIL.Image.new("RGB", (9, 6)).save(tmp_path / "a.NEF", "TIFF")
    with pytest.raises(LeafjaxError, match="raw and HEIC"):
        pixels_of(find_photos(tmp_path / "a.NEF")["a.NEF"])


def test_a_locked_folder_costs_only_its_own_photos(tmp_path, touch, monkeypatch, caplog):
    touch("locked/1.png", "open/1.png")
    iterdir = Path.iterdir

    def guarded(folder):
        if folder.name == "locked":
            raise PermissionError(13, "Permission denied")
        return iterdir(folder)

    monkeypatch.setattr(Path, "iterdir", guarded)
    assert list(find_photos(tmp_path)) == ["open/1.png"]
    assert "locked: Permission denied" in caplog.text


def test_names_on_several_drives_are_relative_and_distinct():
    folders = ["C:/me/trial/a", "c:/me/trial/b", "D:/", "//nas/lab/trial"]
    roots = roots_of(list(map(PureWindowsPath, folders)))
    names = []
    for file in (PureWindowsPath(folder, "1.png") for folder in folders):
        root, prefix = roots[file.anchor.lower()]
        names.append((prefix / file.relative_to(root)).as_posix())
    assert names == ["C/trial/a/1.png", "C/trial/b/1.png", "D/1.png", "nas_lab/trial/1.png"]


@pytest.mark.parametrize("name", ["run.json", "model.json", "experiment.json"])
@pytest.mark.parametrize("content", ["", "[1]", '{"program": "rig", "config": {}}'])
def test_other_programs_records_are_not_ours(tmp_path, touch, name, content):
    touch("masks/1.png", "groups.png")
    (tmp_path / name).write_text(content)
    assert not is_our_output(tmp_path)
    assert list(find_photos(tmp_path)) == ["groups.png", "masks/1.png"]


def test_our_own_folders_are_known(tmp_path, touch):
    stored = Path(__file__).parents[1] / "stored"
    assert is_our_output(stored / "model2") and is_our_output(stored / "workdir1")
    touch("1.png", "masks/1.png")
    for files, number in ([], 2), (["masks"], 1):
        (tmp_path / "run.json").write_text(json.dumps({"program": "leafjax", "files": files}))
        assert len(find_photos(tmp_path)) == number


def test_a_wildcard_that_the_shell_left_is_expanded(tmp_path):
    for name in ("a.jpg", "b.jpg", "c.png", "[ab].jpg"):
        (tmp_path / name).touch()
    assert list(find_photos(str(tmp_path / "?.jpg"))) == ["a.jpg", "b.jpg"]
    assert list(find_photos(str(tmp_path / "[ab].jpg"))) == ["[ab].jpg"]
