"""The tables of a growth analysis. Factors stand in columns of their own, at the end."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from leafjax.io.files import write_csv
from leafjax.io.tables import column_name
from leafjax.series.analysis import Growth
from leafjax.series.comparisons import Contrast, Effect
from leafjax.series.curves import Estimate
from leafjax.series.rates import GroupGrowth, PlantGrowth

TABLES = ("smoothed.csv", "plants.csv", "groups.csv", "days.csv", "contrasts.csv", "anova.csv")

Lines = Iterable[tuple[Sequence[object], Mapping[str, str]]]
"""Each with its levels."""


def write_growth_tables(
    out: Path, growth: Growth, contrasts: Sequence[Contrast], effects: Sequence[Effect]
) -> None:
    smoothed, plants, groups, days, differences, anova = (out / name for name in TABLES)
    trait, unit = growth.trait, growth.unit
    period = growth.period_name
    rates = [growth.rate_name.replace(" ", "_"), "rate_low", "rate_high"]
    rates += [period, f"{period}_low", f"{period}_high"] if period else []

    def cells(own: PlantGrowth | GroupGrowth) -> list[object]:
        return _cells(own.rate) + (_cells(getattr(own, period)) if period else [])

    curve = "smoothed", "low", "high", "flag"
    _write(smoothed, ["image", "plant", "group", unit, trait.name, *curve], _smoothed(growth))
    _write(
        plants,
        ["plant", "group", "photos", *rates, "flag"],
        (([p.plant, p.group, p.photos, *cells(p), p.flag], _levels(p)) for p in growth.plants),
    )
    by_group = (([g.group, len(g.plants), *cells(g)], g.levels) for g in growth.groups)
    _write(groups, ["group", "plants", *rates], by_group)
    by_day = (([g.group, *map(_figure, rest)], g.levels) for g, *rest in growth.days())
    _write(days, ["group", unit, "plants", "mean", "se"], by_day)
    write_csv(differences, [Contrast._fields, *(list(map(_figure, row)) for row in contrasts)])
    write_csv(anova, [Effect._fields, *(list(map(_figure, row)) for row in effects)])


def _write(path: Path, header: Sequence[str], lines: Lines) -> None:
    lines, taken = list(lines), set(map(column_name, header))
    factors = [name for name in (lines[0][1] if lines else ()) if name != "group"]
    names = [f"factor_{name}" if name in taken else name for name in factors]
    rows = ([*cells, *map(levels.get, factors)] for cells, levels in lines)
    write_csv(path, [[*header, *names], *rows])


def _levels(plant: PlantGrowth) -> dict[str, str]:
    return dict(plant.observations[0].levels)


def _figure(value: object) -> object:
    if not isinstance(value, float):
        return value
    return None if math.isnan(value) else float(f"{value:.6g}")


def _cells(estimate: Estimate | None) -> list[object]:
    return [_figure(float(x)) for x in estimate or [math.nan] * 3]


def _smoothed(growth: Growth) -> Iterator[tuple[Sequence[object], Mapping[str, str]]]:
    for plant in growth.plants:
        levels = _levels(plant)
        for position, each in enumerate(plant.observations):
            curve = _cells(plant.smoothed[position] if plant.smoothed else None)
            who = each.image, each.plant, each.group
            yield [*who, round(each.time, 5), each.value(plant.trait), *curve, each.flag], levels
