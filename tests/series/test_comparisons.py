import datetime
import math
import re
import urllib.parse

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.stats
import statsmodels.formula.api
import statsmodels.stats.anova

import leafjax
from leafjax.models.prediction import Prediction
from leafjax.results.rows import CountRow

from scenes.experiments import write_experiment

RATES = (0.2, 0.15, 0.2, 0.05)


@pytest.fixture
def grow(tmp_path):
    write_experiment(tmp_path, np.random.default_rng(0), (5, 5, 4, 3), RATES)

    def run(out=None, **options):
        usual = {"metadata": tmp_path / "map.csv", "pattern": "{date}.jpg"}
        return leafjax.growth(tmp_path, out, **usual | {"group_by": ["line", "Water"]} | options)

    return run


def rates_of(result):
    return [[plant.rate.value for plant in group.plants] for group in result.groups]


def test_an_area_has_a_relative_rate_and_any_other_trait_a_plain_one(tmp_path):
    rows = (f"{d}.jpg,p,{d},{d + 2},{7 * 2 ** (d / 4):.5f},{50 - 1.5 * d}" for d in range(9))
    (tmp_path / "counts.csv").write_text("\n".join(["image,plant,day,count,Leaf area,hue", *rows]))
    (area,), (hue,) = (leafjax.growth(tmp_path, trait=t).plants for t in ("leaf_area", "Hue"))
    assert (area.rate.value, area.doubling_time.value) == pytest.approx((math.log(2) / 4, 4), 1e-4)
    assert area.smoothed[8].value == pytest.approx(28, 1e-4)
    assert (hue.rate.value, hue.doubling_time, hue.flag) == (pytest.approx(-1.5), None, "")


def test_contrasts_are_welchs_tests_with_the_holm_sidak_adjustment(grow):
    result = grow(trait="area")
    assert [group.rate.value for group in result.groups] == pytest.approx(RATES, abs=0.03)
    own = [c for c in result.compare()[0] if (c.measure, c.kind) == ("rate", "groups")]
    rates = rates_of(result)
    test = scipy.stats.ttest_ind(rates[3], rates[0], equal_var=False)
    assert own[2].contrast == "pgm / dry - Col-0 / wet"
    assert own[2][5:9] == pytest.approx((test.df, *test.confidence_interval(), test.pvalue))
    p = np.sort([c.p for c in own])
    holm = np.maximum.accumulate(1 - (1 - p) ** np.arange(6, 0, -1))
    assert sorted(c.p_adjusted for c in own) == pytest.approx(holm)


def test_the_interaction_is_the_difference_of_differences(grow):
    result = grow(trait="area")
    (contrasts, effects), (a, b, c, d) = result.compare(), map(np.mean, rates_of(result))
    assert {c.contrast: c.estimate for c in contrasts[6:9]} == pytest.approx(
        {
            "line: pgm - Col-0": (c + d - a - b) / 2,
            "water: dry - wet": (b + d - a - c) / 2,
            "(pgm - Col-0) x (dry - wet)": d - c - b + a,
        }
    )
    data = pd.DataFrame(g.levels | {"y": p.rate.value} for g in result.groups for p in g.plants)
    fit = statsmodels.formula.api.ols("y ~ C(line, Sum) * C(water, Sum)", data).fit()
    expected = statsmodels.stats.anova.anova_lm(fit, typ=3)["PR(>F)"][1:4]
    assert [effect.effect for effect in effects[:3]] == ["line", "water", "line x water"]
    assert [effect.p for effect in effects[:3]] == pytest.approx(list(expected))


def test_means_by_day_are_of_the_measurements(grow, tmp_path, table):
    grow(tmp_path / "out", trait="area", sown="1 March 2024")
    last = table(tmp_path / "out/days.csv")[-1]
    areas = (
        pd.read_csv(tmp_path / "traits.csv").query("row == 4 and image == '2024-03-23.jpg'").area
    )
    assert [last[name] for name in ("day", "plants", "line", "water")] == ["22", "3", "pgm", "dry"]
    assert (float(last["mean"]), float(last["se"])) == pytest.approx(
        (areas.mean(), areas.sem()), 1e-5
    )


def test_a_plant_with_many_photos_in_a_day_counts_once_and_days_end_at_midnight(tmp_path):
    times = [("a", "01 23:00", 2), ("a", "02 01:00", 2), ("a", "02 09:00", 3), ("a", "02 20:00", 4)]
    times += [("b", f"0{day} 23:30", 5) for day in (1, 2, 3)]
    rows = (f"{n}.jpg,{plant},2024-03-{t},{count}" for n, (plant, t, count) in enumerate(times))
    (tmp_path / "counts.csv").write_text("\n".join(["image,plant,date,count", *rows]))
    days = leafjax.growth(tmp_path).days()
    assert [each[1:4] for each in days] == [(0, 2, 3.5), (1, 2, 4), (2, 1, 5)]


