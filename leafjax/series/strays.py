"""Photos far outside their series' dates, as a reset clock or a slip of the hand gives them."""

from typing import NamedTuple

import numpy as np

from leafjax.series.curves import FEWEST_TIMES

_FAR_DAYS, _FAR_SPANS = 14, 1.5
_ABSURD_DAYS, _ABSURD_SPANS = 180, 5
_LEAST_SHARE, _LEAST_LEAVES = 1 / 3, 2.5
"""A plant may slow down to this share of its pace, give or take so many leaves."""


class Strays(NamedTuple):
    far: np.ndarray
    wrong: np.ndarray
    """Those of them that the plant's growth does not lead to."""


def find_strays(times: np.ndarray, counts: np.ndarray) -> Strays:
    """For one plant's counts."""
    first, last = _main_period(np.unique(times))
    distance = np.maximum(first - times, times - last)
    far = distance > 0
    wrong = distance > max(_ABSURD_DAYS, _ABSURD_SPANS * (last - first))
    if far.any():
        own = times[~far]
        slope = np.polyfit(own - first, counts[~far], 1)[0]
        gain = (counts - counts[~far].mean()) * np.sign(times - first)
        due = slope * np.abs(times - own.mean())
        lags = gain < _LEAST_SHARE * due - _LEAST_LEAVES
        for side in times < first, times > last:
            # A series of its own that goes on from the other, as after a winter, may have paused.
            if len(np.unique(times[side])) < FEWEST_TIMES or np.median(gain[side]) <= 0:
                wrong |= side & lags
    return Strays(far, wrong)


def _main_period(times: np.ndarray) -> tuple[float, float]:
    """The shortest run of half the times or more that lies far from all others."""
    waits = np.concatenate([[np.inf], np.diff(times), [np.inf]])
    breaks = np.flatnonzero(waits >= _FAR_DAYS)
    periods = [(times[0], times[-1])]
    for start in breaks[breaks <= len(times) / 2]:
        for end in breaks[breaks >= start + len(times) / 2]:
            span = times[end - 1] - times[start]
            if span >= 1 and min(waits[start], waits[end]) > _FAR_SPANS * span:
                periods.append((times[start], times[end - 1]))
    return min(periods, key=lambda period: period[1] - period[0])
