"""Where a tray's rows and columns begin and end, as far as one photo shows it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leafjax.data.geometry import Circle
from leafjax.io.arrays import Points
from leafjax.layouts.trays.lattice import Lattice, Window, fit_lattice, window_around
from leafjax.layouts.trays.lines import filled_lines, own_lines, read_lines, with_missing_lines
from leafjax.layouts.trays.pots import (
    CELL,
    Backdrop,
    PotMatches,
    match_pots,
    planted,
    pot_lattices,
    refined,
    straighten,
)

_LEAST_COHERENCE = 0.55


class Grid(NamedTuple):
    lattice: Lattice
    window: Window
    sure: bool
    """Whether the window is the whole tray and nothing else."""
    seen: Window | None = None
    """The part that has pots or plants. None if even the lattice is a guess."""
    has_pots: bool = False
    may_go_on: tuple[bool, bool] = (False, False)
    """Whether pots could have stood to the left and above, and left no trace."""
    neighbours: Window | None = None
    """Around all pots and plants in view, those of other trays too."""

    @property
    def size(self) -> np.ndarray:
        """(columns, rows)"""
        return self.window[1] - self.window[0] + 1


def find_grid(backdrop: Backdrop, plants: Sequence[Circle], stated: tuple[int, int] | None) -> Grid:
    """`stated` is (rows, columns)."""
    centres = np.reshape(plants, (-1, 3))[:, :2]
    size = np.array(backdrop.looks.shape[1::-1]) / backdrop.scale
    counts = stated[::-1] if stated else (None, None)
    if stated == (1, 1):
        return Grid(Lattice(np.diag(size), size / 2), np.zeros((2, 2), int), True)
    radius = np.median([plant.radius for plant in plants] or 0)
    least = max(radius, 0.2 * (size / stated[::-1]).min() if stated else 0)
    most = 1.25 * size / (stated[::-1] if stated else 1)
    own = fit_lattice(centres, stated, tuple(size[::-1]))
    # A handful of small plants far apart may have empty pots between them.
    is_sparse = not stated and len(plants) < 6 and own.pitches.max() > 6 * radius
    plants_fix_it = not is_sparse and _plants_fix(own, centres, stated)
    candidates = []
    for lattice in pot_lattices(backdrop, centres, least, most, [own] * plants_fix_it):
        view = straighten(backdrop, lattice)
        matches = match_pots(view, centres)
        if _are_pots(view.lattice, matches, centres, own if plants_fix_it else None):
            candidates.append((view, matches))
    if has_pots := bool(candidates):
        view, matches = max(candidates, key=lambda each: _support(each[1]))
        for _ in range(2):
            view = straighten(backdrop, refined(view.lattice, matches))
            matches = match_pots(view, centres)
    if not (has_pots := has_pots and bool(matches.pots.any())):
        if not len(plants):
            return Grid(own, np.array([[0, 0], np.subtract(stated or (1, 1), 1)[::-1]]), False)
        view = straighten(backdrop, own)
        shape = np.array(view.hidden.shape) // CELL
        matches = PotMatches(np.zeros(shape, bool), np.zeros((*shape, 2)))
    places = view.lattice.places(centres)
    block = _main_block(matches.pots, places)
    found, around = [], block.copy()
    for axis, count in enumerate(counts):
        lines = read_lines(view, matches, places, block, axis)
        span, is_clear = own_lines(lines, count)
        block[:, axis], around[:, axis] = span, filled_lines(lines)[[0, -1]]
        whole, is_whole, may_go_on = with_missing_lines(lines, span, count)
        found.append((whole, is_clear and is_whole, may_go_on))
    spans, sure, open_sides = zip(*found, strict=True)
    is_oblong = _oblongness(view.lattice) > 1.4
    is_firm = plants_fix_it or (has_pots and (stated is not None or not is_oblong))
    window, seen = np.transpose(spans), block if is_firm else None
    return Grid(
        view.lattice, window, bool(is_firm and all(sure)), seen, has_pots, open_sides, around
    )


def _oblongness(lattice: Lattice) -> float:
    return float(lattice.pitches.max() / lattice.pitches.min())


def _plants_fix(lattice: Lattice, centres: Points, stated: tuple[int, int] | None) -> bool:
    """A few plants fit some lattice wherever they stand, so they must fill most of theirs."""
    if len(centres) < 2:
        return False
    cells = np.unique(lattice.cells(centres), axis=0)
    size = np.ptp(cells, axis=0) + 1
    spans_it = stated is not None and tuple(size[::-1]) == stated
    # Pitches of two to one are what taking every second line leaves.
    is_even = _oblongness(lattice) < 1.7
    return bool(
        lattice.coherence(centres) > _LEAST_COHERENCE
        and len(cells) >= 0.75 * len(centres)
        and len(cells) >= min(4 if spans_it else 6, max(3 - spans_it, size.prod()))
        and len(cells) >= (0.3 if spans_it else 0.55) * size.prod()
        and (spans_it or is_even)
    )


def _are_pots(lattice: Lattice, matches: PotMatches, centres: Points, own: Lattice | None) -> bool:
    """A colour card, a mesh and tiles repeat too, but the plants do not stand in them."""
    pots, places, cells = matches.pots, lattice.places(centres), lattice.cells(centres)
    if pots.sum() < 2 or _oblongness(lattice) > 1.9:
        return False
    if not len(centres):
        return pots.sum() >= 4 and pots.mean() > 0.1
    first, last = window_around(np.argwhere(pots)[:, ::-1])
    if ((cells >= first - 1) & (cells <= last + 1)).all(axis=1).mean() < 0.5:
        return False
    # Two halves of anything symmetric are alike, so few pots need a plant in the middle of each.
    has_plant = planted(pots.shape, places)
    is_neat = np.abs(places - cells).max() < 0.25 and has_plant.sum() == len(cells)
    if pots.sum() < 8 and (pots[has_plant].mean() < 0.5 or not (is_neat or pots.sum() > 4)):
        return False
    if pots[has_plant].mean() < 0.7 and lattice.coherence(centres) < _LEAST_COHERENCE:
        return False
    if own is None:
        return True
    # The wall between two rows can pass for a row of its own, at half their pitch.
    if _oblongness(lattice) > 1.4 * _oblongness(own):
        return False
    # Where the plants have a lattice too, the pots must explain it.
    shared = len(np.unique(cells, axis=0)) < 0.75 * len(np.unique(own.cells(centres), axis=0))
    # One that is finer than theirs must have pots in the cells between them.
    first, last = window_around(cells)
    between = matches.pots[max(first[1], 0) : last[1] + 1, max(first[0], 0) : last[0] + 1]
    fits = lattice.coherence(centres) > 0.6 * own.coherence(centres)
    return fits and not shared and between.mean() >= 0.5


def _support(matches: PotMatches) -> float:
    """Twice the true pitch finds fewer pots, and half of it leaves gaps between them."""
    block = np.ptp(np.argwhere(matches.pots), axis=0) + 1
    return float((matches.pots.sum() * matches.fit) ** 2 / block.prod())


def _main_block(pots: np.ndarray, places: Points) -> Window:
    """Around the lines that are well filled, which strays and false matches do not widen."""
    filled = pots | planted(pots.shape, places)
    ends = [np.flatnonzero(n >= n.max() / 2)[[0, -1]] for n in (filled.sum(0), filled.sum(1))]
    return np.transpose(ends)
