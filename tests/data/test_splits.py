import numpy as np
import pytest

from leafjax import LeafjaxError
from leafjax.data.dataset import CheckedSample
from leafjax.data.fingerprints import Photos, fingerprint
from leafjax.data.splits import SplitConfig, assign_folds, make_split
from leafjax.synthetic.rosettes import generate_rosette


def dataset(number, set_name=lambda i: "A", picture=lambda i: i, **columns):
    photos = []
    for i in range(number):
        values = {name: column(i) for name, column in columns.items()}
        pixels = np.random.default_rng(picture(i)).integers(256, size=(8, 8, 3), dtype=np.uint8)
        values["fingerprint"] = fingerprint(f"{i}.png", pixels)
        photos.append(CheckedSample(f"{i}.png", b"", set_name(i), 1, **values))
    return photos


def plants(samples):
    return {sample.plant for sample in samples}


@pytest.mark.parametrize("seed", range(5))
def test_folds_cover_the_data_once_and_no_plant_is_on_two_sides(seed):
    rng = np.random.default_rng(seed)
    photos = dataset(90, plant=lambda i: str(rng.integers(13)))
    splits = [make_split(photos, SplitConfig(seed=seed), fold) for fold in range(4)]
    assert sorted(s.name for split in splits for s in split.test) == sorted(s.name for s in photos)
    for train, validation, test, _ in splits:
        assert train and validation and test
        assert len(train) + len(validation) + len(test) == 90
        assert sum(len(plants(part)) for part in (train, validation, test)) == len(plants(photos))


def test_the_datas_own_folds_are_kept_unless_the_split_is_by_image():
    photos = dataset(40, plant=lambda i: str(i // 4), fold=lambda i: i // 8 + 1)
    assert assign_folds(photos, SplitConfig()) == {sample: sample.fold for sample in photos}
    with pytest.raises(LeafjaxError, match=r"no fold 0; the data has \[1, 2, 3, 4, 5\]"):
        make_split(photos, SplitConfig(), 0)
    random = make_split(photos, SplitConfig(by="image"), 0)
    assert len(random.test) == 10
    assert plants(random.test) & plants(random.train)


def test_every_set_is_in_every_fold_and_in_validation():
    photos = dataset(48, set_name=lambda i: "small" if i < 8 else "large")
    for fold in range(4):
        split = make_split(photos, SplitConfig(), fold)
        assert sum(sample.set_name == "small" for sample in split.test) == 2
        assert {sample.set_name for sample in split.validation} == {"small", "large"}


def test_repeated_photos_stay_together():
    photos = dataset(24, picture=lambda i: i % 12)
    by_sample = assign_folds(photos, SplitConfig())
    folds = [by_sample[sample] for sample in photos]
    assert folds[:12] == folds[12:]


def test_the_split_column_is_honoured():
    photos = dataset(12, split=lambda i: ("train", "validation", "test")[i % 3])
    split = make_split(photos, SplitConfig(), None)
    assert [{s.split for s in part} for part in split[:3]] == [{"train"}, {"validation"}, {"test"}]


def test_smaller_training_sets_are_nested_and_share_their_test_images():
    photos = dataset(40)
    small, large = (make_split(photos, SplitConfig(train_size=size), 0) for size in (5, 12))
    assert small.train == large.train[:5]
    assert (small.test, small.validation) == (large.test, large.validation)
    with pytest.raises(LeafjaxError, match="Cannot train on 39"):
        make_split(photos, SplitConfig(train_size=39), 0)


def test_one_image_is_too_few():
    with pytest.raises(LeafjaxError, match="Too few"):
        make_split(dataset(1), SplitConfig(), None)


def test_a_photo_is_known_when_renamed_or_reduced_but_not_by_its_name_alone():
    image, other = (generate_rosette(index).image for index in range(2))
    known = Photos([fingerprint("A1/plant1_rgb.png", image)])
    reduced = image.reshape(128, 2, 128, 2, 3).mean(axis=(1, 3)).astype(np.uint8)
    assert known.original_of(fingerprint("renamed.png", image))
    assert known.original_of(fingerprint("plant1.jpg", reduced))
    assert not known.original_of(fingerprint("A2/plant1_rgb.png", other))


def test_only_the_named_sets_validate():
    photos = dataset(16, set_name=lambda number: "ab"[number % 2])
    split = make_split(photos, SplitConfig(validation_sets=("B",)), None)
    assert [sample.set_name for sample in split.validation] == ["b", "b"]
    assert len(split.train) == 14
