import datetime

import pytest

import leafjax

DAYS = (0, 2, 4, 6, 8)
START = datetime.datetime(2023, 9, 26, 11, 39, 33, tzinfo=datetime.UTC)


@pytest.fixture
def grow(tmp_path):
    def run(header, rows, pattern=None, metadata=None, **options):
        (tmp_path / "counts.csv").write_text("\n".join([header, *rows]))
        if metadata is not None:
            options["metadata"] = tmp_path / "m.csv"
            options["metadata"].write_text(metadata)
        return leafjax.growth(tmp_path, pattern=pattern, **options)

    return run


def series(line, rate=1.0, days=DAYS):
    """`line` may use the day d, the moment t, and the count n."""
    return [
        line.format(
            d=d,
            h=24 * d,
            w=d // 7,
            t=(t := START + datetime.timedelta(d)),
            unix=int(t.timestamp()),
            n=round(4 + rate * d),
        )
        for d in days
    ]


def rates(result):
    return {p.plant: p.rate and round(p.rate.value, 4) for p in result.plants}


def groups(result):
    return {g.group: round(g.rate.value, 4) for g in result.groups}


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("p_1_{unix}.jpg", "{plant}_{timestamp}.jpg"),
        ("p_1_{unix}123.jpg", "{plant}_{time}.jpg"),
        ("p_1_{t:%m_%d_%Y}.jpg", "{plant}_{date}"),
        ("p_1_{t:%d%b%Y}.jpg", "{plant}_{date}"),
        ("p_1/PXL_{t:%Y%m%d_%H%M%S}123.MP.jpg", "{plant}/PXL_{datetime}.jpg"),
        ("p_1/IMG_{t:%Y%m%d_%H%M%S}_HDR.jpg", "{plant}/{date}.jpg"),
        ("p_1/IMG{t:%Y%m%d%H%M%S}.jpg", "{plant}/IMG{datetime}.jpg"),
        ("p_1/IMG-{t:%Y%m%d}-WA000{d}.jpg", "{plant}/{date}"),
        ("p_1/WhatsApp Image {t:%Y-%m-%d at %H.%M.%S} (1).jpeg", "{plant}/{datetime}.jpeg"),
        ("p_1/Screenshot {t:%Y-%m-%d at %I.%M.%S}\u202fAM.png", "{plant}/Screenshot {date}.png"),
        ("p_1/Screenshot_{t:%Y-%m-%d-%H-%M-%S}-123_camera.png", "{plant}/{datetime}_*"),
        ("p_1/WIN_{t:%Y%m%d_%H_%M_%S}_Pro.jpg", "{plant}/{datetime}"),
        ("{t:%Y-%m-%d_T%H-%M-%S}Z_p_1.png", "{timestamp}_{plant}.png"),
        ("{t:%Y-%m-%dT%H_%M_%S.%f}+02_00_p_1.png", "{timestamp}_{plant}.png"),
        ("{t:%Y-%m-%d %H-%M-%S}.p_1.png", "{date} {time}.{plant}.png"),
        ("{t:%Y/%m/%d}/p_1.png", "{year}/{month}/{day}/{plant}"),
        ("p_1/DJI_{t:%Y%m%d%H%M%S}_000{d}_D.JPG", "{plant}/{datetime}.jpg"),
        ("p_1/Photo on {t:%Y-%m-%d at %I.%M %p}.jpg", "{plant}/{datetime}.jpg"),
        ("p_1_{h}h.png", "{plant}_{time}"),
        ("p_1_{h}h.png", "{plant}_{time}h.png"),
        ("p_1_day-{d}.png", "{plant}_{day}"),
        ("p_1_{d}DAS.png", "{plant}_{time}"),
    ],
)
def test_times_in_file_names(grow, name, pattern):
    assert rates(grow("image,count", series(name + ",{n}"), pattern)) == {"p_1": 1}


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("time", "week{w}"),
        ("day", "w{w}"),
        ("Weeks", "{w}"),
        ("hours", "{h}"),
        ("Time (h)", "{h}"),
        ("days after sowing", "{d}"),
        ("day", "t{d}"),
        ("Year,Month,Day", "{t:%Y,%b,%d}"),
        ("date,time", "{t:%Y-%m-%d},T{w}x"),
    ],
)
def test_a_stated_unit_is_honoured(grow, header, cells):
    rows = series("{d}.jpg,{n},a," + cells, days=(0, 7, 14, 21))
    assert rates(grow(f"image,count,plant,{header}", rows)) == {"a": 1}


