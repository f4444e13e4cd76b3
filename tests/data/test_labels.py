import base64
import hashlib
import io
import json
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest

import leafjax
from leafjax import LeafjaxError
from leafjax.data.loading import read_samples
from leafjax.io.annotations import writers
from leafjax.io.names import name_matcher
from leafjax.io.run_record import record_of

PHOTO = object()
PREDICTED = "image,count,low,high,detected,flag\na.png,9,8,10,9,\n"


@pytest.fixture
def read(tmp_path):
    """Writes files and 200 x 100 photos, and gives the dots or count of each labelled photo."""

    def read(files, data="", **options):
        for name, content in files.items():
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            if content is PHOTO:
                PIL.Image.new("RGB", (200, 100)).save(path)
            else:
                path.write_text(content if isinstance(content, str) else json.dumps(content))
        return {
            s.file.relative_to(tmp_path).as_posix(): (
                s.count if s.points is None else s.points.round(3).tolist()
            )
            for s in read_samples(tmp_path / data, **options)
            if s.count is not None
        }

    return read


def labelme(image, *shapes, **more):
    shapes = shapes or [("point", [[30, 10]], "leaf", None)]
    keys = ("shape_type", "points", "label", "group_id")
    return {"imagePath": image, "shapes": [dict(zip(keys, s, strict=True)) for s in shapes]} | more


def coco(*objects, name="a.png", size=(200, 100)):
    image = {"id": 1, "file_name": name, "width": size[0], "height": size[1]}
    objects = objects or [{"bbox": [20, 5, 20, 10]}]
    return {"images": [image], "annotations": [{"image_id": 1} | each for each in objects]}


def cvat(shapes):
    return f'<annotations><image name="a.png">{shapes}</image></annotations>'


def run(table):
    digest = hashlib.sha256(table.encode()).hexdigest()
    return {"program": "leafjax", "files": ["counts.csv"], "tables": [digest]}


# Each is one object at x = 30, y = 10 in a.png.
ONE_OBJECT = {
    "resized": {"x.json": coco({"bbox": [10, 0, 10, 10]}, size=(100, 50))},
    "base and tip": {"x.json": coco({"keypoints": [20, 5, 2, 40, 15, 1]})},
    "upload": {"x.json": coco(name="images/1/0a1b2c3d-a.png")},
    "roboflow": {"x.json": coco(name=f"a_png.rf.{'0f' * 16}.jpg")},
    "brushed": {
        "x.json": coco({"bbox": [20, 5, 20, 10], "iscrowd": 1, "attributes": {"occluded": 0}})
    },
    "parts": {
        "x.xml": cvat(
            '<box group_id="1" xtl="0" ytl="0" xbr="20" ybr="20"/>'
            '<box group_id="1" xtl="20" ytl="0" xbr="60" ybr="20"/>'
        )
    },
    "skeleton": {
        "x.xml": cvat(
            '<skeleton><points points="20,5"/><points points="40,15"/>'
            '<points outside="1" points="0,0"/></skeleton>'
        )
    },
    "keypoints": {
        "a.json": labelme("a.png", ("point", [[20, 5]], "base", 0), ("point", [[40, 15]], "tip", 0))
    },
    "summarised": {"a.csv": " ,Label,X,Y\n1,,30,10\n2,,30,10\n3,Mean,9,9\n4,SD,0,0\n5,Max,9,9"},
    "repeated row": {"x.csv": "photo,x,y\na.png,30,10\na.png,30,10"},
    "footnote": {"x.csv": "image,x,y\na.png,30,10\nChecked by Al,,"},
    "deepforest box": {"x.csv": "image_path,xmin,ymin,xmax,ymax,label\na.png,20,5,40,15,Tree"},
    "deepforest outline": {
        "x.csv": 'image_path,geometry\na.png,"POLYGON ((20 5, 40 5, 40 15, 20 15, 20 5))"'
    },
    "pose": {"a.txt": "0 .15 .1 .9 .9 .12 .08 2 .18 .12 1"},
    "lone keypoint": {"a.txt": "0 .2 .2 .3 .3 .15 .1 2", "data.yaml": "kpt_shape: [1, 3]"},
    "hidden keypoint": {"a.txt": "0 .15 .1 .1 .1 0 0 0", "data.yaml": "kpt_shape: [1, 3]"},
    "decimal commas": {"a.txt": "0 0,15 0,1 0,1 0,1"},
    "repeated line": {"a.txt": "0 .15 .1 .1 .1\n0  .15 .1 .1 .1"},
    "saved by numpy": {"a.txt": "1.000e+00 1.500e-01 1.000e-01 1.000e-01 1.000e-01"},
    "counter window": {
        "x.xml": "<CellCounter_Marker_File><Image_Properties><Image_Filename>Counter Window - a.png"
        "</Image_Filename></Image_Properties><Marker_Type><Marker><MarkerX>30</MarkerX>"
        "<MarkerY>10</MarkerY></Marker></Marker_Type></CellCounter_Marker_File>"
    },
    "stated pose": {"a.txt": "0 .15 .1 .1 .1 .5 .5 .6 .6", "data.yaml": "kpt_shape: [2, 2]"},
    "oriented box": {"a.txt": "0 .1 .1 .15 .05 .2 .1 .15 .15"},
    "beside predictions": {"a.json": labelme("a.png"), "old.csv": "image,x,y,score\na.png,1,1,0.5"},
    "another run.json": {"s/a.json": labelme("../a.png"), "s/run.json": {}, "s/model.json": {}},
}


