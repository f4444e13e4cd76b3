"""The one result that every counter gives, and that every table, score and report reads."""

import dataclasses
import math
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float

from leafjax.data.geometry import Circle
from leafjax.io.arrays import Image, Labels, Points


class Heatmap(NamedTuple):
    values: Float[np.ndarray, "height width"]
    stride: int
    """Pixels of the network's input to a cell."""
    view: Callable[[Image, Points], tuple[Image, Points]]
    """From the photo and points in it, to the network's input and the points there."""


class Outlines(NamedTuple):
    """A plant's leaves, in a box of the photo and at its resolution. Point n has label n + 1."""

    labels: Labels
    left: int
    top: int

    def in_photo(self, shape: tuple[int, ...]) -> Labels:
        whole, (height, width) = np.zeros(shape[:2], self.labels.dtype), self.labels.shape
        whole[self.top : self.top + height, self.left : self.left + width] = self.labels
        return whole

    def shrunk(self, across: float, down: float) -> "Outlines":
        def sources(first: int, length: int, factor: float) -> tuple[int, np.ndarray]:
            start, stop = (math.ceil(edge / factor - 0.5) for edge in (first, first + length))
            return start, ((np.arange(start, stop) + 0.5) * factor - first).astype(int)

        top, rows = sources(self.top, self.labels.shape[0], down)
        left, columns = sources(self.left, self.labels.shape[1], across)
        return Outlines(self.labels[np.ix_(rows, columns)], left, top)


NO_LEAVES = Outlines(np.zeros((0, 0), np.uint8), 0, 0)


@dataclasses.dataclass(frozen=True)
class Prediction:
    """All places and areas are in the pixels of the photo."""

    estimate: float
    """The count before rounding."""
    peaks: Points | None = dataclasses.field(default=None, repr=False)
    """Every candidate centre. Heat maps give the best first."""
    scores: np.ndarray | None = dataclasses.field(default=None, repr=False)
    objects: np.ndarray | None = dataclasses.field(default=None, repr=False)
    """How many each peak stands for: 0 if it is no detection, 2 for an unparted pair."""
    deviation: float = 1.0
    """The size of error to expect, before calibration."""
    low: int | None = None
    """With `high`, the 90% interval. None if the model is not calibrated."""
    high: int | None = None
    flags: tuple[str, ...] = ()
    withheld: bool = False
    """There is no count, for the reason in `flags`. The estimate is then 0."""
    novelty: float = 0.0
    """How far the image lies from the training data. For a field, over 1 is too far."""
    size: float = 1.0
    """How many times larger a field's objects look than those that the model knows."""
    plant: Circle | None = None
    """Where the counted plant is, if the counter looks for it."""
    areas: np.ndarray | None = dataclasses.field(default=None, repr=False)
    """Of each peak's organ."""
    clump_areas: np.ndarray | None = dataclasses.field(default=None, repr=False)
    """Of the objects before they were split into organs."""
    labels: Labels | None = dataclasses.field(default=None, repr=False)
    """The organ at `peaks[n]` has the label n + 1. The map may be smaller than the photo."""
    outlines: Outlines | None = dataclasses.field(default=None, repr=False)
    heatmap: Heatmap | None = dataclasses.field(default=None, repr=False)

    @classmethod
    def without_count(cls, *reasons: str) -> Self:
        return cls(0.0, flags=reasons, withheld=True)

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

    def flagged(self, *flags: str) -> Self:
        return dataclasses.replace(self, flags=(*self.flags, *flags))

    def without_peaks_below(self, least: float) -> Self:
        """A count may include hidden leaves, which no faint peak is to stand in for."""
        if self.scores is None:
            return self
        is_detection = (self.scores >= least) & (np.arange(len(self.scores)) < self.count)
        return dataclasses.replace(self, objects=is_detection.astype(int))

    def without_maps(self) -> Self:
        """Small enough to keep for every photo of a large job."""
        return dataclasses.replace(self, labels=None, outlines=None, heatmap=None)

    def shrunk(self, factors: np.ndarray) -> Self:
        """For the photo that was enlarged by these [[x, y]] factors to be counted."""
        if (factors == 1).all():
            return self
        divisors = {"peaks": factors, "areas": factors.prod(), "clump_areas": factors.prod()}
        known = {name: by for name, by in divisors.items() if getattr(self, name) is not None}
        changes = {name: getattr(self, name) / by for name, by in known.items()}
        outlines = self.outlines and self.outlines.shrunk(*factors[0])
        return dataclasses.replace(self, outlines=outlines, **changes)