@pytest.mark.parametrize(("header", "clock"), [("hour", "{}"), ("time", "{:02}:00")])
def test_the_time_of_day_is_added_to_a_day(grow, header, clock):
    rows = [f"{d}{h}.jpg,5,a,{d},{clock.format(h)}" for d in (0, 2) for h in (0, 12)]
    (plant,) = grow(f"image,count,plant,day,{header}", rows).plants
    assert [each.time for each in plant.observations] == [0, 0.5, 2, 2.5]


@pytest.mark.parametrize(
    ("header", "cells", "cause"),
    [
        ("time", "{h}", "unit of the time '0' is unclear. Call the column"),
        ("time", "t{d}", "is unclear"),
        ("day", "month{d}", "is unclear"),
        ("date", "{d}", "is no date"),
        ("day", "{t:%d.%m}", "looks like a date"),
        ("month,day", "{t:%m,%d}", "that of the month"),
        ("week,day", "{d},1", "within the week"),
    ],
)
def test_an_unclear_time_is_refused(grow, header, cells, cause):
    with pytest.raises(leafjax.LeafjaxError, match=cause):
        grow(f"image,count,plant,{header}", series("{d}.jpg,{n},a," + cells))


@pytest.mark.parametrize("date", ["2000-01-01", "2024-09-30", "2023-11-30", "2023-08-01"])
def test_a_misdated_photo_does_not_set_the_rate(grow, caplog, date):
    rows = [*series("{d}.jpg,{n},a,{t:%Y-%m-%d}"), f"odd.jpg,8,a,{date}"]
    (plant,) = grow("image,count,plant,date", rows).plants
    assert (plant.rate.value, plant.photos) == (pytest.approx(1), 5)
    assert plant.flag == "far from the other dates"
    assert [each.time for each in plant.observations if not each.flag] == list(DAYS)
    assert "odd.jpg" in caplog.text


def test_a_late_photo_that_the_counts_bear_out_is_used(grow, caplog):
    rows = series("{d}.jpg,{n},a,{d}", days=(*DAYS, 30))
    assert grow("image,count,plant,day", rows).plants[0].photos == 6
    assert "30.jpg" in caplog.text


@pytest.mark.parametrize("later", [DAYS, (1, 3, 5, 7), (20, 22, 24)])
@pytest.mark.parametrize("name", ["{}/p1_d{{d}}.jpg", "day{{d}}/{}/p1_d{{d}}.jpg"])
def test_one_name_in_two_folders_is_never_one_plant_unasked(grow, name, later):
    rows = series(name.format("A") + ",{n}") + series(name.format("B") + ",{n}", 2, later)
    assert rates(grow("image,count", rows, "{tray}/{plant}_d{day}")) == {"A p1": 1, "B p1": 2}
    with pytest.raises(leafjax.LeafjaxError, match=r"different folders.*{tray}"):
        grow("image,count", rows, "{plant}_d{day}")


@pytest.mark.parametrize(
    ("folder", "pattern"),
    [
        ("day{d}", ""),
        ("visit {unix}/top", ""),
        ("{t:%Y/%m/%d}", ""),
        ("{t:%B}", ""),
        ("run week{w}", ""),
        ("card{w}", "*/"),
    ],
)
def test_folders_by_time_hold_one_plant(grow, folder, pattern):
    rows = series(folder + "/p1_d{d}.jpg,{n}", days=range(0, 14, 2))
    assert rates(grow("image,count", rows, pattern + "{plant}_d{day}")) == {"p1": 1}


