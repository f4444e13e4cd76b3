"""The tutorials run as they are written, on generated photos."""

import re
import shlex

import numpy as np
import PIL.Image
import pytest

import leafjax
from leafjax.api.review import serving

from clients import Client
from scenes.fields import generate_field
from scenes.mosaics import write_mosaic
from scenes.trays import generate_tray


@pytest.fixture
def blocks(repository, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def blocks(page, language):
        text = (repository / "docs/tutorials" / page).read_text()
        return re.findall(rf"```{language}\n(.*?)```", text, re.S)

    return blocks


@pytest.fixture
def follow(blocks, exit_status, monkeypatch):
    """`user` stands in for the time at the review page."""

    def follow(page, user):
        def review(folder, **_):
            with serving(folder) as address:
                user(Client(address))

        monkeypatch.setattr(leafjax, "review", review)
        for command in blocks(page, "sh"):
            assert exit_status(*shlex.split(command)[1:]) == 0, command

    return follow


def test_trays_become_a_comparison(blocks, follow, tmp_path, table):
    (tmp_path / "photos").mkdir()
    (tmp_path / "map.csv").write_text(*blocks("trays.md", "csv"))
    for day in (0, 4, 8, 12):
        ages = {(r + 1, c + 1): 5 + day * (0.4 if (r + c) % 2 else 1) for r, c in np.ndindex(2, 3)}
        image = PIL.Image.fromarray(generate_tray(0, (2, 3), ages=ages)[0])
        image.save(tmp_path / f"photos/tray1_2026-03-{14 + day}.jpg")
    follow("trays.md", lambda page: page.row("tray1_2026-03-14.jpg, row 1, column 1"))
    rates = {
        row["group"]: float(row["leaves_per_day"]) for row in table(tmp_path / "growth/groups.csv")
    }
    assert rates == pytest.approx({"wild type": 1, "mutant": 0.4}, abs=0.25)
    assert float(table(tmp_path / "growth/contrasts.csv")[0]["p"]) < 0.05
    assert (tmp_path / "growth/groups.pdf").exists()


@pytest.mark.download
def test_a_new_crop_becomes_counts_per_plot(follow, crop, tmp_path, table):
    true = {}
    for seed, month in enumerate(("june", "july")):
        image, true[month] = generate_field(crop, seed, (256, 256))[:2]
        write_mosaic(tmp_path, image, (1, 2))
        (tmp_path / "field.tif").rename(tmp_path / f"{month}.tif")
    follow("new-crop.md", lambda page: page.save("Plot P1", points=true["june"].tolist()))
    for month, dots in true.items():
        counts = [int(row["count"]) for row in table(tmp_path / month / "counts.csv")]
        assert counts == pytest.approx([len(dots)] * 2, rel=0.25)


def test_a_changed_model_trains_and_counts(blocks):
    names = {}
    for cell in blocks("notebook.md", "python"):
        exec(cell, names)
    assert type(leafjax.load_model(names["model"]).counter) is names["SquaredDRN"]
    assert (
        names["scores"]["n"] == 8
        and names["scores"]["abs_dic"] < names["scores"]["guessing_the_mean"]["abs_dic"]
    )
