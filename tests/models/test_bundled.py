import dataclasses
import shutil

import cv2
import numpy as np
import pytest

import leafjax
from leafjax.data.geometry import Circle, rescale
from leafjax.data.loading import read_samples
from leafjax.io.images import read_image
from leafjax.models.folder import BUNDLED
from leafjax.models.rosette.prediction import Detection, Search
from leafjax.synthetic.backdrops import Pots, card
from leafjax.synthetic.rosettes import _scene, generate_rosette, generate_scene


@pytest.fixture(scope="module")
def plants():
    return [generate_rosette(index, seed=11, size=384) for index in range(40)]


def counts(images):
    return np.array([row.count for row in leafjax.count(list(images))])


def flagged_share(images, flag):
    return np.mean([flag in row.flags for row in leafjax.count(list(images))])


def test_the_bundled_models_are_whole_and_small(tmp_path):
    for name in ("rosette", "generated", "wheat"):
        assert leafjax.load_model(shutil.copytree(BUNDLED / name, tmp_path / name)).calibration
        assert sum(file.stat().st_size for file in (BUNDLED / name).iterdir()) < 7_000_000


def test_new_generated_plants_are_counted_and_few_are_flagged(plants):
    rows = leafjax.count([plant.image for plant in plants])
    errors = [abs(row.count - len(plant.points)) for row, plant in zip(rows, plants, strict=True)]
    assert np.mean(errors) < 1.0
    assert np.mean([bool(row.flags) for row in rows]) < 0.3


def test_the_count_does_not_follow_the_plants_size_in_the_photo(plants):
    images = [plant.image for plant in plants]
    enlarged = (cv2.resize(image, None, fx=4, fy=4) for image in images)
    far = (np.pad(image, [(300, 100), (150, 500), (0, 0)], constant_values=128) for image in images)
    for others in (enlarged, far):
        assert np.abs(counts(others) - counts(images)).mean() < 0.6


def test_empty_pots_count_zero():
    empty = [generate_scene(np.random.default_rng(seed), bare=True).image for seed in range(40)]
    assert np.mean(counts(empty) == 0) >= 0.95


def test_a_plant_is_counted_though_the_finder_ranks_another_place_first(plants, monkeypatch):
    def misled(self, image, seen):
        return [Detection(Circle(20, 20, 15), 0.3)]

    image = np.pad(plants[0].image, [(80, 0), (80, 0), (0, 0)], constant_values=128)
    expected, model = counts([image])[0], leafjax.load_model()
    hasty = dataclasses.replace(model, counter=model.counter.with_thresholds(second_guesses=0))
    monkeypatch.setattr(Search, "_ranked", misled)
    assert counts([image])[0] == expected > 0
    assert leafjax.count([image], model=hasty)[0].count == 0


def test_two_plants_and_half_a_plant_are_flagged(plants):
    images = [plant.image for plant in plants[:16]]
    assert flagged_share((np.hstack([image, image]) for image in images), "several plants") > 0.9
    assert flagged_share((image[:, :220] for image in images), "cut off by the frame") > 0.8


def test_a_closer_look_flags_more_plants_that_touch_and_no_single_one(plants):
    def pair(seed):
        rng = np.random.default_rng(seed)
        pots = Pots(np.array([160, 160]), 400, in_tray=False)
        return _scene(rng, (320, 320), pots, 45, empty=False, alone=True, touching=1).image

    def flagged(images, model):
        rows = leafjax.count(images, model=model)
        return {n for n, row in enumerate(rows) if "several plants" in row.flags}

    pairs, model = [pair(seed) for seed in range(50)], leafjax.load_model()
    from_afar = dataclasses.replace(model, counter=model.counter.with_thresholds(single_plant=0))
    assert flagged(pairs, model) > flagged(pairs, from_afar)
    singles = [plant.image for plant in plants]
    assert flagged(singles, model) == flagged(singles, from_afar)


def test_a_written_card_is_no_plant():
    cards = [card(np.random.default_rng([1, seed]), (300, 400)) for seed in range(20)]
    assert np.mean(counts(cards) == 0) >= 0.9


@pytest.mark.real_data
def test_another_laboratorys_tray_is_flagged_and_its_empty_pot_counts_zero(real_data):
    tray = read_image(real_data / "tray/arabidopsis_tray.jpg")
    whole, empty, planted = leafjax.count([tray, tray[:430, 1550:1990], tray[540:960, 620:1050]])
    assert "several plants" in whole.flags
    assert (empty.count, planted.flags) == (0, ())


@pytest.mark.real_data
def test_field_photos_are_never_counted_without_a_flag(real_data):
    files = [s.file for name in ("wheat", "sorghum") for s in read_samples(real_data / name)[::10]]
    assert all(row.flags for row in leafjax.count(files))


@pytest.mark.real_data
@pytest.mark.parametrize("zoom", [0.5, 1, 2])
def test_wheat_heads_are_counted_from_half_to_twice_the_models_scale(real_data, zoom):
    samples = [s for s in read_samples(real_data / "wheat") if s.split == "test"][::5]
    rows = leafjax.count([rescale(read_image(s.file), zoom) for s in samples], model="wheat")
    errors = [abs(row.count - sample.count) for row, sample in zip(rows, samples, strict=True)]
    assert sum(errors) < 0.15 * sum(sample.count for sample in samples)
