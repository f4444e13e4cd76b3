"""A photo's line in the table of counts."""

import dataclasses

import numpy as np

from leafjax.counting.prediction import Prediction
from leafjax.data.sample import Points


@dataclasses.dataclass(frozen=True)
class Counted:
    """None means that a value is unknown or does not apply, never 0."""

    image: str
    count: int | None = None
    low: int | None = None
    """With `high`, the 90% interval."""
    high: int | None = None
    flags: tuple[str, ...] = ()
    points: Points | None = dataclasses.field(default=None, repr=False)
    scores: np.ndarray | None = dataclasses.field(default=None, repr=False)
    areas: np.ndarray | None = dataclasses.field(default=None, repr=False)
    """Of each point's organ in pixels, from AutoCount."""
    clump_areas: np.ndarray | None = dataclasses.field(default=None, repr=False)
    row: int | None = None
    """With `col`, the pot's place in a tray, from 1 at the top left."""
    col: int | None = None
    plot: str | None = None
    area_m2: float | None = None
    """Of the plot, as far as the raster has data."""
    attributes: dict[str, object] | None = dataclasses.field(default=None, repr=False)
    """The plot's own, from its file."""
    error: str | None = None
    """Why the photo could not be read or counted."""
    objects: np.ndarray | None = dataclasses.field(default=None, repr=False)
    """How many each point stands for: 2 for a pair that the model could not part."""

    @property
    def pairs(self) -> Points | None:
        return (
            None if self.points is None or self.objects is None else self.points[self.objects > 1]
        )

    @property
    def detected(self) -> int | None:
        return None if self.points is None else len(self.points)

    @property
    def per_m2(self) -> float | None:
        if self.count is None or not self.area_m2:
            return None
        return float(f"{self.count / self.area_m2:.5g}")

    @property
    def flag(self) -> str:
        return "; ".join(self.flags)


def counted(name: str, made: Prediction) -> Counted:
    if made.withheld:
        return Counted(name, flags=made.flags)
    _, areas, clump_areas = made.segments or (None, None, None)
    return Counted(
        name,
        made.count,
        made.low,
        made.high,
        made.flags,
        made.points,
        made.point_scores,
        areas,
        clump_areas,
        objects=None if made.objects is None else made.objects[made.detections],
    )
