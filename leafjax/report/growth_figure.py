"""The groups' curves and rates, as a figure for a paper."""

import numpy as np
from matplotlib.figure import Figure

from leafjax.series.analysis import Growth
from leafjax.series.curves import mean_curve, reach_of_mean
from leafjax.series.rates import PlantGrowth
from leafjax.series.traits import Trait

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
"""Okabe and Ito's, which stay apart with any colour blindness."""
_DASHES = ("-", "--", ":")
_MOST_GROUPS, _MOST_PLANTS = len(_COLOURS) * len(_DASHES), 60
_LENGTHS = ("diameter", "perimeter")


def curve_of(plant: PlantGrowth) -> np.ndarray:
    """Rows of time, value, low and high."""
    pairs = zip(plant.observations, plant.smoothed or [], strict=False)
    rows = np.reshape([(each.time, *estimate) for each, estimate in pairs], (-1, 4))
    return rows[np.isfinite(rows).all(axis=1)]


def axis_label(trait: Trait) -> str:
    name = "leaves" if trait.is_count else trait.name.replace("_", " ")
    unit = f"{trait.unit}²" if trait.is_area else trait.unit
    has_unit = trait.unit and (trait.is_area or trait.key in _LENGTHS)
    return name[:1].upper() + name[1:] + (f" ({unit})" if has_unit else "")


def groups_figure(growth: Growth) -> Figure:
    figure, groups = Figure((11, 4.2), layout="constrained"), growth.groups[:_MOST_GROUPS]
    curves, rates = figure.subplots(1, 2, width_ratios=(3, 2))
    for position, group in enumerate(groups):
        dash, shade = divmod(position, len(_COLOURS))
        own, colour = [curve_of(plant)[:, :2] for plant in group.plants], _COLOURS[shade]
        for curve in own[: _MOST_PLANTS // len(groups)]:
            curves.plot(*curve.T, color=colour, alpha=0.2, lw=0.6)
        times, mean = mean_curve(own).T
        reach = reach_of_mean(own, times)
        curves.fill_between(times, mean - reach, mean + reach, color=colour, alpha=0.22, lw=0)
        curves.plot(times, mean, _DASHES[dash], color=colour, lw=2.2)
        values = [plant.rate.value for plant in group.plants if plant.rate]
        rates.plot(values, np.full(len(values), position + 0.2), ".", color=colour, alpha=0.4)
        rates.plot(group.rate[1:], [position] * 2, _DASHES[dash], color=colour, lw=2.2)
        rates.plot(group.rate.value, position, "o", color=colour)
    curves.set_xlabel(growth.unit.capitalize())
    curves.set_ylabel(axis_label(growth.trait), parse_math=False)
    if growth.trait.is_count or growth.trait.is_area:
        curves.set_ylim(0, None)
    name = growth.rate_name[:1].upper() + growth.rate_name[1:]
    rates.set_xlabel(f"{name}: plants, mean and 90% interval", parse_math=False)
    rates.set_ylim(len(groups) - 0.3, -0.7)
    rates.set_yticks(range(len(groups)), [g.group[:30] for g in groups], parse_math=False)
    for axes in curves, rates:
        axes.spines[["top", "right"]].set_visible(False)
    return figure
