"""The tables, charts and page of a growth analysis."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from leafjax.io.files import write_csv, write_whole
from leafjax.report.charts import save_figure
from leafjax.report.pages import render
from leafjax.report.pictures import data_address
from leafjax.series.curves import Estimate, mean_curve
from leafjax.series.rates import JUMP, GroupGrowth, PlantGrowth

GROWTH_FILES = ("smoothed.csv", "plants.csv", "groups.csv", "groups.png", "report.html")
_MOST_GROUPS_DRAWN = 20
_WIDTH, _HEIGHT = 200, 120

Rows = Iterator[Sequence[object]]


class Chart(NamedTuple):
    """SVG paths."""

    band: str
    curve: str
    counts: str
    jumps: str


def write_growth(
    out: Path, plants: Sequence[PlantGrowth], groups: Sequence[GroupGrowth], unit: str
) -> None:
    smoothed, by_plant, by_group, chart, report = (out / name for name in GROWTH_FILES)
    rates = (f"leaves_per_{unit}", "rate_low", "rate_high")
    columns = (*rates, "phyllochron", "phyllochron_low", "phyllochron_high")
    write_csv(smoothed, _smoothed_rows(plants, unit))
    plant_rows = ((p.plant, p.group, p.photos, *_rates(p), p.flag) for p in plants)
    write_csv(by_plant, [("plant", "group", "photos", *columns, "flag"), *plant_rows])
    group_rows = ((group.group, len(group.plants), *_rates(group)) for group in groups)
    write_csv(by_group, [("group", "plants", *columns), *group_rows])
    save_figure(_groups_figure(groups[:_MOST_GROUPS_DRAWN], unit), chart)

    everything = [each for plant in plants for each in plant.observations if not each.is_left_out]
    times = min(each.time for each in everything), max(each.time for each in everything)
    top = 1 + max(each.count or 0 for each in everything)
    page = render(
        "growth.html",
        cards=[(p, _chart(p, times, top)) for p in sorted(plants, key=lambda p: not p.flag)],
        groups=groups,
        chart=data_address(chart.read_bytes(), "png"),
        unit=unit,
        times=times,
        top=top,
        shown=lambda value: "?" if math.isnan(value) else f"{value:.3g}",
    )
    write_whole(report, page)


def _cells(estimate: Estimate | None) -> list[float | None]:
    return [None if math.isnan(x) else round(x, 4) for x in estimate or [math.nan] * 3]


def _rates(growth: PlantGrowth | GroupGrowth) -> list[float | None]:
    return _cells(growth.rate) + _cells(growth.phyllochron)


def _smoothed_rows(plants: Sequence[PlantGrowth], unit: str) -> Rows:
    yield "image", "plant", "group", unit, "count", "smoothed", "low", "high", "flag"
    for plant in plants:
        for position, each in enumerate(plant.observations):
            curve = _cells(plant.smoothed[position] if plant.smoothed else None)
            yield (
                each.image,
                each.plant,
                each.group,
                round(each.time, 5),
                each.count,
                *curve,
                each.flag,
            )


def _curve(plant: PlantGrowth) -> np.ndarray:
    """Rows of time, value, low and high."""
    pairs = zip(plant.observations, plant.smoothed or [], strict=False)
    rows = np.reshape([(each.time, *estimate) for each, estimate in pairs], (-1, 4))
    return rows[np.isfinite(rows).all(axis=1)]


def _chart(plant: PlantGrowth, times: tuple[float, float], top: float) -> Chart:
    def spots(pairs: Sequence[Sequence[float]] | np.ndarray) -> list[str]:
        across = _WIDTH / (times[1] - times[0] or 1)
        return [f"{(t - times[0]) * across:.1f} {_HEIGHT * (1 - y / top):.1f}" for t, y in pairs]

    def line(pairs: np.ndarray) -> str:
        return "M" + " ".join(spots(pairs)) if len(pairs) else ""

    def dots(jumps: bool) -> str:
        chosen = (each for each in kept if (JUMP in each.flags) == jumps)
        pairs = [(each.time, each.count) for each in chosen if each.count is not None]
        return "".join(f"M{spot}h0" for spot in spots(pairs))

    kept = [each for each in plant.observations if not each.is_left_out]
    curve = _curve(plant)
    band = np.concatenate([curve[:, [0, 2]], curve[::-1, [0, 3]]])
    return Chart(line(band), line(curve[:, :2]), dots(jumps=False), dots(jumps=True))


def _groups_figure(groups: Sequence[GroupGrowth], unit: str) -> Figure:
    figure = Figure((11, 4.2), layout="constrained")
    curves, rates = figure.subplots(1, 2, width_ratios=(3, 2))
    palette = matplotlib.colormaps["tab10" if len(groups) <= 10 else "tab20"]
    for position, group in enumerate(groups):
        own, colour = [_curve(plant) for plant in group.plants], palette(position)
        for curve in own[:60]:
            curves.plot(*curve[:, :2].T, color=colour, alpha=0.25, lw=0.8)
        curves.plot(*mean_curve([curve[:, :2] for curve in own]).T, color=colour, lw=2.5)
        values = [plant.rate.value for plant in group.plants if plant.rate]
        rates.plot(values, np.full(len(values), position + 0.15), ".", color=colour, alpha=0.4)
        rates.plot(group.rate[1:], [position] * 2, color=colour, lw=2.5)
        rates.plot(group.rate.value, position, "o", color=colour)
    curves.set(xlabel=unit.capitalize(), ylabel="Leaves", ylim=(0, None))
    rates.set(xlabel=f"Leaves per {unit}: plants, mean and 90% interval", ylim=(len(groups), -1))
    rates.set_yticks(range(len(groups)), [g.group[:30] for g in groups], parse_math=False)
    for axes in curves, rates:
        axes.spines[["top", "right"]].set_visible(False)
    return figure