def test_a_factor_that_makes_no_groups_still_tells_plants_apart(tmp_path):
    rows = (f"{g}{t}{d}.jpg,1,{g},{t},{d},{d + 2}" for g in "ab" for t in "xy" for d in range(4))
    header = "image,plant,genotype,treatment,day,count"
    (tmp_path / "counts.csv").write_text("\n".join([header, *rows]))
    groups = leafjax.growth(tmp_path, group_by="treatment").groups
    assert {group.group: len(group.plants) for group in groups} == {"x": 2, "y": 2}


def test_a_workbook_gives_what_its_csv_does(grow, tmp_path, table):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Plants")
    for row in ["Drought trial"], [], ["Well", "Line", "Water", "Sowing date", "Plant ID"]:
        sheet.append(row)
    for number, row in enumerate(table(tmp_path / "map.csv")):
        sheet.append([*row.values(), datetime.date(2024, 3, 1 + number % 2), number])
    sheet.merge_cells("B4:B13")
    book.save(tmp_path / "map.xlsx")
    result = grow(metadata=tmp_path / "map.xlsx")
    assert np.hstack(rates_of(result)) == pytest.approx(np.hstack(rates_of(grow())))
    assert [(p.plant, p.observations[0].time) for p in result.plants[:2]] == [("0", 12), ("1", 11)]

    book.copy_worksheet(sheet)
    book.save(tmp_path / "map.xlsx")
    with pytest.raises(leafjax.LeafjaxError, match="on the sheets Plants, Plants Copy"):
        grow(metadata=tmp_path / "map.xlsx")
    (tmp_path / "map.xlsx").write_text("plant,group")
    with pytest.raises(leafjax.LeafjaxError, match="cannot be read as a workbook"):
        grow(metadata=tmp_path / "map.xlsx")


def test_it_takes_the_rows_that_count_returns():
    rows = [CountRow(f"d{d}.jpg", Prediction(2 + c * d), 1, c) for d in range(4) for c in (1, 2)]
    plants = leafjax.growth(rows, pattern="d{day}.jpg").plants
    assert {p.plant: p.rate.value for p in plants} == pytest.approx({"r1c1": 1, "r1c2": 2})
    with pytest.raises(leafjax.LeafjaxError, match="or the rows that"):
        leafjax.growth(["counts.csv"])


def test_the_report_holds_leaves_and_area_and_its_points_lead_to_the_photos(grow, tmp_path):
    grow(out := tmp_path / "growth out", images=tmp_path / "my #photos")
    page = (out / "report.html").read_text()
    assert re.findall("<h2>(.*)</h2>", page) == ["Leaves", "Area (mm²)", "Plants"]
    links = re.findall('<a href="(.*?)"', page)
    assert len(links) == 2 * 17 * 6
    target = out / urllib.parse.unquote(urllib.parse.urlsplit(links[0]).path)
    assert target.resolve() == tmp_path / "my #photos/2024-03-13.jpg"
    assert ">pgm / dry<" in (out / "groups.svg").read_text()
    assert (out / "groups.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"trait": "height"}, "no trait height. The columns are count, low, high, area, diameter"),
        ({"group_by": ["soil"]}, "No soil is given to group by. The columns are Line, Water"),
        ({"sown": "2024-04-01"}, "-19 days after its sowing"),
        ({"sown": "01/02/2024"}, "--date-order"),
    ],
)
def test_a_wrong_call_names_its_cause(grow, options, cause):
    with pytest.raises(leafjax.LeafjaxError, match=cause):
        grow(**options)


def test_traits_find_their_counts_however_the_pots_are_numbered_or_say_why_not(grow, tmp_path):
    expected, traits = np.hstack(rates_of(grow(trait="area"))), pd.read_csv(tmp_path / "traits.csv")
    traits.astype({"row": float})[::-1].to_csv(tmp_path / "traits.csv", sep=";", decimal=",")
    assert np.hstack(rates_of(grow(trait="area"))) == pytest.approx(expected)
    for changes, cause in ({"row": 9}, "No row of"), ({"col": 1}, "come again, with other values"):
        traits.assign(**changes).to_csv(tmp_path / "traits.csv")
        with pytest.raises(leafjax.LeafjaxError, match=cause):
            grow(trait="area")
