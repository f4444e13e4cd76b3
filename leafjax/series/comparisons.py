"""Groups day by day, and the differences between them. The plant is the unit."""

import itertools
import logging
import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from leafjax.iteration import grouped
from leafjax.series.identity import NO_GROUP
from leafjax.series.rates import GroupGrowth, PlantGrowth

log = logging.getLogger(__name__)

RATE = "rate"
GROUPS, MAIN_EFFECT, INTERACTION = "groups", "main effect", "interaction"
_MOST_GROUPS = 200

Weights = Mapping[int, float]
"""Of the groups' means, by the groups' numbers."""


class DayMean(NamedTuple):
    group: GroupGrowth
    day: int
    plants: int
    mean: float
    se: float
    """NaN for one plant."""


class Contrast(NamedTuple):
    measure: str
    """The rate, or the trait on a day."""
    kind: str
    contrast: str
    estimate: float
    se: float
    df: float
    low_95: float
    high_95: float
    p: float
    p_adjusted: float
    """By the Holm-Sidak method, among the contrasts of one measure and kind."""


class Effect(NamedTuple):
    """A line of the analysis of variance."""

    measure: str
    effect: str
    f: float
    df: int
    df_residual: int
    p: float


def by_day(plant: PlantGrowth) -> dict[int, float]:
    """As measured, not smoothed. Several photos of a day count as one."""
    values = grouped((each.day, each.value(plant.trait) or 0) for each in plant.used)
    return {day: statistics.fmean(own) for day, own in values.items()}


def _days_of(group: GroupGrowth) -> dict[int, list[float]]:
    return grouped(pair for plant in group.plants for pair in by_day(plant).items())


def day_means(groups: Sequence[GroupGrowth]) -> Iterator[DayMean]:
    for group in groups:
        for day, own in sorted(_days_of(group).items()):
            error = float(np.std(own, ddof=1)) / math.sqrt(len(own)) if len(own) > 1 else math.nan
            yield DayMean(group, day, len(own), statistics.fmean(own), error)


def compare(groups: Sequence[GroupGrowth], unit: str) -> tuple[list[Contrast], list[Effect]]:
    """Of the groups with at least two plants. `unit` is that of time."""
    groups = [group for group in groups if len(group.plants) > 1 and group.group != NO_GROUP]
    if len(groups) > _MOST_GROUPS:
        log.warning("Over %d groups are not compared. plants.csv has their rates", _MOST_GROUPS)
    if not 1 < len(groups) <= _MOST_GROUPS:
        return [], []
    cells, contrasts, effects = _crossed(groups), list[Contrast](), list[Effect]()
    families = _families(groups, cells)
    for measure, samples in _measures(groups, unit).items():
        for kind, weights in families.items():
            contrasts += (Contrast(measure, kind, *row) for row in _welch(samples, weights))
        effects += (Effect(measure, *row) for row in _anova(samples, groups, cells))
    return contrasts, effects


def _measures(groups: Sequence[GroupGrowth], unit: str) -> dict[str, list[list[float]]]:
    """The rate, and the trait on the last day on which every group has most of its plants."""
    measures = {RATE: [[p.rate.value for p in group.plants if p.rate] for group in groups]}
    days = list(map(_days_of, groups))
    full = (
        {day for day, values in own.items() if len(values) > max(1, len(group.plants) / 2)}
        for own, group in zip(days, groups, strict=True)
    )
    if shared := set.intersection(*full):
        name = f"{groups[0].plants[0].trait.name} on {unit} {max(shared)}"
        measures[name] = [own[max(shared)] for own in days]
    return measures


def _crossed(groups: Sequence[GroupGrowth]) -> np.ndarray | None:
    """The groups' numbers by their levels of two factors, if every combination is there."""
    if len(factors := _varying(groups)) != 2:
        return None
    numbers = {tuple(map(group.levels.get, factors)): n for n, group in enumerate(groups)}
    first, second = (list(dict.fromkeys(own)) for own in zip(*numbers, strict=True))
    if len(first) * len(second) != len(groups):
        log.warning("No interaction is tested: a %s and %s has under two plants", *factors)
        return None
    return np.array([[numbers[a, b] for b in second] for a in first])


