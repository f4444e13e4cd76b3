"""The growth of each plant and of each group."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from leafjax.iteration import grouped
from leafjax.models import flags
from leafjax.series.curves import Curve, Estimate, deviation_of, fit_curve, mean_of, time_to_gain
from leafjax.series.observations import CORRECTED, Observation, by_plant
from leafjax.series.traits import COUNT, Trait

_TRAIT_ERROR = 0.05
"""The share by which a trait is taken to be off, until the residuals show otherwise."""
JUMP = "impossible jump"
TOO_FEW = "too few counts"
NEVER_SEEN = "no plant"
SOMETIMES_GONE = "no plant in some photos"


class PlantGrowth(NamedTuple):
    plant: str
    group: str
    observations: list[Observation]
    """In order of time, and flagged where they jump."""
    smoothed: list[Estimate] | None
    rate: Estimate | None
    """For each unit of time. That of an area is relative."""
    flag: str
    """Its own flags, then those of its counts."""
    photos: int
    """How many counts its curve rests on."""
    trait: Trait = COUNT
    used: tuple[Observation, ...] = ()
    """Those that its curve rests on."""

    @property
    def phyllochron(self) -> Estimate | None:
        """The time from one leaf to the next."""
        return time_to_gain(self.rate, 1) if self.rate and self.trait.is_count else None

    @property
    def doubling_time(self) -> Estimate | None:
        return time_to_gain(self.rate, math.log(2)) if self.rate and self.trait.is_area else None


class GroupGrowth(NamedTuple):
    group: str
    plants: list[PlantGrowth]
    """Those that have a rate."""
    rate: Estimate

    @property
    def phyllochron(self) -> Estimate | None:
        return self.plants[0]._replace(rate=self.rate).phyllochron

    @property
    def doubling_time(self) -> Estimate | None:
        return self.plants[0]._replace(rate=self.rate).doubling_time

    @property
    def levels(self) -> dict[str, str]:
        """Of the factors that make the groups."""
        first = self.plants[0].observations[0]
        return dict(first.levels[: first.factors])


def of_plants(observations: Sequence[Observation], trait: Trait) -> list[PlantGrowth]:
    in_order = (sorted(own, key=lambda each: each.time) for own in by_plant(observations))
    return [_of_plant(own, trait) for own in in_order]


def _of_plant(own: list[Observation], trait: Trait) -> PlantGrowth:
    plant, group = own[0].plant, own[0].group
    times = np.array([each.time for each in own])
    belongs = np.array([not each.is_left_out for each in own])
    counts = np.array([each.count or 0 for each in own], float) * belongs
    checked = (counts > 0) & [CORRECTED in each.flags for each in own]
    deviations = np.array([deviation_of(each.count or 0, each.low, each.high) for each in own])
    # Days before a seedling is up, and after it is taken out, say nothing of its rate.
    is_up = np.cumsum(counts) > 0
    alive = belongs & is_up & (np.cumsum(counts[::-1])[::-1] > 0)
    usable = alive & [each.count is not None and flags.NO_PLANT not in each.flags for each in own]
    if (counted := usable & ~checked).any():
        deviations[checked] = np.minimum(deviations[checked], deviations[counted].min())

    raised = [
        SOMETIMES_GONE if flag == flags.NO_PLANT else flag
        for each, up in zip(own, is_up, strict=True)
        for flag in each.flags
        if flag != CORRECTED and (up or flag != flags.NO_PLANT)
    ]
    if trait.is_count:
        curve = fit_curve(times, counts, deviations, usable, checked)
        curve = curve and _mapped(curve, lambda values: np.maximum(values, 0), 1)
    else:
        values = np.array([each.value(trait) for each in own], float)
        usable &= values > 0 if trait.is_area else np.isfinite(values)
        curve = _fit_trait(times, values, usable, is_relative=trait.is_area)
    if curve is None:
        is_empty = not alive.any() and any(each.count == 0 for each in own)
        flag = _joined([NEVER_SEEN if is_empty else TOO_FEW, *raised])
        return PlantGrowth(plant, group, own, None, None, flag, int(usable.sum()), trait)
    marked = [
        each.flagged(JUMP) if jumps else each for each, jumps in zip(own, curve.jumps, strict=True)
    ]
    unknown = Estimate(np.nan, np.nan, np.nan)
    smoothed = [value if up else unknown for value, up in zip(curve.smoothed, alive, strict=True)]
    flag = _joined([JUMP, *raised] if curve.jumps.any() else raised)
    used = tuple(itertools.compress(marked, curve.used))
    return PlantGrowth(plant, group, marked, smoothed, curve.rate, flag, len(used), trait, used)


def _fit_trait(
    times: np.ndarray, values: np.ndarray, usable: np.ndarray, *, is_relative: bool
) -> Curve | None:
    if not usable.any():
        return None
    size = 1 if is_relative else float(np.median(np.abs(values[usable]))) or 1
    unit, values = 2 * _TRAIT_ERROR * size, np.where(usable, values, 1)
    scaled = (np.log(values) if is_relative else values) / unit
    curve = fit_curve(times, scaled, np.full(len(times), 0.5), usable)
    return curve and _mapped(curve, lambda x: np.exp(unit * x) if is_relative else unit * x, unit)


def _mapped(curve: Curve, change: Callable[[np.ndarray], np.ndarray], unit: float) -> Curve:
    smoothed = list(map(Estimate._make, change(np.array(curve.smoothed)).tolist()))
    return curve._replace(smoothed=smoothed, rate=Estimate(*(unit * x for x in curve.rate)))


def _joined(raised: Sequence[str]) -> str:
    return "; ".join(dict.fromkeys(raised))


def of_groups(plants: Sequence[PlantGrowth]) -> list[GroupGrowth]:
    members = grouped((plant.group, plant) for plant in plants if plant.rate is not None)
    return [
        GroupGrowth(group, own, mean_of([plant.rate.value for plant in own if plant.rate]))
        for group, own in members.items()
    ]
