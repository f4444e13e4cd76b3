"""With DINOv2's real weights."""

import json

import cv2
import numpy as np
import PIL.Image
import pytest

import leafjax
from leafjax.data.matching import match_points, point_f1
from leafjax.io.files import write_csv
from leafjax.models.autocount.thresholds import FeatureClass

from scenes.fields import generate_field

pytestmark = pytest.mark.download


def write_photos(folder, crop, dotted, others):
    folder.mkdir()
    fields = [generate_field(crop, n, (320, 320)) for n in range(dotted + others)]
    for number, (image, _) in enumerate(fields):
        PIL.Image.fromarray(image).save(folder / f"{number}.png")
    dots = [(f"{n}.png", *point) for n in range(dotted) for point in fields[n][1].tolist()]
    write_csv(folder / "points.csv", [("image", "x", "y"), *dots])


def test_one_dotted_photo_makes_a_model_that_adapts(crop, tmp_path):
    crop, data, out = crop._replace(radius=11.0, cover=0.1), tmp_path / "data", tmp_path / "model"
    write_photos(data, crop, 1, 3)
    model, metrics = leafjax.train(data, out, kind="field")
    assert (model.counter.name, model.doubt, metrics["f1"] > 0.9) == ("frozen", None, True)
    assert (
        "dinov2"
        in json.loads((out / "run.json").read_text())["model"]["config"]["backbone"]["weights"]
    )
    assert (out / "weights.safetensors").stat().st_size < 50e6

    image, points = generate_field(crop, 9, (320, 320))
    rows = leafjax.count([image, cv2.resize(image, None, fx=2, fy=2), image // 8], model=out)
    assert [row.count for row in rows] == pytest.approx([len(points)] * 3, rel=0.12)
    assert rows[0].low <= len(points) <= rows[0].high
    assert ["unlike the training data" in row.flags for row in rows] == [False, False, True]
    assert rows[0].prediction.estimate == next(leafjax.predict(model, image)).estimate

    noise = np.random.default_rng(0).integers(image.max(), size=image.shape, dtype=np.uint8)
    assert next(leafjax.predict(model, noise)).novelty > 1

    with (data / "points.csv").open("a") as file:
        file.write("0.png,5,5\n")
    with pytest.raises(leafjax.LeafjaxError, match="holds a model already"):
        leafjax.train(data, out)


@pytest.mark.real_data
def test_green_pears_among_green_leaves_are_counted_from_one_click(real_data, tmp_path, table):
    dots = table(real_data / "pear/points.csv")
    rows = [row for row in table(real_data / "pear/counts.csv") if row["split"] == "train"]
    rows = [row for row in rows if int(row["count"]) >= 12][:4]
    click = next((float(d["x"]), float(d["y"])) for d in dots if d["image"] == rows[0]["image"])
    files = [real_data / "pear/images" / row["image"] for row in rows]
    counted, model, _ = leafjax.autocount(files, tmp_path, examples=[click])
    assert isinstance(model.counter.organs, FeatureClass)
    matches = []
    for own, row in zip(counted, rows, strict=True):
        true = np.array([(d["x"], d["y"]) for d in dots if d["image"] == row["image"]], float)
        points = own.prediction.points
        matches.append(match_points(points, np.ones(len(points)), true, 21))  # a pear's radius
    assert point_f1(matches) > 0.7
    assert leafjax.count(files[0], model=tmp_path / "model")[0].count == counted[0].count


@pytest.mark.real_data
def test_the_lettuces_of_an_orthomosaic_are_counted_plot_by_plot(real_data):
    folder = real_data / "formats/orthomosaic/pliman"
    rows = leafjax.autocount(folder / "lettuce.tif", plots=folder / "lettuce_plots.geojson").rows
    # These counts are model-labelled.
    assert [row.count for row in rows] == pytest.approx([13, 16, 16, 16, 16, 15], abs=1)
