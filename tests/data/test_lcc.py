import logging

import numpy as np
import PIL.Image
import pytest
import scipy

from leafjax import LeafjaxError
from leafjax.data.dataset import check_samples
from leafjax.data.fingerprints import Photos
from leafjax.data.loading import DataConfig, load_samples, read_samples
from leafjax.synthetic.rosettes import generate_rosette


def write_set(folder, *, parts=("centers", "table"), transposed=False, mode="L", width=96):
    """Three photos in the challenge's layout; returns the pixel of each dot."""
    folder.mkdir(parents=True)
    truth, rows = [], []
    for index in range(3):
        stem = folder / f"plant{20 * index + 3:04d}"
        image, labels, points = generate_rosette(index, seed=len(folder.name), size=96)
        image, labels = (
            np.pad(a, [(0, 0), (0, width - 96), (0, 0)][: a.ndim]) for a in (image, labels)
        )
        PIL.Image.fromarray(image).convert("RGBA").save(f"{stem}_rgb.png")
        marks = np.zeros((*labels.shape, 3), np.uint8)
        marks[points[:, 1].astype(int), points[:, 0].astype(int)] = (0, 0, 255)
        pictures = {
            "centers": PIL.Image.fromarray(marks.swapaxes(0, 1) if transposed else marks).convert(
                mode
            ),
            "label": PIL.Image.fromarray(labels.astype(np.uint8)).convert("P"),
            "fg": PIL.Image.fromarray(labels > 0),
        }
        for part in pictures.keys() & parts:
            pictures[part].save(f"{stem}_{part}.png")
        if "label" in parts and "centers" not in parts:
            centres = scipy.ndimage.center_of_mass(labels > 0, labels, np.unique(labels)[1:])
            points = np.flip(centres, axis=1) + 0.5
        truth.append(sorted(points.astype(int).tolist()))
        rows.append(f"{stem.name}_rgb.png,{len(points)}\n")
    if "table" in parts:
        (folder / f"{folder.name}.csv").write_text("".join(rows))
    return truth


def dots(samples):
    return [sorted(sample.points.astype(int).tolist()) for sample in samples]


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "P"])
def test_centre_images_of_any_mode(tmp_path, mode):
    truth = write_set(tmp_path / "A1", mode=mode)
    samples = read_samples(tmp_path / "A1")
    assert dots(samples) == truth
    assert [sample.count for sample in samples] == list(map(len, truth))


@pytest.mark.parametrize("width", [96, 150])
@pytest.mark.parametrize("masks", [(), ("fg",)])
def test_transposing_is_settled_from_the_data_for_each_folder(tmp_path, caplog, masks, width):
    parts = ("centers", "table", *masks)
    truth = write_set(tmp_path / "A1", transposed=True, parts=parts, width=width)
    truth += write_set(tmp_path / "A4", parts=parts, width=width)
    with caplog.at_level(logging.INFO):
        assert dots(read_samples(tmp_path)) == truth
    first, second = caplog.messages
    assert "A1: the centre images are transposed" in first
    assert "A4: the centre images are not transposed" in second


def test_leaf_masks_alone_give_counts_centres_and_sizes(tmp_path):
    truth = write_set(tmp_path / "A2", parts=("label",))
    samples = read_samples(tmp_path)
    assert dots(samples) == truth
    assert all(s.count == len(s.points) and s.plant_side > 10 for s in samples)


def test_sets_are_chosen_by_name_and_only_a4_names_its_plants(tmp_path):
    for name in ("A1", "A2", "A4"):
        write_set(tmp_path / "training" / name, parts=("table",))
    samples = read_samples(tmp_path, ["a1", "A4"])
    assert [(s.set_name, s.plant) for s in samples] == [("A1", None)] * 3 + [("A4", "2")] * 3
    assert samples[0].name == "training/A1/plant0003_rgb.png"
    with pytest.raises(LeafjaxError, match="no set A3"):
        read_samples(tmp_path, ["A3"])


def test_the_tfds_builder_gives_the_readers_samples_and_notices_changes(tmp_path, repository):
    write_set(tmp_path / "A4", parts=("centers", "table", "fg"), transposed=True)
    write_set(tmp_path / "A5", parts=())
    config = DataConfig(path=str(tmp_path), builder=str(repository / "datasets" / "lcc.py"))
    built, read = check_samples(load_samples(config)), check_samples(read_samples(tmp_path))
    assert [sample.fingerprint for sample in built] == [sample.fingerprint for sample in read]
    for ours, theirs in zip(read, built, strict=True):
        for field in ("set_name", "count", "points", "plant", "plant_side"):
            np.testing.assert_equal(getattr(theirs, field), getattr(ours, field))
    assert [sample.split for sample in built] == ["train"] * 3 + ["test"] * 3

    (tmp_path / "A4" / "A4.csv").write_text("plant0003_rgb.png,99\n")
    assert load_samples(config)[0].count == 99


@pytest.mark.real_data
def test_the_official_a4_agrees_with_its_reduced_copy(real_data):
    reduced = check_samples(read_samples(real_data / "a4"))
    by_name, known = (
        {sample.name: sample for sample in reduced},
        Photos(s.fingerprint for s in reduced),
    )
    official = check_samples(read_samples(real_data / "lcc" / "training"))
    assert len(official) == 102
    for sample in official:
        copy = by_name[known.original_of(sample.fingerprint).name]
        assert (sample.count, sample.plant) == (copy.count, copy.plant)
        gaps = np.linalg.norm(copy.points[:, None] - sample.points * 256 / 441, axis=-1)
        assert gaps.min(axis=1).max() < 3
    unseen = check_samples(read_samples(real_data / "lcc" / "testing"))
    assert not any(known.original_of(sample.fingerprint) for sample in unseen)