@pytest.mark.parametrize("later", [DAYS, (1, 3, 5, 7)])
@pytest.mark.parametrize("pattern", ["*_d{day}", None])
def test_plots_of_two_fields_are_not_merged(grow, later, pattern):
    rows = series("north_d{d}.tif,{n},1,{d}") + series("south_d{d}.tif,{n},1,{d}", 2, later)
    header = "image,count,plot,day"
    assert rates(grow(header, rows, "{field}_d{day}")) == {"north 1": 1, "south 1": 2}
    with pytest.raises(leafjax.LeafjaxError, match="may show two fields"):
        grow(header, rows, pattern)


def test_two_photos_of_one_time_must_agree_or_be_told_apart(grow, caplog):
    header, first = "image,count,plant,day,camera", series("a{d}.jpg,{n},p,{d},")
    assert grow(header, [*first, "again.jpg,8,p,4,"]).plants[0].photos == 6
    assert "a4.jpg and again.jpg are of one time" in caplog.text
    with pytest.raises(leafjax.LeafjaxError, match="of one time but disagree"):
        grow(header, first + series("b{d}.jpg,{n},p,{d},", 0.5))
    assert grow(header, first + series("b{d}.jpg,{n},p,{d},side", 0.5)).plants[0].photos == 10
    assert grow(header, first + first).plants[0].photos == 5
    with pytest.raises(leafjax.LeafjaxError, match="two counts of p"):
        grow(header, [*first, "a4.jpg,9,p,4,"])


@pytest.mark.parametrize("names", [("PHYB", "phyB"), ("NA", "Na"), ("none", "-"), ("1", "01")])
def test_names_that_look_alike_stay_apart(grow, names):
    rows = series(f"{names[0]},x{{d}}.jpg,{{n}},{{d}}")
    rows += series(f"{names[1]},y{{d}}.jpg,{{n}},{{d}}", 0.5)
    table = "group,plant\n" + "".join(f"{name},{name}\n" for name in names)
    result = grow("plant,image,count,day", rows, metadata=table)
    assert rates(result) == groups(result) == dict(zip(names, (1, 0.5), strict=True))


def test_metadata_is_matched_by_tray_and_names_what_it_leaves(grow, caplog):
    rows = series("t1/p01_d{d}.jpg,{n}") + series("t2/p01_d{d}.jpg,{n}", 0.5)
    table = "Tray,Plant,Genotype,Light level,Date\nT1,P1,wt,5,2024-01-01\nT2,P1,SD,9,\nT2,P2,wt,,"
    result = grow("image,count", rows, "{tray}/{plant}_d{day}", table)
    assert groups(result) == {"wt": 1, "SD": 0.5}
    assert "Light level, Date" in caplog.text
    assert "line 4: no count has" in caplog.text


def test_wells_may_have_letters(grow):
    rows = series("B01_d{d}.jpg,{n}")
    result = grow("image,count", rows, "{row}0{col}_d{day}", "row,col,group\nb,1.0,wt\n")
    assert (rates(result), groups(result)) == ({"rBc1": 1}, {"wt": 1})


def test_a_group_need_be_typed_only_once(grow):
    rows = series("{d}.jpg,{n},a,{d},")
    assert groups(grow("image,count,plant,day,group", [rows[0] + "wt", *rows[1:]])) == {"wt": 1}
    with pytest.raises(leafjax.LeafjaxError, match="'WT' on some days and 'wt' on others"):
        grow("image,count,plant,day,group", [rows[0] + "WT", *(row + "wt" for row in rows[1:])])


