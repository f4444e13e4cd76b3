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
    objects: np.ndarray | None = dataclasses.field(default=None, repr=False)
    """How many each peak stands for: 0 if it is no detection, 2 for an unparted pair."""

    def flagged(self, flag: str) -> "Prediction":
        return dataclasses.replace(self, flags=(*self.flags, flag))

    @property
    def count(self) -> int:
        return max(0, math.floor(self.estimate + 0.5))

    @property
    def detections(self) -> np.ndarray | slice:
        """Which peaks are given as points. Until `objects` is known, the best up to the count."""
        return slice(self.count) if self.objects is None else self.objects > 0

    @property
    def points(self) -> Points | None:
        """The organs' centres, no more of them than the count."""
        return None if self.peaks is None else self.peaks[self.detections]

    @property
    def point_scores(self) -> np.ndarray | None:
        return None if self.scores is None else self.scores[self.detections]

    def without_peaks_below(self, least: float) -> "Prediction":
        """A count may include hidden leaves, which no faint peak is to stand in for."""
        if self.scores is None:
            return self
        is_detection = (self.scores >= least) & (np.arange(len(self.scores)) < self.count)
        return dataclasses.replace(self, objects=is_detection.astype(int))
