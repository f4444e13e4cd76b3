"""On an accelerator, networks see many images at a time. That changes no result."""

import numpy as np
import pytest

import leafjax
from leafjax.models import inference
from leafjax.models.folder import save_model
from leafjax.models.predict import Decoded, within_memory
from leafjax.synthetic.rosettes import generate_rosette, generate_scene

from scenes.fields import generate_field
from scenes.mosaics import write_mosaic
from scenes.trays import generate_tray


@pytest.fixture
def calls(monkeypatch):
    """The batch size of each call of a network."""
    sizes = []
    for eigen, apply in inference._COMPILED.items():

        def spy(*given, apply=apply):
            sizes.append(len(given[4]))
            return apply(*given)

        monkeypatch.setitem(inference._COMPILED, eigen, spy)
    return sizes


@pytest.fixture
def compare(request, calls):
    def compare(images, **options):
        alone, singles = leafjax.count(images, **options), calls.copy()
        calls.clear()
        request.getfixturevalue("batched")
        together = leafjax.count(images, **options)
        assert set(singles) == {1} and len(calls) <= len(singles) / 2
        assert all(size.bit_count() == 1 for size in calls)
        for first, second in zip(alone, together, strict=True):
            assert (first.image, first.count, first.flags) == (
                second.image,
                second.count,
                second.flags,
            )
            if first.count:
                np.testing.assert_allclose(
                    np.sort(first.points, 0), np.sort(second.points, 0), atol=0.05
                )
        return together

    return compare


def test_plants_empty_pots_neighbours_and_a_broken_file(compare, tmp_path):
    plants = [generate_rosette(n, seed=5, size=200 + 9 * n).image for n in range(10)]
    bare = [generate_scene(np.random.default_rng(n), bare=True).image for n in range(2)]
    (tmp_path / "broken.png").touch()
    rows = compare(
        [
            *plants[:5],
            bare[0],
            tmp_path / "broken.png",
            np.hstack([plants[0]] * 2),
            *plants[5:],
            bare[1],
        ]
    )
    assert all(
        map(
            tuple.__contains__,
            (row.flags for row in rows[5:]),
            ("no plant", "unreadable", "several plants"),
        )
    )


def test_a_tray(compare):
    assert len(compare(generate_tray(0, (3, 3), empty={(1, 1), (2, 3)})[0], tray=True)) == 9


def test_whole_images_of_several_shapes(compare, tiny, random_model):
    images = [generate_rosette(n, size=96).image[: 96 - 40 * (n % 2)] for n in range(7)]
    compare(images, model=random_model(tiny().model))


def test_fields_and_one_that_is_too_large(compare, field_model, crop, monkeypatch):
    images = [generate_field(crop, n, (150, 150 + 5 * n))[0] for n in range(7)]
    compare(images, model=field_model)
    scale = leafjax.load_model(field_model).counter.scale
    monkeypatch.setattr(
        "leafjax.models.field.prediction._MOST_WORKING_PIXELS", 150 * 178 * scale**2
    )
    rows = leafjax.count(images, model=field_model)
    assert [row.flag for row in rows] == [""] * 6 + ["unsuitable for the model"]


def test_the_tiles_of_plots(compare, field_model, crop, tmp_path):
    write_mosaic(tmp_path, generate_field(crop, 3, (200, 400))[0], (1, 8))
    compare(tmp_path / "field.tif", model=field_model, plots=tmp_path / "plots.geojson")


def test_a_batch_of_large_photos_is_not_decoded_all_at_once():
    taken = []

    def decoded():
        for n in range(7):
            taken.append(n)
            yield n, Decoded(np.broadcast_to(np.uint8(0), (4000, 5000, 3)))

    assert [(len(batch), len(taken)) for batch in within_memory(decoded())] == [
        (3, 3),
        (3, 6),
        (1, 7),
    ]


def test_evaluation_runs_the_network_once_for_each_photo(
    tiny, random_model, rosettes, calls, tmp_path
):
    save_model(random_model(tiny().model), tmp_path / "model")
    assert leafjax.evaluate(tmp_path / "model", rosettes, tmp_path / "out")["n"] == len(calls) == 16