@pytest.mark.parametrize("name", ONE_OBJECT)
def test_one_object_lands_once_where_it_was_put(read, name):
    assert read({"a.png": PHOTO} | ONE_OBJECT[name]) == {"a.png": [[30, 10]]}


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    "table", ["index,axis-0,axis-1\n0,{y},{x}", " ,X,Y\n1,{x},{y}"], ids=["napari", "fiji"]
)
def test_dots_turn_with_the_photo(read, tmp_path, orientation, table):
    x, y = np.random.default_rng(orientation).integers(100, size=2).tolist()
    picture, exif = PIL.Image.new("L", (200, 100)), PIL.Image.Exif()
    picture.putpixel((x, y), 255)
    exif[274] = orientation
    picture.save(tmp_path / "a.png", exif=exif)
    with PIL.Image.open(tmp_path / "a.png") as saved:
        lit = np.argwhere(np.asarray(PIL.ImageOps.exif_transpose(saved)))[:, ::-1] + 0.5
    assert read({"a.csv": table.format(x=x + 0.5, y=y + 0.5)}) == {"a.png": lit.tolist()}


@pytest.mark.parametrize(("size", "due"), [((100, 200), [30, 10]), ((200, 100), [90, 30])])
def test_a_stated_size_shows_whether_the_tool_turned_the_photo(read, tmp_path, size, due):
    (exif := PIL.Image.Exif())[274] = 6
    PIL.Image.new("L", (200, 100)).save(tmp_path / "a.png", exif=exif)
    assert read({"x.json": coco(size=size)}) == {"a.png": [due]}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"x.json": coco(size=(640, 640))}, "marked at 640 x 640, but the photo is 200 x 100"),
        ({"a.csv": " ,X,Y\n1,0.1,0.067\n2,0.2,0.1"}, "inches"),
        ({"x.csv": "image,x,y,annotator\na.png,1,1,Al\na.png,2,1,Bo"}, "annotated twice"),
        ({"x.xml": cvat('<points group_id="1" label="leaf" points="1,1;9,9"/>')}, "one object or"),
        ({"a.txt": "0 .5 .5 .8 .8 .2 .3 .7 .6"}, "poses or polygons"),
        ({"counts.csv": "image,count\nday1/b.png,1", "day2/b.png": PHOTO}, "is missing"),
        ({"counts.csv": "image,count\nday1/a.png,1", "day1/b.png": PHOTO}, "is missing"),
        ({"day1/a.json": labelme("a.png"), "day1/b.png": PHOTO}, "is missing"),
        ({"x.csv": "image,x,y\n20240101-a.png,1,1"}, "is missing"),
    ],
)
def test_what_cannot_be_known_is_refused(read, files, cause):
    with pytest.raises(LeafjaxError, match=cause):
        read({"a.png": PHOTO} | files)


