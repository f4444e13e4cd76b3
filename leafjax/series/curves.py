"""A plant's count over time: a line and a gentle bend, weighed by each count's uncertainty."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from leafjax.models.calibration import COVERAGE

FEWEST_TIMES = 3
_QUANTILE = (1 + COVERAGE) / 2
_NORMAL_REACH = float(ndtri(_QUANTILE))
_WAVES = np.arange(1, 9)
_BENDS = np.array([0.1, 0.3, 1, 3, 10])
"""How far a curve may stray from its line, in typical errors of a count. The data weighs them."""
_TRUST = 2
"""The stated uncertainties count for as much as so many residuals."""
_LASTING_SHARE = 0.3
"""Of a count's error variance: what the counter gets wrong in every photo of this plant."""
_JUMP_DEVIATIONS, _LEAST_JUMP = 4.0, 2.5


class Estimate(NamedTuple):
    """With its 90% interval."""

    value: float
    low: float
    high: float


class Curve(NamedTuple):
    smoothed: list[Estimate]
    rate: Estimate
    """The slope of the line that best fits the curve."""
    jumps: np.ndarray
    """Which counts no plant could have come to."""
    used: np.ndarray


class _Fit(NamedTuple):
    mean: np.ndarray
    covariance: np.ndarray
    noise: float
    """The errors that were seen, over those that were stated."""


def deviation_of(count: int, low: int | None, high: int | None) -> float:
    if low is None or high is None:
        return 0.25 * math.sqrt(count + 4)
    return (max(high - low, 0) + 1) / (2 * _NORMAL_REACH)


def fit_curve(
    times: np.ndarray,
    counts: np.ndarray,
    deviations: np.ndarray,
    usable: np.ndarray,
    checked: np.ndarray | None = None,
) -> Curve | None:
    """For times in rising order. None if too few are `usable`. No `checked` count is an outlier.

    Other traits are given in units of which an error is about half, as it is of a leaf.
    """
    if len(np.unique(times[usable])) < FEWEST_TIMES:
        return None
    span = np.ptp(times[usable])
    along = (times - times[usable][0]) / span
    waves = np.sin(np.pi * np.clip(along, 0, 1)[:, None] * _WAVES[None]) / _WAVES[None] ** 2
    basis = np.column_stack([np.ones_like(along), along, waves])

    kept = usable.copy()
    suspects = usable if checked is None else usable & ~checked
    fit = _fit(basis[kept], counts[kept], deviations[kept])
    while kept.sum() > max(FEWEST_TIMES + 1, 0.7 * usable.sum()):
        if (worst := _outlier(basis, counts, deviations, kept, suspects, fit)) is None:
            break
        kept[worst] = False
        fit = _fit(basis[kept], counts[kept], deviations[kept])

    quantile = stdtrit(kept.sum() - 2 + _TRUST, _QUANTILE)
    lasting = fit.noise * math.sqrt(_LASTING_SHARE) * deviations[kept]

    def estimates(weights: np.ndarray, drifts: np.ndarray) -> np.ndarray:
        values = weights @ fit.mean
        reach = quantile * np.sqrt(np.sum(weights @ fit.covariance * weights, axis=-1) + drifts**2)
        return np.array([values, values - reach, values + reach]).T

    centred = times[kept] - times[kept].mean()
    slope = centred / (centred @ centred)
    rate = Estimate(*estimates(slope @ basis[kept], slope @ lasting).tolist())
    curve = estimates(basis, np.interp(times, times[kept], lasting))
    smoothed = list(map(Estimate._make, curve.tolist()))
    jumps = usable & ~kept
    jumps[np.flatnonzero(kept)[1:]] |= _steps(times[kept], counts[kept], deviations[kept])
    return Curve(smoothed, rate, jumps, kept)


def _fit(basis: np.ndarray, counts: np.ndarray, deviations: np.ndarray) -> _Fit:
    """Bayesian linear regression with an unknown noise level, averaged over the bends."""
    design, target = basis / deviations[:, None], counts / deviations
    freedom, bends = len(counts) - 2 + _TRUST, _BENDS * statistics.median(deviations.tolist())
    priors = np.full((len(bends), basis.shape[1]), 1e-9)
    priors[:, 2:] = bends[:, None] ** -2
    precisions = (design.T @ design)[None] + priors[:, None] * np.eye(basis.shape[1])[None]
    means = np.linalg.solve(precisions, (design.T @ target)[None, :, None])[..., 0]
    variances = (_TRUST + np.maximum((target[None] - means @ design.T) @ target, 0)) / freedom
    covariances = variances[:, None, None] * np.linalg.inv(precisions)
    spreads = np.linalg.slogdet(precisions)[1] / 2 + len(_WAVES) * np.log(bends)
    evidence = -spreads - freedom / 2 * np.log(variances)
    shares = np.exp(evidence - np.logaddexp.reduce(evidence))
    apart = means - (shares @ means)[None]
    covariance = covariances.T @ shares + (apart.T * shares[None]) @ apart
    return _Fit(shares @ means, covariance, math.sqrt(shares @ variances))


