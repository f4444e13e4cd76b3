"""Whether a row and column mean the same pot in all photos of a tray."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from leafjax.errors import LeafjaxError

_NEIGHBOURS = 3
"""So many photos on either side are pooled, lest one missed plant pass for an empty pot."""
_MISSED = 3.0
"""The log odds that a pot with no plant in one photo is empty, and its plant not just missed."""
_SEEDLING_LEAVES = 3
_LEAST_EVIDENCE, _LEAST_RESEMBLANCE, _CHANCE = 7.0, 9.5, 1.5
"""Set by benchmarks/turned_trays.py."""
_MEND = "or say which plant is in each pot of each photo with --metadata (image,row,col,plant)."


class TrayPhoto(NamedTuple):
    image: str
    counts: Mapping[tuple[int, int], int | None]
    """By row and column."""


def check_tray(photos: Sequence[TrayPhoto]) -> None:
    """For one tray's photos in order of time."""
    # Where the user has deleted rows, the grid's shape is unknown.
    whole = [photo for photo in photos if math.prod(_shape(photo)) == len(photo.counts)]
    for first, second in itertools.pairwise(whole):
        if _shape(first) != _shape(second):
            old, new = ("{}x{}".format(*_shape(photo)) for photo in (first, second))
            raise LeafjaxError(
                f"The tray's grid changes from {old} in {first.image} to {new} in {second.image}, "
                f"so rows and columns may mean other pots. Count again with --tray {old} or the "
                f"right grid, delete the wrong photos' rows, {_MEND}"
            )
    pots = {pot for photo in photos for pot in photo.counts}
    rows, columns = (
        {number: place for place, number in enumerate(sorted(set(numbers)))}
        for numbers in zip(*pots, strict=True)
    )
    counts = np.full((len(photos), len(rows), len(columns)), np.nan)
    for own, photo in zip(counts, photos, strict=True):
        for (row, column), count in photo.counts.items():
            own[rows[row], columns[column]] = np.nan if count is None else count
    if (turned := find_turn(counts)) is not None:
        raise LeafjaxError(
            f"The tray seems turned round between {photos[turned - 1].image} and "
            f"{photos[turned].image}: its counts and empty pots fit better the other way. "
            f"Turn those photos and count again, delete their rows, {_MEND}"
        )


class _State(NamedTuple):
    """Of a tray, over a few photos."""

    sizes: np.ndarray
    """Each pot's count over the typical plant's."""
    typical: float
    photos: int


def find_turn(counts: np.ndarray) -> int | None:
    """The photo before which the tray was turned, for counts by photo, row and column."""
    number, rows, columns = counts.shape
    typical = np.array([own[own > 0].mean() if (own > 0).any() else np.nan for own in counts])
    sizes = counts / np.nan_to_num(typical, nan=1)[:, None, None]

    def state(start: int, stop: int) -> _State:
        photos = slice(max(start, 0), stop)
        own = sizes[photos]
        ordered = np.sort(np.where(own > 0, own, np.nan), axis=0)
        median = np.take_along_axis(ordered, (own > 0).sum(axis=0, keepdims=True) // 2, 0)[0]
        median[np.isnan(median) & (own == 0).any(axis=0)] = 0
        count = np.mean([each for each in typical[photos] if each > 0] or [1])
        return _State(median, float(count), len(own))

    best, found, turns = 0.0, None, (1, 2, 3) if rows == columns else (2,)
    for at in range(1, number):
        earlier, later = state(at - _NEIGHBOURS, at), state(at, at + _NEIGHBOURS)
        for quarters in turns:
            evidence = _evidence(earlier, later, quarters)
            there = _evidence(earlier, state(at, at + 1), quarters)
            if at + 1 < number and there > -_LEAST_RESEMBLANCE / 2:
                # Turned for one photo, and back for the next.
                back = _evidence(state(at, at + 1), state(at + 1, at + 1 + _NEIGHBOURS), -quarters)
                evidence = max(evidence, (there + back) / 2)
            if evidence > best:
                best, found = evidence, at
    if found is None:
        return None

    def between_neighbours(at: int) -> float:
        return max(_evidence(state(at - 1, at), state(at, at + 1), each) for each in turns)

    # Pooling blurs the moment.
    return max(range(max(found - 1, 1), min(found + 2, number)), key=between_neighbours)


def _evidence(earlier: _State, later: _State, quarters: int) -> float:
    """Above 0 if the later tray fits the earlier one better when turned, beyond chance."""
    before, straight, turned = earlier.sizes, later.sizes, np.rot90(later.sizes, quarters)
    grown = (before > 0) & (straight > 0) & (turned > 0)
    plants = int(grown.sum())
    as_is, if_turned = (_correlation(before[grown], sizes[grown]) for sizes in (straight, turned))
    # A log-likelihood ratio. It scatters most where the layout is the same both ways round.
    resemblance = max(plants - 2, 0) / 2 * (_information(if_turned) - _information(as_is))
    scatter = math.sqrt(plants) * max(as_is, 0) ** 2

    # Plants vanish at any harvest and seedlings come up, but no grown plant fills an empty pot.
    least = (_SEEDLING_LEAVES + max(later.typical - earlier.typical, 0)) / later.typical
    explained = np.sum((before == 0) & (straight > least) & (turned == 0))
    unexplained = np.sum((before == 0) & (turned > least))
    # That the opposite pot has emptied means less where many have.
    vanished = max(np.sum((before > 0) & (straight == 0)) / max(np.sum(before > 0), 1), 0.15)
    moved = (explained - unexplained) * (_MISSED * min(earlier.photos, 2) - 2 * math.log(vanished))
    if earlier.typical <= _SEEDLING_LEAVES:
        moved = min(moved, 0)

    by_counts = resemblance - _CHANCE * scatter - _LEAST_RESEMBLANCE
    by_pots = min(resemblance + scatter + 1, 0) - _LEAST_EVIDENCE
    return moved + max(by_counts, by_pots) if moved > 0 else moved + by_counts


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    if len(first) < 2 or np.ptp(first) < 1e-9 or np.ptp(second) < 1e-9:
        return 0.0
    return float(np.clip(np.corrcoef(first, second)[0, 1], -0.99, 0.99))


def _information(correlation: float) -> float:
    return math.copysign(math.log1p(-(correlation**2)), correlation)


def _shape(photo: TrayPhoto) -> tuple[int, int]:
    rows, columns = zip(*photo.counts, strict=True)
    return max(rows), max(columns)