def test_an_unparted_pair_is_two_objects(read):
    files = {"a.png": PHOTO, "x.csv": "image,x,y,score,objects\na.png,3,1,0.5,2\na.png,9,9,0.5,1"}
    assert read(files, "x.csv") == {"a.png": [[3, 1], [3, 1], [9, 9]]}


def test_poses_and_scored_polygons_convert_side_by_side(read, tmp_path):
    files = {"images/a.png": PHOTO, "labels/a.txt": "0 .3 .6 .1 .1 .28 .58 .33 .64"}
    files |= {"images/b.png": PHOTO, "labels/b.txt": "0 .2 .5 .4 .5 .4 .7 .2 .7 .8"}
    assert read(files) == {"images/a.png": [[60, 60]]}
    points = leafjax.convert(tmp_path / "labels", tmp_path / "out.csv")
    np.testing.assert_allclose([points["a.png"], points["b.png"]], [[[60, 60]]] * 2, atol=1e-3)


def test_an_attribute_in_label_studio_does_not_replace_the_class(read):
    region = {"id": "r", "original_width": 200, "original_height": 100}
    extras = ({"keypointlabels": ["leaf"]}, {"choices": ["damaged"]})
    results = [region | {"value": {"x": 15, "y": 10} | extra} for extra in extras]
    task = {
        "data": {"image": "/data/upload/1/12345678-my_a.png"},
        "annotations": [{"result": results}],
    }
    assert read({"my a.png": PHOTO, "x.json": [task]}, only_class="leaf") == {
        "my a.png": [[30, 10]]
    }


def test_names_keep_their_folder_and_their_case():
    candidates = name_matcher(["day2/p.jpg", "day2/A.jpg", "day2/a.jpg"])
    assert candidates("C:\\lab\\day2\\P.JPG") == candidates("/mnt/raw/p.jpg") == ["day2/p.jpg"]
    assert candidates("day1/p.jpg") == candidates("C:\\lab\\day1\\p.jpg") == []
    assert candidates("A") == ["day2/A.jpg"]


def test_yolos_folders_mirror_each_other_and_name_their_classes(read):
    files = {"data.yaml": "names: [weed, no]", "images/val/a.png": PHOTO}
    files |= {"images/train/a.png": PHOTO, "labels/val/a.txt": "1 .5 .5 .1 .1\n0 .1 .1 .1 .1"}
    for name in ("no", "1"):
        assert read(files, only_class=name) == {"images/val/a.png": [[100, 50]]}


def test_a_crowd_or_a_photo_never_opened_has_no_count(read, caplog):
    crowd = coco({"bbox": [1, 1, 5, 5]}, {"bbox": [9, 9, 50, 50], "iscrowd": 1})
    files = {"a.png": PHOTO, "x.json": crowd, "obj_train_data/b.png": PHOTO}
    assert read(files | {"obj_train_data/b.txt": ""}) == {}
    assert "unknown: a.png" in caplog.text
    assert "opened: b.txt" in caplog.text


@pytest.mark.parametrize("home", ["", "results/"])
def test_predictions_are_labels_only_if_named_or_corrected(read, home):
    counts = f"{home}counts.csv"
    assert read({"a.png": PHOTO, "copy.csv": PREDICTED}) == {}
    assert read({}, "copy.csv") == {"a.png": 9}
    assert read({counts: PREDICTED, f"{home}run.json": run(PREDICTED)}) == {}
    assert read({counts: PREDICTED.replace(",9,8", ",7,8")}) == {"a.png": 7}
    assert read({"manual.csv": "image,count\na.png,3"}) == {"a.png": 3}


@pytest.mark.parametrize("odd", ["c_RGB", "images/c", "old/images/c", "old/c_rgb"])
def test_one_odd_name_does_not_change_how_the_rest_is_read(read, odd):
    files = {}
    for stem in ("a", odd):
        files |= {f"{stem}.png": PHOTO, f"{stem}.json": labelme(f"{stem.split('/')[-1]}.png")}
    assert read(files) == {"a.png": [[30, 10]], f"{odd}.png": [[30, 10]]}


