import json
import shutil

import chex
import pytest

import leafjax
from leafjax.models.folder import BUNDLED, save_model
from leafjax.synthetic.rosettes import generate_rosette


@pytest.fixture
def folder(tmp_path, tiny, random_model):
    save_model(random_model(tiny().model), tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", ["fused", "drn", "msr", "baseline"])
def test_round_trip(name, tmp_path, tiny, random_model):
    model = random_model(tiny(name).model)
    save_model(model, tmp_path)
    loaded = leafjax.load_model(tmp_path)
    assert loaded.counter == model.counter
    chex.assert_trees_all_equal(loaded.variables, model.variables)


@pytest.mark.parametrize("file", ["model.json", "weights.safetensors"])
def test_a_truncated_file_is_refused(folder, file):
    (folder / file).write_bytes((folder / file).read_bytes()[:-20])
    with pytest.raises(leafjax.LeafjaxError, match="not a whole model folder"):
        leafjax.load_model(folder)


def test_an_unknown_name_lists_the_bundled_models():
    with pytest.raises(leafjax.LeafjaxError, match=r"no model roset\..*generated, rosette"):
        leafjax.load_model("roset")


def test_a_newer_format_and_foreign_weights_are_refused(folder):
    description = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(description | {"format_version": 99}))
    with pytest.raises(leafjax.LeafjaxError, match="newer leafjax"):
        leafjax.load_model(folder)
    description["config"]["width"] = 9
    (folder / "model.json").write_text(json.dumps(description))
    with pytest.raises(leafjax.LeafjaxError, match="do not fit"):
        leafjax.load_model(folder)


def test_the_thresholds_in_a_folder_decide_its_counts(tmp_path):
    folder, image = (
        shutil.copytree(BUNDLED / "rosette", tmp_path / "own"),
        generate_rosette(3).image,
    )
    description = json.loads((folder / "model.json").read_text())

    def counted(**changes):
        config = description["config"] | {
            "thresholds": description["config"]["thresholds"] | changes
        }
        (folder / "model.json").write_text(json.dumps(description | {"config": config}))
        return leafjax.count(image, model=folder)[0]

    assert counted().detected > 0
    assert counted(least_peak=1.0).detected == 0
    assert "no plant" in counted(least_evidence=2.0, strong_evidence=2.0).flags
    with pytest.raises(leafjax.LeafjaxError, match=r"(?s)not a whole model folder.*least_peak"):
        counted(least_peak=-1)
