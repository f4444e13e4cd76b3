"""The monotone map from a detection's mass to its share of the count, and its fit."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import scipy  # loads its parts when they are first used
from pydantic import model_validator

from leafjax.settings import Settings

_RISE_SPREAD = 0.14
"""How far the map's rise over a mass of 1 is expected to be from the starting map's."""
_OBJECT_VARIANCE = 0.3
_HUBER_ROUNDS = 4


class CountMap(Settings, frozen=True):
    """Straight between its knots. Past the last, each unit of mass is one more object."""

    masses: tuple[float, ...]
    shares: tuple[float, ...]

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if not 1 < len(self.masses) == len(self.shares) or self.masses[0] or self.shares[0]:
            raise ValueError("it needs as many shares as masses, and both start at 0")
        if np.diff(self.masses).min() <= 0 or np.diff(self.shares).min() < 0:
            raise ValueError("the masses must rise, and the shares must not fall")
        return self

    def __call__(self, masses: np.ndarray) -> np.ndarray:
        return np.interp(masses, self.masses, self.shares) + np.maximum(masses - self.masses[-1], 0)


def fit_count_map(
    start: CountMap, masses: Sequence[np.ndarray], counts: Sequence[int], shared_error: float
) -> tuple[CountMap, list[CountMap]]:
    """The likeliest map, given held-out photos' masses and true counts. Few leave it near `start`.

    Also the likeliest without each photo in turn, so that its error does not flatter the intervals.
    """
    knots, rises, true = np.array(start.masses), np.diff(start.shares), np.array(counts, float)
    # How many of a photo's objects lie past each stretch of the map, in part or whole.
    past = [(own[:, None] - knots[None, :-1]) / np.diff(knots)[None] for own in masses]
    design = np.array([each.clip(0, 1).sum(axis=0) for each in past])
    beyond = np.array([np.maximum(own - knots[-1], 0).sum() for own in masses])
    # Or one empty photo with many false objects would outweigh all the others.
    level = np.maximum(true, design @ rises + beyond)
    deviations = np.sqrt(_OBJECT_VARIANCE * (level + 1) + (shared_error * level) ** 2)
    rows, targets = design / deviations[:, None], (true - beyond) / deviations
    # What has no mass stays nothing, or the haze on bare ground would add up to objects.
    firmness = np.diag(
        np.where(np.cumsum(rises) > 0, 1, 1e3) / _RISE_SPREAD / np.sqrt(np.diff(knots))
    )

    def fitted(used: np.ndarray) -> CountMap:
        weights = used.astype(float)
        for _ in range(_HUBER_ROUNDS):  # a Huber loss limits the effect of outliers
            system = np.vstack([rows * weights[:, None], firmness])
            best = scipy.optimize.nnls(system, np.append(targets * weights, firmness @ rises))[0]
            weights = used / np.sqrt(np.maximum(np.abs(rows @ best - targets), 1))
        return start.override({"shares": [0, *np.cumsum(best).round(4).tolist()]})

    numbers = np.arange(len(true))
    return fitted(numbers >= 0), [fitted(numbers != number) for number in numbers]