def test_written_files_have_what_their_tools_need_and_no_absolute_path(read, tmp_path, monkeypatch):
    read({"a.png": PHOTO, "x.csv": "image,x,y\nC:\\Users\\me\\a.png,30,10"})
    assert list(leafjax.convert(tmp_path / "x.csv", tmp_path / "y.csv")) == ["a.png"]
    leafjax.convert(tmp_path / "x.csv", tmp_path / "c.json", to="coco", images=tmp_path)
    (thing,) = json.loads((tmp_path / "c.json").read_text())["annotations"]
    assert (thing["segmentation"], thing["bbox"], thing["area"]) == ([], [29, 9, 2, 2], 4)


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_labelme_files_far_from_their_photos_carry_them(tmp_path, suffix):
    photo = tmp_path / f"day1/a{suffix}"
    photo.parent.mkdir()
    tags = PIL.Image.Exif()
    tags[0x0112] = 6 if suffix == ".png" else 1
    PIL.Image.new("RGB", (100, 200) if suffix == ".png" else (200, 100)).save(photo, exif=tags)
    image = writers.Dotted(f"day1/a{suffix}", photo, 200, 100, [[30, 10]])

    def written(out):
        (text,) = writers.labelme([image], "leaf", out).values()
        return json.loads(text)

    near, far = written(tmp_path / "drafts"), written(Path(tmp_path.anchor, "elsewhere"))
    assert (near["imagePath"], near["imageData"]) == (f"../../day1/a{suffix}", None)
    assert far["imagePath"] == photo.name
    assert PIL.Image.open(io.BytesIO(base64.b64decode(far["imageData"]))).size == (200, 100)


@pytest.fixture
def results(read, tmp_path):
    """Reads a results folder in which one table is replaced."""
    tables = {
        "counts.csv": PREDICTED + "b.png,2,1,3,2,\nc.png,,,,,unreadable\n",
        "points.csv": "image,x,y,score\na.png,30.0,10.5,0.5\na.png,5.25,6,0.4\nb.png,7,8,0.9\n",
    }
    read({"a.png": PHOTO, "b.png": PHOTO, "c.png": PHOTO} | tables)
    record = {
        "program": "leafjax",
        "task": "count",
        "files": list(tables),
        "tables": [hashlib.sha256(text.encode()).hexdigest() for text in tables.values()],
        "predicted": record_of(tmp_path),
    }
    return lambda name, text: read({"run.json": record, name: text})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("counts.csv", "\ufeffimage;count;low;high\r\nb.png;2,0;1;3\r\na.png;9;8;10\r\nc.png;;;"),
        ("counts.csv", "image,genotype,count\na.png,Col-0,9\nb.png,phyB,2"),
        ("counts.csv", "image,count\na.png,9\nb.png,"),
        ("points.csv", "image;x;y;score\nb.png;7;8;0,9\na.png;5,25;6;0,4\na.png;30;10,5;0,5"),
        ("points.csv", "image,x,y\nb.png,7,8"),
    ],
)
def test_predictions_that_were_only_saved_again_stay_predictions(results, caplog, name, text):
    assert results(name, text) == {}
    assert "a model's predictions, which are no labels" in caplog.text


def test_rows_that_a_correction_left_alone_are_named(results, caplog):
    assert results("counts.csv", "image,count\na.png,7\nb.png,3") == {"a.png": 7, "b.png": 3}
    assert "flatter" not in caplog.text
    assert results("counts.csv", "image,count\na.png,7\nb.png,2") == {"a.png": 7, "b.png": 2}
    assert "the rows of 1 photos (b.png) that are still the model's own" in caplog.text


def test_a_deleted_point_is_a_correction(results):
    found = results("points.csv", "image,x,y,score\na.png,30,10.5,0.5\nb.png,7,8,0.9")
    assert found == {"a.png": [[30, 10.5]], "b.png": [[7, 8]]}


@pytest.mark.parametrize(("other", "counted"), [("valid", {"valid/images/a.png": []}), ("B", {})])
def test_a_class_may_be_absent_from_one_set(read, caplog, other, counted):
    files = {"data.yaml": "names: [leaf, pod, stem]"}
    for number, folder in enumerate(["train", other]):
        files[f"{folder}/images/a.png"] = PHOTO
        files[f"{folder}/labels/a.txt"] = f"{number} .15 .1 .1 .1"
    assert read(files, only_class="leaf") == {"train/images/a.png": [[30, 10]]} | counted
    assert "There is no class leaf" in caplog.text
    with pytest.raises(LeafjaxError, match="There is no class stem"):
        read({}, only_class="stem")


