import numpy as np
import pytest

import leafjax
from leafjax.models.flags import POSITION_DOUBTS
from leafjax.series.tray_turns import find_turn


def tray(seed, shape=(4, 5), noise=0.6):
    rng = np.random.default_rng(seed)
    true = rng.uniform(5, 7, shape)[None] + np.multiply.outer(
        np.arange(0, 14, 2), rng.choice([0.4, 0.8], shape)
    )
    return np.round(true + rng.normal(0, noise, true.shape))


def write(folder, photos, flags=()):
    rows = [
        f"day{2 * n}.jpg,{count:.0f},{dict(flags).get(n, '')},{row + 1},{col + 1}\n"
        for n, counts in enumerate(photos)
        for (row, col), count in np.ndenumerate(counts)
    ]
    (folder / "counts.csv").write_text("image,count,flag,row,col\n" + "".join(rows))


def test_noise_and_harvests_are_no_turn():
    for seed in range(40):
        counts = tray(seed, noise=0.5 + seed / 30)
        counts[1 + seed % 6 :, :, seed % 5] = 0
        counts[4:, : seed % 3] = 0
        assert find_turn(counts) is None


@pytest.mark.parametrize("photos", [slice(4, None), slice(4, 5), slice(4, 6)])
@pytest.mark.parametrize(("shape", "quarters"), [((4, 5), 2), ((5, 5), 1)])
def test_a_turn_is_found_from_counts(photos, shape, quarters):
    for seed in range(5):
        counts = tray(seed, shape, noise=0.4)
        counts[photos] = np.rot90(counts[photos], quarters, axes=(1, 2)).copy()
        assert find_turn(counts) in (4, photos.stop)


def test_one_empty_pot_shows_a_turn_and_metadata_mends_it(tmp_path):
    counts = np.arange(5, 12)[:, None, None] * np.ones((1, 3, 4))
    counts[:3, 0, 1] = counts[3:, 2, 2] = 0
    write(tmp_path, counts)
    with pytest.raises(leafjax.LeafjaxError, match=r"turned round between day4\.jpg and day6\.jpg"):
        leafjax.growth(tmp_path, pattern="day{day}")
    rows = (
        f"day{2 * n}.jpg,{r + 1},{c + 1},p{4 * r + c if n < 3 else 11 - 4 * r - c}\n"
        for n, r, c in np.ndindex(counts.shape)
    )
    (tmp_path / "m.csv").write_text("image,row,col,plant\n" + "".join(rows))
    plants = leafjax.growth(tmp_path, pattern="day{day}", metadata=tmp_path / "m.csv").plants
    assert [(p.plant, p.flag) for p in plants if p.photos != 7] == [("p1", "no plant")]


def test_a_grid_that_changes_shape_stops_growth_whatever_the_layout_lists(tmp_path):
    counts = tray(0)
    write(tmp_path, [*counts[:4], *counts[4:, :, 1:]])
    (tmp_path / "m.csv").write_text("row,col,genotype\n1,1,a\n1,2,b\n")
    for metadata in None, tmp_path / "m.csv":
        with pytest.raises(leafjax.LeafjaxError, match=r"4x5 in day6\.jpg to 4x4 in day8\.jpg"):
            leafjax.growth(tmp_path, pattern="day{day}", metadata=metadata)


@pytest.mark.parametrize("flag", POSITION_DOUBTS)
def test_doubtful_positions_are_left_out_aloud(tmp_path, caplog, flag):
    counts = [np.full((2, 3), 4 + n) for n in range(4)]
    write(tmp_path, [*counts, np.full((2, 4), 7)], {4: f"{flag}; uncertain"})
    plants = leafjax.growth(tmp_path, pattern="day{day}").plants
    assert [(p.rate.value, p.photos) for p in plants] == [(pytest.approx(0.5), 4)] * 6
    assert flag in plants[0].flag
    assert f"Left out 8 counts flagged {flag}, in day8.jpg" in caplog.text
    write(tmp_path, counts, dict.fromkeys(range(4), flag))
    with pytest.raises(leafjax.LeafjaxError, match="Every row is flagged"):
        leafjax.growth(tmp_path, pattern="day{day}")


def test_an_unreadable_photo_of_a_tray_costs_only_its_day(tmp_path, caplog):
    write(tmp_path, [np.full((2, 3), 4 + n) for n in range(4)])
    with (tmp_path / "counts.csv").open("a") as file:
        file.write("day8.jpg,,unreadable,,\n")
    assert [p.photos for p in leafjax.growth(tmp_path, pattern="day{day}").plants] == [4] * 6
    assert "no count, such as day8.jpg" in caplog.text


def grow_with_layout(folder, rows, columns):
    write(folder, [np.array([[4 + 2 * n, 4 + n, 4 + n]] * 2) for n in range(4)])
    lines = [f"{row},{col},line{col}" for row in rows for col in columns]
    (folder / "m.csv").write_text("\n".join(["row,col,genotype", *lines]))
    return leafjax.growth(folder, pattern="day{day}", metadata=folder / "m.csv")


@pytest.mark.parametrize(("rows", "columns"), [("01", "012"), ("123", "12"), ("12", "1234")])
def test_a_layout_that_numbers_other_pots_is_refused(tmp_path, rows, columns):
    with pytest.raises(leafjax.LeafjaxError, match="outside the counted grid of 2x3"):
        grow_with_layout(tmp_path, rows, columns)


def test_a_layout_may_letter_its_rows_and_list_some_pots(tmp_path):
    plants = grow_with_layout(tmp_path, "B", "12").plants
    assert [(p.plant, p.group, round(p.rate.value, 4)) for p in plants] == [
        ("r2c1", "line1", 1),
        ("r2c2", "line2", 0.5),
    ]
