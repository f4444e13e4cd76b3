import json

import numpy as np
import PIL.Image
import pytest

import leafjax
from leafjax.data.loading import read_samples

DOTS = {"a.png": [[10, 5], [20, 15]], "b.png": [[30, 10]]}


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    for name in ("a.png", "b.png", "never opened.png"):
        PIL.Image.new("RGB", (40, 20)).save(tmp_path / "photos" / name)
    rows = (f"{name},{x},{y}\n" for name, dots in DOTS.items() for x, y in dots)
    (tmp_path / "dots.csv").write_text("image,x,y\n" + "".join(rows))
    return tmp_path / "photos"


def dots_of(samples):
    return {s.file_name: s.points.tolist() for s in samples if s.points is not None}


@pytest.mark.parametrize(
    ("tool", "file"), [("labelme", ""), ("cvat", "x.xml"), ("via", "x.json"), ("coco", "a/x.json")]
)
def test_each_tools_export_among_the_photos_is_training_data(photos, tool, file):
    leafjax.convert(photos.parent / "dots.csv", photos / file, to=tool, images=photos)
    samples = read_samples(photos)
    assert dots_of(samples) == DOTS
    assert [sample.count for sample in samples] == [2, 1, None]


def test_a_file_finds_its_photos_below_it_or_where_it_is_told(photos, tmp_path):
    assert dots_of(read_samples(tmp_path / "dots.csv")) == DOTS
    (tmp_path / "elsewhere").mkdir()
    moved = (tmp_path / "dots.csv").rename(tmp_path / "elsewhere/dots.csv")
    assert dots_of(read_samples(moved, images=photos)) == DOTS


def test_a_table_of_counts_may_have_any_name_and_predictions_are_no_labels(photos):
    (photos / "My scores.CSV").write_text("Trial 3\nFile name;Count\na.png;4\n")
    (photos / "results").mkdir()
    (photos / "results/run.json").write_text(json.dumps({"program": "leafjax"}))
    (photos / "results/points.csv").write_text("image,x,y\nb.png,1,1\n")
    assert [sample.count for sample in read_samples(photos)] == [4, None, None]
    (photos / "other.csv").write_text("image,count\nb.png,4\n")
    with pytest.raises(leafjax.LeafjaxError, match="both hold counts"):
        read_samples(photos)


def test_yolos_folders_give_the_split_and_one_class_can_be_picked(tmp_path, caplog):
    for part in ("train", "valid", "test"):
        for kind in ("images", "labels"):
            (tmp_path / part / kind).mkdir(parents=True)
        PIL.Image.new("RGB", (40, 20)).save(tmp_path / part / "images/1.jpg")
        (tmp_path / part / "labels/1.txt").write_text("0 .5 .5 .1 .1\n1 .25 .75 .1 .1\n")
    assert {s.split: s.count for s in read_samples(tmp_path)} == dict.fromkeys(
        ["train", "validation", "test"], 2
    )
    assert "Pooled 2 classes" in caplog.text
    np.testing.assert_allclose(read_samples(tmp_path, only_class="1")[0].points, [[10, 15]])