def voc(image):
    box = "<xmin>20</xmin><ymin>5</ymin><xmax>40</xmax><ymax>15</ymax>"
    thing = f"<object><bndbox>{box}</bndbox></object>"
    return f"<annotation><filename>{image}</filename>{thing}</annotation>"


@pytest.mark.parametrize(("file", "write"), [("a.json", labelme), ("boxes/a.xml", voc)])
def test_a_file_renamed_with_its_photo_is_of_that_photo(read, caplog, file, write):
    for old in ("IMG_1.png", "a.tif"):
        assert read({"a.png": PHOTO, file: write(old)}) == {"a.png": [[30, 10]]}
    assert "each is of the photo with its own name" in caplog.text
    with pytest.raises(LeafjaxError, match="is missing"):
        read({"day2/c.png": PHOTO, file: write("day2/a.png")})
    with pytest.raises(LeafjaxError, match=r"named after a\.png, but names the image b\.png"):
        read({"b.png": PHOTO, file: write("b.png")})


def via(x, **attributes):
    region = {"shape_attributes": {"name": "point", "cx": x, "cy": 10}}
    return {
        "a.png1": {"filename": "a.png", "regions": [region | {"region_attributes": attributes}]}
    }


def test_a_project_and_its_export_count_once_while_they_agree(read):
    files = {"a.png": PHOTO, "project.json": {"_via_img_metadata": via(30)}}
    assert read(files | {"export.json": via(30)}) == {"a.png": [[30, 10]]}
    with pytest.raises(LeafjaxError, match="annotated twice"):
        read({"export.json": via(31)})


def test_any_attribute_of_via_may_be_the_class(read):
    export = via(30, light="sun", organ="leaf")
    export["a.png1"]["regions"] += via(50, light="sun", organ="pod")["a.png1"]["regions"]
    assert read({"a.png": PHOTO, "via.json": export}, only_class="leaf") == {"a.png": [[30, 10]]}


def test_fractions_are_not_taken_for_pixels(read):
    with pytest.raises(LeafjaxError, match="seem to be fractions"):
        read({"a.png": PHOTO, "points.csv": "image,x,y\na.png,0.15,0.1\na.png,0.9,1"})


@pytest.mark.parametrize("track", [1, 7])
def test_a_tracked_box_is_no_triangle(read, track):
    files = {"a.png": PHOTO, "a.txt": f"0 .15 .1 .1 .1 .83 {track}"}
    assert read(files) == {}
    assert read({}, "a.txt") == {"a.png": [[30, 10]]}


@pytest.mark.parametrize(("ours", "theirs"), [("photos", "trial"), ("trial", "images")])
def test_a_plain_folder_of_photos_may_have_another_name(read, ours, theirs):
    files = {f"{ours}/a.png": PHOTO, "x.json": coco(name=f"{theirs}/a.png")}
    assert read(files) == {f"{ours}/a.png": [[30, 10]]}
    with pytest.raises(LeafjaxError, match="is missing"):
        read({f"{theirs}/notes.md": ""})


def test_a_whole_path_on_this_computer_means_that_photo_or_its_copy(read, tmp_path):
    table = f"image,count\n{tmp_path / 'control/a.png'},3"
    files = {"control/a.png": PHOTO, "salt/a.png": PHOTO, "salt/counts.csv": table}
    assert read(files, "salt") == {"salt/a.png": 3}
    PIL.Image.new("RGB", (200, 100), "green").save(tmp_path / "control/a.png")
    with pytest.raises(LeafjaxError, match="is missing from this folder"):
        read({}, "salt")


def test_points_of_one_name_in_two_folders_are_not_added_up(read):
    with pytest.raises(LeafjaxError, match="annotated twice"):
        read({"a.png": PHOTO, "x.csv": "folder,image,x,y\nday1,a.png,3,4\nday2,a.png,5,6"})