@pytest.mark.parametrize("old", ["0,0,no plant", ",,unreadable", "2,4,several plants"])
def test_a_corrected_count_is_used(grow, old):
    rows = series("{d}.jpg,{n},a,{d}," + old, days=(2, 4)) + series(
        "{d}.jpg,{n},a,{d},{n},{n},", days=(6, 8)
    )
    (plant,) = grow("image,count,plant,day,low,high,flag", rows).plants
    assert (plant.rate.value, plant.photos, plant.flag) == (pytest.approx(1), 4, "")


def test_a_corrected_count_is_no_outlier(grow):
    rows = series("{d}.jpg,{n},a,{d},{n},{n}", days=range(8))
    header = "image,count,plant,day,low,high"
    assert grow(header, [*rows, "8.jpg,22,a,8,22,22"]).plants[0].photos == 8
    (plant,) = grow(header, [*rows, "8.jpg,22,a,8,12,12"]).plants
    assert plant.smoothed[-1].value > 19


def test_flags_reach_the_plant_in_a_table_that_r_wrote(grow, caplog):
    rows = series('"{d}","{d}.jpg",{n},NA,NA,NA,"a",{d}')
    rows += ['"9","9.jpg",13,12,14,"uncertain","a",9', '"10","10.jpg",NA,NA,NA,"unreadable","a",10']
    (plant,) = grow('"","image","count","low","high","flag","plant","day"', rows).plants
    assert (plant.photos, plant.flag) == (6, "uncertain; unreadable")
    assert "10.jpg" in caplog.text


@pytest.mark.parametrize("pattern", ["{plant}_week{day}", "{plant}_{day}h", "{plant}_d{hour}"])
def test_a_pattern_with_two_units_is_refused(grow, pattern):
    with pytest.raises(leafjax.LeafjaxError, match="so the unit is unclear"):
        grow(
            "image,count",
            series(pattern.format(plant="p", day="{d}", hour="{d}") + ",{n}"),
            pattern,
        )


def test_days_within_the_week_are_refused_though_none_repeats(grow):
    rows = [f"{d}.jpg,{4 + d},a,{d // 7 + 1},{d % 7}" for d in range(0, 14, 2)]
    with pytest.raises(leafjax.LeafjaxError, match="within the week"):
        grow("image,count,plant,week,day", rows)


@pytest.mark.parametrize(
    "endings", [("am.jpg", "pm.jpg"), ("0900.jpg", "1500.jpg"), ("{t:%a}.jpg",), ("x.jpg", "x.JPG")]
)
def test_a_skipped_time_of_day_makes_no_second_plant(grow, endings):
    rows = [row for end in endings for row in series(f"p_d{{d}}_{end},{{n}}", days=range(21))]
    assert rates(grow("image,count", rows, "{plant}_d{day}_*")) == {"p": 1}


@pytest.mark.parametrize("in_metadata", [False, True])
def test_plants_that_only_an_unused_column_tells_apart_are_not_merged(grow, in_metadata):
    rows = series("a{d}.jpg,{n},1,{d},I", 0.5) + series("b{d}.jpg,{n},1,{d},II", 0.6)
    table = ["image,count,plant,day,block", *rows]
    counts = [",".join(row.split(",")[:2]) for row in table] if in_metadata else table
    with pytest.raises(leafjax.LeafjaxError, match=r"a0\.jpg and b0\.jpg differ in block"):
        grow(counts[0], counts[1:], metadata="\n".join(table) if in_metadata else None)


def test_plants_may_be_numbered_within_each_plot(grow):
    rows = series("a{d}.jpg,{n},1,{d},A", 0.5) + series("b{d}.jpg,{n},1,{d},B")
    assert rates(grow("image,count,plant,day,plot", rows)) == {"1 A": 0.5, "1 B": 1}


@pytest.mark.parametrize("other", ["p01", "P1"])
def test_a_plant_spelled_in_two_ways_is_not_two(grow, other):
    rows = series("p1_d{d}.jpg,{n}") + series(other + "_d{d}.jpg,{n}", days=(10, 12, 14))
    with pytest.raises(leafjax.LeafjaxError, match=f"'p1' on some days and '{other}' on others"):
        grow("image,count", rows, "{plant}_d{day}")


