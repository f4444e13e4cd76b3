import json
import logging

import numpy as np
import PIL.Image
import pytest

import leafjax
from leafjax import LeafjaxError

DOT = {"shape_attributes": {"name": "point", "cx": 30, "cy": 10}, "region_attributes": {}}
BOX = {"shape_attributes": {"name": "rect", "x": 20, "y": 5, "width": 20, "height": 10}}


def via(**regions):
    return {f"{n}.png1": {"filename": f"{n}.png", "regions": r} for n, r in regions.items()}


def task(image, *annotations):
    return {"data": {"image": image}, "annotations": list(annotations)}


def result(**value):
    return {"result": [{"original_width": 200, "original_height": 50, "value": value}]}


def shapes(*each):
    listed = [
        {"shape_type": kind, "points": points, "label": label} for kind, points, label in each
    ]
    return {"imagePath": "a.png", "shapes": listed}


def coco(**annotation):
    return {
        "images": [{"id": 7, "file_name": "a.png"}],
        "annotations": [{"image_id": 7} | annotation],
    }


# Each is one object at x = 30, y = 10 in the 200 x 50 image a.png.
ONE_OBJECT = {
    "via2.json": via(a=[DOT]),
    "via1.json": via(a={"0": BOX}),
    "via project.json": {"_via_settings": {}, "_via_img_metadata": via(a=[DOT, BOX])},
    "via.csv": "filename,region_shape_attributes\na.png,"
    '"{""name"":""circle"",""cx"":30,""cy"":10}"',
    "cvat.xml": '<annotations><image name="a.png"><points points="30,10"/></image></annotations>',
    "cvat polygon.xml": '<annotations><image name="a.png">'
    '<polygon points="20,0;21,0;22,0;40,0;40,20;20,20"/></image></annotations>',
    "labelme.json": shapes(("circle", [[30, 10], [99, 10]], "head")),
    "studio.json": [task("/data/upload/3/0a1b2c3d-a.png", result(x=15, y=20))],
    "studio twice.json": [
        task("/data/local-files/?d=x/a.png", result(x=1, y=1), result(x=15, y=20))
    ],
    "studio turned.json": [task("a.png", result(x=17.5, y=0, width=10, height=20, rotation=90))],
    "coco keypoints.json": coco(keypoints=[0, 0, 0, 30, 10, 1], bbox=[0, 0, 9, 9]),
    "coco boxes.json": coco(bbox=[20, 5, 20, 10]),
    "a.xml": "<CellCounter_Marker_File><Marker_Type><Marker><MarkerX>30</MarkerX>"
    "<MarkerY>10</MarkerY></Marker></Marker_Type></CellCounter_Marker_File>",
    "voc.xml": "<annotation><filename>a.png</filename><object><bndbox><xmin>20</xmin>"
    "<ymin>5</ymin><xmax>40</xmax><ymax>15</ymax></bndbox></object></annotation>",
    "Results.csv": " ,Label,X,Y\n1,a.png:0010-0030,30.000,10.000",
    "summed.csv": "image,x,y\n,-,-\na.png,30,10\nTotal,30,10",
    "a.csv": "index,axis-0,axis-1\n0.0,10.0,30.0",
    "a.txt": "0 0.15 0.2 0.1 0.1\n",
    "A.TXT": "0 0.1 0.1 0.2 0.1 0.2 0.3 0.1 0.3",
    "wheat 2020.csv": 'image_id,bbox\na,"[20, 5, 20, 10]"',
    "wheat 2021.csv": "image_name,BoxesString\na.png,20 5 40 15",
    "excel.csv": "\ufeffTrial 7;;\n\nIMAGE;Y;X\nC:\\photos\\A.PNG;10,0;30,0\n;;\n",
}


@pytest.fixture
def convert(tmp_path):
    (tmp_path / "photos").mkdir()
    for name in "abc":
        PIL.Image.new("RGB", (200, 50)).save(tmp_path / f"photos/{name}.png")

    def convert(name, content, **options):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_text(text, encoding="utf-8")
        options = {"images": tmp_path / "photos", "out": tmp_path / "out.csv"} | options
        return {
            n: p.round(3).tolist() for n, p in leafjax.convert(tmp_path / name, **options).items()
        }

    return convert


@pytest.mark.parametrize("name", ONE_OBJECT)
def test_every_format_gives_the_same_point(convert, name):
    assert convert(name, ONE_OBJECT[name]) == {"a.png": [[30, 10]]}


def test_a_mask_gives_the_centre_of_each_blob(tmp_path):
    mask = np.zeros((9, 9), np.uint8)
    mask[1:3, 1:3] = mask[6, 4:7] = 255
    PIL.Image.fromarray(mask).save(tmp_path / "a.png")
    assert leafjax.convert(tmp_path / "a.png", tmp_path / "out.csv")["a"].tolist() == [
        [2, 2],
        [5.5, 6.5],
    ]