def _outlier(
    basis: np.ndarray,
    counts: np.ndarray,
    deviations: np.ndarray,
    kept: np.ndarray,
    suspects: np.ndarray,
    fit: _Fit,
) -> int | None:
    """The count that is farthest from the curve, if the others alone cannot explain it."""
    spread = np.sum(basis @ fit.covariance * basis, axis=1)
    leverage = np.minimum(spread / (fit.noise * deviations) ** 2, 0.9)
    misfit = np.abs(counts - basis @ fit.mean) / deviations / np.sqrt(1 - leverage)
    worst = int(np.argmax(np.where(kept & suspects, misfit, -1)))
    others = kept & (np.arange(len(kept)) != worst)
    if not (kept & suspects).any() or len(np.unique(basis[others, 1])) < FEWEST_TIMES:
        return None
    rest = _fit(basis[others], counts[others], deviations[others])
    gap = abs(counts[worst] - basis[worst] @ rest.mean)
    variance = basis[worst] @ rest.covariance @ basis[worst]
    deviation = math.sqrt(variance + (max(rest.noise, 1) * deviations[worst]) ** 2)
    return worst if gap > max(_LEAST_JUMP, _JUMP_DEVIATIONS * deviation) else None


def _steps(times: np.ndarray, counts: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """Sudden changes that last, as when two pots were swapped."""
    waits, changes = np.diff(times), np.diff(counts)
    lag = max(1, len(times) // 4)
    spans, gains = times[lag:] - times[:-lag], counts[lag:] - counts[:-lag]
    pace = max(statistics.median((gains[spans > 0] / spans[spans > 0]).tolist()), 0)
    excess = np.maximum(-changes, changes - 2 * pace * waits)
    noise = np.hypot(deviations[1:], deviations[:-1])
    return excess > np.maximum(_LEAST_JUMP, _JUMP_DEVIATIONS * noise)


def mean_of(values: Sequence[float]) -> Estimate:
    """Over plants. The interval of a single one is unknown."""
    mean = float(np.mean(values))
    if len(values) < 2:
        return Estimate(mean, math.nan, math.nan)
    reach = float(stdtrit(len(values) - 1, _QUANTILE) * np.std(values, ddof=1) / len(values) ** 0.5)
    return Estimate(mean, mean - reach, mean + reach)


def mean_curve(curves: Sequence[np.ndarray], steps: int = 200) -> np.ndarray:
    """Of curves with rows of time and value, wherever one of them runs. NaN in the gaps.

    It rises by the mean gain of the plants that are there, so it does not jump when one comes or
    goes, and it is their plain mean where the most are there.
    """
    spans = np.array([(curve[0, 0], curve[-1, 0]) for curve in curves])
    times = np.linspace(spans.min(), spans.max(), steps + 1)
    values = np.array([np.interp(times, *curve.T) for curve in curves])
    presence = np.diff(np.clip(times[None], spans[:, :1], spans[:, 1:])) / (times[1] - times[0])
    plants = presence.sum(axis=0)
    mean = np.concatenate([[0], np.cumsum(np.diff(values).sum(axis=0) / np.maximum(plants, 1e-9))])
    level = np.full(len(times), np.nan)
    seen = np.flatnonzero(plants > 0)
    for run in np.split(seen, np.flatnonzero(np.diff(seen) > 1) + 1):
        fullest = run[np.argmax(plants[run].round(6))]
        there = np.average(values[:, fullest], weights=presence[:, fullest])
        level[run[0] : run[-1] + 2] = there - mean[fullest]
    return np.column_stack([times, mean + level])


def reach_of_mean(curves: Sequence[np.ndarray], times: np.ndarray) -> np.ndarray:
    """Half the 90% interval of the mean of the curves that run at each time. NaN under two."""
    values = np.ma.masked_invalid(
        [np.interp(times, c[:, 0], c[:, 1], np.nan, np.nan) for c in curves]
    )
    plants = np.ma.masked_less(values.count(axis=0), 2)
    reach = stdtrit(plants.filled(2) - 1, _QUANTILE) * values.std(axis=0, ddof=1) / np.sqrt(plants)
    return reach.filled(np.nan)


def time_to_gain(rate: Estimate, gain: float) -> Estimate:
    """It has no bound if growth may have stopped."""
    order = rate.value, rate.high, rate.low
    return Estimate(*(gain / x if x > 1e-9 else math.nan for x in order))