def test_a_plant_that_may_have_been_moved_is_asked_about(grow):
    rows = series("{d}.jpg,{n},p,{d},A") + series("{d}.jpg,{n},p,{d},B", days=(10, 12, 14))
    with pytest.raises(leafjax.LeafjaxError, match=r"until 8\.jpg and in another from 10\.jpg"):
        grow("image,count,plant,day,tray", rows)
    assert rates(grow("image,count,plant,day,position", rows)) == {"p": 1}
    assert rates(grow("image,count,plant,day,experiment", rows)) == {"A p": 1, "B p": 1}


def test_each_part_of_a_group_need_be_typed_only_once(grow):
    rows = series("{d}.jpg,{n},a,{d},wt,")
    result = grow("image,count,plant,day,genotype,treatment", [rows[0] + "dry", *rows[1:]])
    assert [(p.group, p.photos) for p in result.plants] == [("wt / dry", 5)]


@pytest.mark.parametrize(
    ("name", "start"), [("week{w}/", ""), ("run{w}_", "*_"), ("run{w}/", "*/")]
)
def test_after_a_pause_a_plant_goes_on_but_a_new_sowing_starts_again(grow, name, start):
    def rows(*later):
        counts = zip((0, 2, 4, 28, 30, 32), (4, 6, 8, *later), strict=True)
        return [f"{name.format(w=d // 7)}p_d{d}.jpg,{n}" for d, n in counts]

    assert rates(grow("image,count", rows(32, 34, 36), start + "{plant}_d{day}")) == {"p": 1}
    with pytest.raises(leafjax.LeafjaxError, match="may show two plants named p"):
        grow("image,count", rows(4, 6, 8), start + "{plant}_d{day}")


def test_a_winter_is_no_wrong_date(grow):
    counts = zip((0, 10, 20, 30, 160, 170, 180), range(2, 16, 2), strict=True)
    (plant,) = grow("image,count,plant,day", [f"{d}.jpg,{n},a,{d}" for d, n in counts]).plants
    assert (plant.photos, plant.flag) == (7, "")


def test_one_odd_pot_does_not_misdate_a_photo_of_a_tray(grow):
    rows = [
        row for c in (1, 2, 3) for row in series(f"{{d}}.jpg,{{n}},{{d}},1,{c}", days=(*DAYS, 30))
    ]
    rows[-1] = "30.jpg,5,30,1,3"
    assert [p.photos for p in grow("image,count,day,row,col", rows).plants][:2] == [6, 6]


def test_trays_on_alternate_days_are_told_by_their_names(grow):
    rows = series("tray_1_d{d}.jpg,{n},{d},1,1") + series(
        "tray_2_d{d}.jpg,{n},{d},1,1", 1, (1, 3, 5)
    )
    with pytest.raises(leafjax.LeafjaxError, match="may show two trays"):
        grow("image,count,day,row,col", rows)


def test_a_field_laid_out_in_rows_and_columns_is_no_tray(grow):
    rows = [
        row for n in range(4) for row in series(f"{{d}}.tif,{{n}},{{d}},{n}", days=DAYS[n // 2 :])
    ]
    layout = "plot,row,col\n0,1,1\n1,1,2\n2,2,1\n3,2,2"
    assert rates(grow("image,count,day,plot", rows, metadata=layout)) == dict.fromkeys("0123", 1)


def test_a_group_with_and_without_its_dash_is_refused(grow):
    rows = series("{d}.jpg,{n},a,{d},Col-0") + series("{d}.jpg,{n},a,{d},Col0", days=(10, 12, 14))
    with pytest.raises(leafjax.LeafjaxError, match="'Col-0' on some days and 'Col0' on others"):
        grow("image,count,plant,day,group", rows)