def test_only_an_image_that_was_looked_at_is_empty(convert, tmp_path):
    assert list(convert("via.json", via(a=[DOT], b=[], c=[BOX]))) == ["a.png"]
    tasks = [
        task("a.png"),
        task("b.png", {"result": []}),
        task("c.png", {"result": [], "was_cancelled": True}),
    ]
    assert convert("studio.json", tasks) == {"b.png": []}
    assert (tmp_path / "out.csv").read_text() == "image,x,y\nb.png,,\n"


def test_classes_are_picked_or_pooled_aloud(convert, caplog):
    both = shapes(("point", [[1, 2]], "Head"), ("point", [[3, 4]], "weed"))
    with caplog.at_level(logging.WARNING):
        assert convert("a.json", both) == {"a.png": [[1, 2], [3, 4]]}
    assert "Pooled 2 classes: Head (1), weed (1)" in caplog.text
    assert convert("a.json", both, only_class="head") == {"a.png": [[1, 2]]}
    with pytest.raises(LeafjaxError, match=r"no class ear.*Head"):
        convert("a.json", both, only_class="ear")


@pytest.mark.parametrize("to", ["labelme", "cvat", "via", "coco"])
def test_written_files_read_back(convert, tmp_path, to):
    (tmp_path / "photos/c.png").rename(tmp_path / "photos/=<&>.png")
    table = "image,x,y\na.png,1,2\na.png,3,4\n'=<&>.png,5,6\n"
    points = convert("points.csv", table, to=to, out=tmp_path / "written")
    assert len(points) == 2
    again = leafjax.convert(tmp_path / "written", tmp_path / "back.csv", images=tmp_path / "photos")
    assert {name: each.tolist() for name, each in again.items()} == points


def test_corrections_and_inputs_are_not_overwritten(convert, tmp_path):
    options = {"to": "labelme", "out": tmp_path / "photos"}
    convert("points.csv", "image,x,y\na.png,1,2\n", **options)
    convert("points.csv", "image,x,y\na.png,3,4\n", **options)
    corrected = (tmp_path / "photos/a.json").read_text().replace("3.0", "5.0")
    (tmp_path / "photos/a.json").write_text(corrected)
    with pytest.raises(LeafjaxError, match=r"a\.json is not as leafjax wrote it"):
        convert("points.csv", "image,x,y\na.png,9,9\n", **options)
    with pytest.raises(LeafjaxError, match=r"points\.csv is not as leafjax wrote it"):
        convert("export.csv", "image,x,y\na.png,7,7\n", out=tmp_path / "points.csv")
    assert (tmp_path / "photos/a.json").read_text() == corrected
    assert (tmp_path / "points.csv").read_text() == "image,x,y\na.png,9,9\n"
    with pytest.raises(LeafjaxError, match="is the input"):
        convert("out.csv", "image,x,y\na.png,1,2\n")


def test_two_exports_of_one_image_are_refused(tmp_path):
    for name in ("via2.json", "cvat.xml"):
        (tmp_path / name).write_text(c if isinstance(c := ONE_OBJECT[name], str) else json.dumps(c))
    with pytest.raises(LeafjaxError, match="annotated twice"):
        leafjax.convert(tmp_path, tmp_path / "out.csv")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("cut.json", '{"images": [', "Cannot read"),
        ("deep.json", "[" * 100_000, "Cannot read"),
        ("cut.xml", "<annotations><image", "Cannot read"),
        ("other.json", {"settings": 1}, "Found no annotations"),
        ("lacking.json", coco(), "lacks 'bbox'"),
        ("nan.json", coco(bbox=[float("nan"), 0, 1, 1]), "no number"),
        ("video.xml", "<annotations><track/></annotations>", "CVAT for images"),
        ("stranger.csv", "image,x,y\nz.png,1,2", "'z.png' is missing"),
        ("a.txt", "0 30 10 5 5", "fractions"),
    ],
)
def test_bad_files_name_their_fault(convert, name, content, cause):
    with pytest.raises(LeafjaxError, match=cause):
        convert(name, content)


@pytest.mark.real_data
def test_real_exports_give_the_expected_points(real_data, tmp_path, table, exit_status):
    # The table counts keypoints. The first battery lies at the mean of its five.
    objects = {
        "coco/keypoints_cloth.json": {"points": 5},
        "coco/keypoints_battery.json": {"points": 34, "first_x": 271.15, "first_y": 104.458},
    }
    for listed in table(real_data / "formats/expected.csv"):
        expected = listed | objects.get(listed["file"], {})
        assert (
            exit_status(
                "convert", real_data / "formats" / expected["file"], "--out", tmp_path / "p.csv"
            )
            == 0
        )
        rows = [row for row in table(tmp_path / "p.csv") if row["x"]]
        first = [float(rows[0][axis]) - float(expected[f"first_{axis}"]) for axis in "xy"]
        assert len(rows) == int(expected["points"]), expected["file"]
        assert first == pytest.approx([0, 0], abs=1e-3), expected["file"]
        assert expected["first_image"] in ("", rows[0]["image"])
