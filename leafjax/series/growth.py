"""The growth of each plant and of each group."""

import collections
import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leafjax.counting import flags
from leafjax.series.curves import Estimate, deviation_of, fit_curve, mean_of, phyllochron
from leafjax.series.observations import Observation

JUMP = "impossible jump"
TOO_FEW = "too few counts"
NEVER_SEEN = "no plant"


class PlantGrowth(NamedTuple):
    plant: str
    group: str
    observations: list[Observation]
    """In order of time, and flagged where they jump."""
    smoothed: list[Estimate] | None
    rate: Estimate | None
    """Leaves for each unit of time."""
    flag: str

    @property
    def phyllochron(self) -> Estimate | None:
        return self.rate and phyllochron(self.rate)


class GroupGrowth(NamedTuple):
    group: str
    plants: list[PlantGrowth]
    """Those that have a rate."""
    rate: Estimate

    @property
    def phyllochron(self) -> Estimate:
        return phyllochron(self.rate)


def of_plants(observations: Sequence[Observation]) -> list[PlantGrowth]:
    by_plant = collections.defaultdict(list)
    for each in observations:
        by_plant[each.plant, each.group].append(each)
    return [_of_plant(sorted(own, key=lambda each: each.time)) for own in by_plant.values()]


def _of_plant(own: list[Observation]) -> PlantGrowth:
    plant, group = own[0].plant, own[0].group
    times = np.array([each.time for each in own])
    counts = np.array([each.count or 0 for each in own], float)
    deviations = np.array([deviation_of(each.count or 0, each.low, each.high) for each in own])
    # Days before a seedling is up, and after it is taken out, say nothing of its rate.
    alive = (np.cumsum(counts) > 0) & (np.cumsum(counts[::-1])[::-1] > 0)
    usable = alive & [each.count is not None and flags.NO_PLANT not in each.flag for each in own]
    if (curve := fit_curve(times, counts, deviations, usable)) is None:
        return PlantGrowth(plant, group, own, None, None, TOO_FEW if alive.any() else NEVER_SEEN)
    marked = [
        dataclasses.replace(each, flag="; ".join(filter(None, [JUMP, each.flag])))
        if jumps
        else each
        for each, jumps in zip(own, curve.jumps, strict=True)
    ]
    unknown = Estimate(np.nan, np.nan, np.nan)
    smoothed = [value if up else unknown for value, up in zip(curve.smoothed, alive, strict=True)]
    return PlantGrowth(
        plant, group, marked, smoothed, curve.rate, JUMP if curve.jumps.any() else ""
    )


def of_groups(plants: Sequence[PlantGrowth]) -> list[GroupGrowth]:
    members = collections.defaultdict(list)
    for plant in plants:
        if plant.rate is not None:
            members[plant.group].append(plant)
    return [
        GroupGrowth(group, own, mean_of([plant.rate.value for plant in own if plant.rate]))
        for group, own in members.items()
    ]
