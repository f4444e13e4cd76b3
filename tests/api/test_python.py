import importlib.metadata
import re

import bs4
import jax
import jax.numpy as jnp
import numpy as np
import PIL.Image
import pytest

import leafjax
from leafjax.models.rosette.closeups import closeup_of
from leafjax.synthetic.rosettes import generate_rosette


@pytest.fixture(scope="module")
def plants():
    return [generate_rosette(index, seed=3).image for index in range(2)]


def test_every_form_of_an_image_gives_the_same_points(plants):
    expected = [row.points for row in leafjax.count(plants)]
    turned = [PIL.Image.fromarray(np.rot90(image)) for image in plants]
    for picture in turned:
        picture.getexif()[0x0112] = 6
    for given in (jnp.asarray(np.stack(plants)), map(jnp.asarray, plants), turned):
        for row, points in zip(leafjax.count(given), expected, strict=True):
            np.testing.assert_array_equal(row.points, points)
    (made,) = leafjax.predict(leafjax.load_model(), turned[0])
    np.testing.assert_array_equal(made.points, expected[0])


def test_no_photos_give_no_rows():
    assert leafjax.count([]) == []
    assert list(leafjax.count([]).to_frame())[:2] == ["image", "count"]


def test_the_frame_and_the_picture_of_a_plant_and_a_broken_file(plants, tmp_path):
    PIL.Image.fromarray(plants[0]).save(tmp_path / "a.png")
    (tmp_path / "b & 'c'.png").touch()
    rows = leafjax.count(tmp_path)
    frame = rows.to_frame()
    assert frame["count"].isna().tolist() == [False, True]
    assert frame.loc[0, ["count", "area"]].tolist() == [rows[0].count, rows[0].traits.area]
    good, broken = bs4.BeautifulSoup(rows._repr_html_(), "html.parser").find_all("figure")
    assert good.path["d"].count("M") == rows[0].detected > 0
    assert not broken.svg and "b & 'c'.png" in broken.text and "unreadable" in broken.text


def test_the_version(exit_status, capsys):
    assert exit_status("--version") == 0
    assert capsys.readouterr().out == f"leafjax {importlib.metadata.version('leafjax')}\n"
    assert leafjax.__version__ == importlib.metadata.version("leafjax")


def test_the_page_on_networks_runs_and_lists_the_kernels(repository):
    page, names = (repository / "docs/networks.md").read_text(), {}
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], names)
    assert {len(leaf) for leaf in jax.tree.leaves(names["gradients"])} == {2}
    listed = re.findall(r"`(\w+)`", page.partition("## Kernels")[2])
    assert sorted(listed) == sorted(leafjax.ops.__all__)
    assert all(callable(getattr(leafjax.ops, name)) for name in listed)


def test_a_loaded_network_counts_a_plain_batch(plants):
    module, variables = leafjax.network(model := leafjax.load_model())
    (made,) = leafjax.predict(model, plants[0])
    closeup = closeup_of(plants[0], made.plant, model.counter.closeup)
    count = jax.jit(module.apply)(variables, closeup[None])["count"][0]
    assert count == pytest.approx(made.estimate, abs=1e-3)
    with pytest.raises(leafjax.LeafjaxError, match="several steps"):
        leafjax.network("autocount")
