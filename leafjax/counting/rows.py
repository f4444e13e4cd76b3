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
    areas = (None, None) if made.segments is None else made.segments[1:]
    scores = None if made.scores is None else made.scores[: made.count]
    return Counted(name, made.count, made.low, made.high, made.flags, made.points, scores, *areas)
