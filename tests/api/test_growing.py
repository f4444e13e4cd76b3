import PIL.Image
import pytest

import leafjax

from scenes.series import PATTERN, write_series

RATES = {"a_1": 1.0, "a_2": 0.5}
PHOTOS = [
    (f"{plant}_2024-03-{day:02d}.jpg", plant, day) for plant in RATES for day in (2, 4, 6, 14)
]


@pytest.fixture
def counts(tmp_path):
    rows = (f"{name},{RATES[plant] * day:.0f}\n" for name, plant, day in PHOTOS)
    (tmp_path / "counts.csv").write_text("image,count\n" + "".join(rows))
    return tmp_path / "counts.csv"


def rates(result):
    return {plant.plant: plant.rate and round(plant.rate.value, 6) for plant in result.plants}


def test_photos_become_rates_and_a_report(tmp_path, exit_status, table):
    true = write_series(tmp_path / "photos", 4, 10, seed=3)
    leafjax.count(tmp_path / "photos", tmp_path / "counts")
    assert (
        exit_status("growth", tmp_path / "counts", "--pattern", PATTERN, "--out", tmp_path / "o")
        == 0
    )
    found = {row["plant"]: float(row["leaves_per_day"]) for row in table(tmp_path / "o/plants.csv")}
    assert found == pytest.approx(true, abs=0.2)
    assert {row["group"]: row["plants"] for row in table(tmp_path / "o/groups.csv")} == {
        "mutant": "2",
        "wild type": "2",
    }
    assert len(table(tmp_path / "o/smoothed.csv")) == 40
    # Each plant has a curve of leaves and one of area.
    assert (tmp_path / "o/report.html").read_text().count('class="curve"') == 8
    assert (tmp_path / "o/report.html").read_text().count('"./../counts/report.html#') == 80
    with pytest.raises(leafjax.LeafjaxError, match="results of leafjax count"):
        leafjax.growth(tmp_path / "counts", tmp_path / "counts", pattern=PATTERN)


def test_a_pattern_a_table_and_exif_agree(counts, tmp_path):
    assert rates(leafjax.growth(counts, pattern="{plant}_{date}")) == RATES
    rows = "".join(f"C:\\x\\{n.upper()};{plant};{day}.03.2024;08:30\n" for n, plant, day in PHOTOS)
    (tmp_path / "m.csv").write_text("Trial 1\n\nFile name;Plant ID;Date;Time\n" + rows)
    assert rates(leafjax.growth(counts, metadata=tmp_path / "m.csv")) == RATES
    for name, _, day in PHOTOS:
        exif = PIL.Image.Exif()
        exif.get_ifd(0x8769)[0x9003] = f"2020:01:{day:02d} 10:00:00"
        PIL.Image.new("RGB", (8, 8)).save(tmp_path / name, exif=exif)
    assert rates(leafjax.growth(counts, pattern="{plant}_2024*", images=tmp_path)) == RATES


def test_groups_come_from_a_table_of_plants_and_stay_text(counts, tmp_path, table):
    (tmp_path / "m.csv").write_text("plant,genotype,treatment\nA_1,=<b>$x^{,dry\na_2,wt,dry\n")
    leafjax.growth(counts, tmp_path / "o", pattern="{plant}_{date}", metadata=tmp_path / "m.csv")
    groups = [row["group"] for row in table(tmp_path / "o/groups.csv")]
    assert groups == ["'=<b>$x^{ / dry", "wt / dry"]
    assert "=<b>" not in (tmp_path / "o/report.html").read_text()


def test_pots_of_trays_are_plants_and_an_empty_one_has_no_rate(tmp_path):
    rows = (
        f"{tray}_d{day}.jpg,{day * col},1,{col}\n"
        for tray in "AB"
        for day in (1, 2, 3)
        for col in (0, 2)
    )
    (tmp_path / "counts.csv").write_text("image,count,row,col\n" + "".join(rows))
    found = rates(leafjax.growth(tmp_path, pattern="{tray}_{day}"))
    assert found == {"A r1c0": None, "A r1c2": 2, "B r1c0": None, "B r1c2": 2}
    with pytest.raises(leafjax.LeafjaxError, match="may show two trays"):
        leafjax.growth(tmp_path, pattern="*_{day}")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "Nothing says when"),
        (["--pattern", "*_{date}"], "which plant"),
        (["--pattern", "{plant}+{date}"], "a_1_2024-03-02.jpg does not fit"),
        (["--pattern", "{colour}"], "cannot use colour"),
    ],
)
def test_a_wrong_call_names_its_cause(counts, exit_status, tmp_path, capsys, options, cause):
    assert exit_status("growth", counts, "--out", tmp_path / "out", *options) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_name_that_splits_into_other_groups_two_ways_is_refused(tmp_path):
    def groups(names, pattern):
        rows = (f"{name}_d{day}.jpg,{day}\n" for name in names for day in (2, 4, 6))
        (tmp_path / "counts.csv").write_text("image,count\n" + "".join(rows))
        return [each.group for each in leafjax.growth(tmp_path, pattern=pattern).groups]

    with pytest.raises(leafjax.LeafjaxError, match="group Col, plant 0_p1; or group Col_0"):
        groups(["Col_0_p1", "Col_4_p1"], "{group}_{plant}_d{day}.jpg")
    assert groups(["Col_0_p1", "Col_4_p1"], "{group}_p{plant}_d{day}.jpg") == ["Col_0", "Col_4"]
    assert groups(["wt_pot_1", "wt_pot_2"], "{group}_{plant}_d{day}.jpg") == ["wt"]


def test_an_unnamed_tray_that_starts_again_after_a_pause_is_another_tray(tmp_path):
    def plants(*later):
        days = zip((0, 2, 4, 30, 32, 34), (4, 6, 8, *later), strict=True)
        rows = (f"d{day}.jpg,{count},1,{col}\n" for day, count in days for col in (1, 2, 3))
        (tmp_path / "counts.csv").write_text("image,count,row,col\n" + "".join(rows))
        return leafjax.growth(tmp_path, pattern="d{day}.jpg").plants

    assert len(plants(34, 36, 38)) == 3
    with pytest.raises(leafjax.LeafjaxError, match="start again, so they may show two trays"):
        plants(4, 6, 8)
