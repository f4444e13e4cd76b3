"""The one result that every counter gives."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from leafjax.data.masks import Labels
from leafjax.data.sample import Points


class Segments(NamedTuple):
    labels: Labels
    """The organ at `peaks[n]` has the label n + 1. The map may be smaller than the image."""
    areas: np.ndarray
    clump_areas: np.ndarray
    """Of the objects before they were split. Both are in the image's pixels."""


@dataclasses.dataclass(frozen=True)
class Prediction:
    estimate: float
    """The count before rounding."""
    peaks: Points | None = None
    """Every candidate centre, in pixels of the original image. Heat maps give the best first."""
    scores: np.ndarray | None = None
    heatmap: np.ndarray | None = dataclasses.field(default=None, repr=False)
    deviation: float = 1.0
    """The size of error to expect, before calibration."""
    novelty: float = 0.0
    low: int | None = None
    """With `high`, the 90% interval. None if the model is not calibrated."""
    high: int | None = None
    flags: tuple[str, ...] = ()
    placing: np.ndarray | None = dataclasses.field(default=None, repr=False)
    """Where the close-up lies in the image, if `heatmap` is of one."""
    segments: Segments | None = dataclasses.field(default=None, repr=False)
    withheld: bool = False
    """The counter declined, for the reason in `flags`. The estimate is then 0 and no count."""

    def flagged(self, flag: str) -> "Prediction":
        return dataclasses.replace(self, flags=(*self.flags, flag))

    @property
    def count(self) -> int:
        return max(0, math.floor(self.estimate + 0.5))

    @property
    def points(self) -> Points | None:
        """The leaf centres: the best peaks, no more of them than the count."""
        return None if self.peaks is None else self.peaks[: self.count]
