"""Whether a mask looks like many separate organs of one kind."""

import math
from typing import NamedTuple

import numpy as np

from leafjax.unlabelled.masks import Mask
from leafjax.unlabelled.splitting import objects

_FEWEST_OBJECTS = 8
_LEAST_RADIUS = 2.5
_MOST_COVER = 0.3


class Likeness(NamedTuple):
    """All by area, so that specks weigh little and cannot win."""

    radius: float
    """Of a disc as large as an organ that stands alone."""
    number: int
    """Of the objects that are no crumbs."""
    cover: float
    spread: float
    """The size of the object at the upper quartile of the area over that at the lower."""
    crumbs: float
    """The share of the objects that are far smaller than an organ."""

    @property
    def unlikeness(self) -> float:
        """Under 1 for organs. Clumps widen the spread too, but only a texture sheds crumbs."""
        return self.spread / 6.6 + self.crumbs / 0.66

    @property
    def doubt(self) -> str | None:
        if self.cover > _MOST_COVER:
            return f"it covers {self.cover:.0%} of the ground"
        if self.number < _FEWEST_OBJECTS:
            return "it forms too few objects to judge"
        if self.radius < _LEAST_RADIUS:
            return "it is made of specks"
        if self.unlikeness > 1:
            return "its objects are of all sizes"
        return None


def measure(mask: Mask) -> Likeness:
    areas = np.sort(objects(mask)[1])
    if not len(areas):
        return Likeness(1.0, 0, 0.0, math.inf, 1.0)
    lower, upper = areas[np.searchsorted(np.cumsum(areas) / areas.sum(), [0.25, 0.75])].tolist()
    number = int(np.sum(areas > 0.25 * lower))
    crumbs = 1 - number / np.sum(areas > 0.02 * lower)
    return Likeness(
        math.sqrt(lower / math.pi), number, float(mask.mean()), upper / lower, float(crumbs)
    )