def _varying(groups: Sequence[GroupGrowth]) -> list[str]:
    return [name for name in groups[0].levels if len({g.levels[name] for g in groups}) > 1]


def _families(
    groups: Sequence[GroupGrowth], cells: np.ndarray | None
) -> dict[str, list[tuple[str, Weights]]]:
    """The contrasts of each kind, with their names. Each is a later level less an earlier one."""
    pairs = itertools.combinations(range(len(groups)), 2)
    families: dict[str, list[tuple[str, Weights]]] = {
        GROUPS: [(f"{groups[b].group} - {groups[a].group}", {b: 1, a: -1}) for a, b in pairs]
    }
    if cells is None:
        return families
    first, second = _varying(groups)

    def name(factor: str, a: int, b: int) -> str:
        return f"{groups[b].levels[factor]} - {groups[a].levels[factor]}"

    families[MAIN_EFFECT] = [
        (
            f"{factor}: {name(factor, a[0], b[0])}",
            dict.fromkeys(b, 1 / len(b)) | dict.fromkeys(a, -1 / len(a)),
        )
        for factor, table in ((first, cells), (second, cells.T))
        for a, b in itertools.combinations(table.tolist(), 2)
    ]
    families[INTERACTION] = [
        (f"({name(first, a, b)}) x ({name(second, a, c)})", {d: 1, c: -1, b: -1, a: 1})
        for rows in itertools.combinations(cells.tolist(), 2)
        for (a, b), (c, d) in itertools.combinations(zip(*rows, strict=True), 2)
    ]
    return families


def _welch(
    samples: Sequence[Sequence[float]], named: Sequence[tuple[str, Weights]]
) -> Iterator[tuple]:
    """Each group has its own variance, and the degrees of freedom are Satterthwaite's."""
    from statsmodels.stats.contrast import ContrastResults  # slow to import
    from statsmodels.stats.multitest import multipletests

    weights = np.zeros((len(named), len(samples)))
    for row, (_, own) in zip(weights, named, strict=True):
        row[list(own)] = list(own.values())
    sizes, means = np.array([(len(own), np.mean(own)) for own in samples]).T
    parts = weights**2 * (np.array([np.var(own, ddof=1) for own in samples]) / sizes)[None]
    estimates, variances = weights @ means, parts.sum(axis=1)
    # Plants that all have one count show nothing of their spread.
    variances[variances < 1e-18 * np.max(means**2, initial=1e-9)] = np.nan
    errors, freedom = (
        np.sqrt(variances),
        variances**2 / np.maximum(parts**2 @ (1 / (sizes - 1)), 1e-300),
    )
    test = ContrastResults(t=estimates / errors, sd=errors, effect=estimates, df_denom=freedom)
    p = np.atleast_1d(test.pvalue)
    with np.errstate(divide="ignore"):  # at a p of 1
        adjusted = np.where(np.isnan(p), p, multipletests(np.nan_to_num(p, nan=1), method="hs")[1])
    table = np.column_stack([estimates, errors, freedom, test.conf_int(), p, adjusted])
    return ((name, *row) for (name, _), row in zip(named, table.tolist(), strict=True))


def _anova(
    samples: Sequence[Sequence[float]], groups: Sequence[GroupGrowth], cells: np.ndarray | None
) -> Iterator[tuple]:
    """Type III, so that each group weighs the same however many plants it has."""
    from statsmodels.regression.linear_model import OLS

    if not any(np.ptp(own) > 1e-9 * np.abs(own).max() for own in samples):
        return
    each = np.eye(len(samples))
    hypotheses = {"group": np.diff(each, axis=0)}
    if cells is not None:
        (first, second), table = _varying(groups), each[cells]
        hypotheses = {
            first: np.diff(table.mean(axis=1), axis=0),
            second: np.diff(table.mean(axis=0), axis=0),
            f"{first} x {second}": np.diff(np.diff(table, axis=0), axis=1).reshape(-1, len(each)),
        }
    fit = OLS(np.concatenate(samples), each.repeat(list(map(len, samples)), axis=0)).fit()
    for name, matrix in hypotheses.items():
        test = fit.f_test(matrix)
        yield name, float(test.fvalue), len(matrix), int(fit.df_resid), float(test.pvalue)
