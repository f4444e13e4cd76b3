"""All that is worked out for one trait of an experiment."""

from typing import NamedTuple

from leafjax.series.comparisons import Contrast, DayMean, Effect, compare, day_means
from leafjax.series.rates import GroupGrowth, PlantGrowth
from leafjax.series.traits import Trait


class Growth(NamedTuple):
    plants: list[PlantGrowth]
    groups: list[GroupGrowth]
    unit: str
    """Of time: day or frame."""

    @property
    def trait(self) -> Trait:
        return self.plants[0].trait

    def days(self) -> list[DayMean]:
        """Each group's mean and standard error by day."""
        return list(day_means(self.groups))

    def compare(self) -> tuple[list[Contrast], list[Effect]]:
        """The contrasts between the groups, and the analysis of variance."""
        return compare(self.groups, self.unit)

    @property
    def rate_name(self) -> str:
        trait = self.trait
        what = "leaves" if trait.is_count else "relative growth" if trait.is_area else trait.name
        return f"{what} per {self.unit}"

    @property
    def period_name(self) -> str | None:
        """The property of a plant or group that restates its rate as a time, if it has one."""
        trait = self.trait
        return "phyllochron" if trait.is_count else "doubling_time" if trait.is_area else None
