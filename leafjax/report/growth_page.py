"""The files of a growth analysis, and its page."""

import math
import os
import urllib.parse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from leafjax.io.files import write_whole
from leafjax.report.charts import as_png, save_figure
from leafjax.report.growth_figure import axis_label, curve_of, groups_figure
from leafjax.report.growth_tables import TABLES, write_growth_tables
from leafjax.report.pages import render
from leafjax.report.pictures import data_address
from leafjax.series.analysis import Growth
from leafjax.series.comparisons import Contrast, Effect
from leafjax.series.observations import Observation
from leafjax.series.rates import JUMP, PlantGrowth

_FIGURES = ("groups.png", "groups.svg", "groups.pdf")
_REPORT = "report.html"
GROWTH_FILES = (*TABLES, *_FIGURES, _REPORT)
_WIDTH, _HEIGHT = 200, 120

Links = Callable[[Observation], str] | None
"""To the address of its photo, if that is known."""


class Mark(NamedTuple):
    x: float
    y: float
    observation: Observation
    jumps: bool


class Chart(NamedTuple):
    band: str
    """An SVG path, as is the curve."""
    curve: str
    marks: list[Mark]


class Section(NamedTuple):
    """One trait."""

    growth: Growth
    title: str
    figure: str
    contrasts: list[Contrast]
    effects: list[Effect]
    values: tuple[float, float]
    charts: list[Chart]
    """In the order of the plants."""


def write_growth(out: Path, growth: Growth, others: Sequence[Growth], links: Links) -> None:
    """The tables and figures are of `growth`. The page also shows the same plants' `others`."""
    seen = [o.time for plant in growth.plants for o in plant.observations if not o.is_left_out]
    times, sections = (min(seen), max(seen)), []
    for each in growth, *others:
        figure, (contrasts, effects) = groups_figure(each), each.compare()
        picture = as_png(figure)
        if each is growth:
            write_growth_tables(out, growth, contrasts, effects)
            write_whole(out / _FIGURES[0], picture)
            for name in _FIGURES[1:]:
                save_figure(figure, out / name)
        values = _range(each)
        charts = [_chart(plant, times, values) for plant in each.plants]
        head = each, axis_label(each.trait), data_address(picture, "png")
        sections.append(Section(*head, contrasts, effects, values, charts))
    numbers = range(len(growth.plants))
    page = render(
        "growth.html",
        sections=sections,
        order=sorted(numbers, key=lambda n: not any(s.growth.plants[n].flag for s in sections)),
        unit=growth.unit,
        times=times,
        link=links,
        shown=lambda value: "?" if math.isnan(value) else f"{float(f'{value:.3g}'):g}",
    )
    write_whole(out / _REPORT, page)


def photo_links(out: Path, counts: Path | None, images: Path | None) -> Links:
    """To the photo in the report of its count, which draws the dots; or else to its file."""
    report = counts and counts.with_name(_REPORT)
    if report and report.is_file():
        page = _address(report, out)
        return lambda each: f"{page}#{urllib.parse.quote(_caption(each))}"
    folder = images and _address(images, out)
    return (lambda each: f"{folder}/{urllib.parse.quote(each.image)}") if folder else None


def _caption(each: Observation) -> str:
    """As counts.html has it."""
    if each.plot:
        return f"Plot {each.plot}"
    return each.image + (", row {}, column {}".format(*each.pot) if each.pot else "")


def _address(target: Path, out: Path) -> str:
    target, out = target.resolve(), out.resolve()
    if target.drive != out.drive:
        return target.as_uri()
    return "./" + urllib.parse.quote(Path(os.path.relpath(target, out)).as_posix())


def _range(growth: Growth) -> tuple[float, float]:
    kept = (o for plant in growth.plants for o in plant.observations if not o.is_left_out)
    values = [0, *filter(None, (each.value(growth.trait) for each in kept))]
    return min(values), (max(values) + 1 if growth.trait.is_count else 1.05 * max(values))


def _chart(plant: PlantGrowth, times: tuple[float, float], values: tuple[float, float]) -> Chart:
    corner = np.array([[times[0], values[1]]])
    scale = np.array([[_WIDTH / (np.ptp(times) or 1), -_HEIGHT / (np.ptp(values) or 1)]])

    def spots(pairs: Sequence[Sequence[float | None]] | np.ndarray) -> list[list[float]]:
        return ((np.array(pairs, float).reshape(-1, 2) - corner) * scale).round(1).tolist()

    def line(pairs: np.ndarray) -> str:
        return "M" + " ".join(f"{x} {y}" for x, y in spots(pairs)) if len(pairs) else ""

    kept = [o for o in plant.observations if not o.is_left_out and o.value(plant.trait) is not None]
    places = spots([(each.time, each.value(plant.trait)) for each in kept])
    marks = [Mark(x, y, o, JUMP in o.flags) for (x, y), o in zip(places, kept, strict=True)]
    curve = curve_of(plant)
    band = np.concatenate([curve[:, [0, 2]], curve[::-1, [0, 3]]])
    return Chart(line(band), line(curve[:, :2]), marks)
