"""The growth of each plant and of each group."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leafjax.iteration import grouped
from leafjax.models import flags
from leafjax.series.curves import Estimate, deviation_of, fit_curve, mean_of, phyllochron
from leafjax.series.observations import CORRECTED, Observation, by_plant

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
    """Leaves for each unit of time."""
    flag: str
    """Its own flags, then those of its counts."""
    photos: int
    """How many counts its curve rests on."""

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
    return [_of_plant(sorted(own, key=lambda each: each.time)) for own in by_plant(observations)]


def _of_plant(own: list[Observation]) -> PlantGrowth:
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
    if (curve := fit_curve(times, counts, deviations, usable, checked)) is None:
        is_empty = not alive.any() and any(each.count == 0 for each in own)
        flag = _joined([NEVER_SEEN if is_empty else TOO_FEW, *raised])
        return PlantGrowth(plant, group, own, None, None, flag, int(usable.sum()))
    marked = [
        each.flagged(JUMP) if jumps else each for each, jumps in zip(own, curve.jumps, strict=True)
    ]
    unknown = Estimate(np.nan, np.nan, np.nan)
    smoothed = [value if up else unknown for value, up in zip(curve.smoothed, alive, strict=True)]
    flag = _joined([JUMP, *raised] if curve.jumps.any() else raised)
    return PlantGrowth(plant, group, marked, smoothed, curve.rate, flag, int(curve.used.sum()))


def _joined(raised: Sequence[str]) -> str:
    return "; ".join(dict.fromkeys(raised))


def of_groups(plants: Sequence[PlantGrowth]) -> list[GroupGrowth]:
    members = grouped((plant.group, plant) for plant in plants if plant.rate is not None)
    return [
        GroupGrowth(group, own, mean_of([plant.rate.value for plant in own if plant.rate]))
        for group, own in members.items()
    ]
