"""Where a tray's rows and columns begin and end, as far as one photo shows it."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool
from scipy import ndimage

from leafjax.counting.lattice import Lattice, Window, fit_lattice, window_around
from leafjax.counting.pots import (
    CELL,
    UNLIKE,
    Backdrop,
    Matches,
    Straightened,
    match_pots,
    planted,
    pot_lattices,
    refined,
    straighten,
)
from leafjax.data.sample import Points
from leafjax.data.views import Plant

_LEAST_COHERENCE = 0.55
_FAINTEST_EDGE = 0.025
_LEAST_GAP = 0.12
"""Of bench between two trays. This and the next two are in pitches."""
_ASTRAY = 0.2
_ROOM = 0.75
"""What a line of pots needs."""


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


class _Lines(NamedTuple):
    """The columns of a straightened photo, or its rows."""

    pots: np.ndarray
    plants: np.ndarray
    """How many cells of each line have one."""
    offsets: np.ndarray
    on_tray: Bool[np.ndarray, " pixels"]
    """Whether what lies between the pots goes on here."""
    on_bench: Bool[np.ndarray, " pixels"]
    """Whether something else runs right across here."""
    edges: Bool[np.ndarray, " pixels"]
    frame: tuple[float, float]
    breadth: int

    @property
    def in_view(self) -> np.ndarray:
        """From each line's middle to the frame."""
        numbers = np.arange(len(self.pots))
        return np.minimum(numbers - self.frame[0], self.frame[1] - numbers)

    @property
    def has_pots(self) -> np.ndarray:
        return (2 * self.pots >= self.breadth) & (self.in_view > 0.1)


class _Span(NamedTuple):
    first: int
    last: int

    @property
    def length(self) -> int:
        return self.last - self.first + 1


def find_grid(backdrop: Backdrop, plants: Sequence[Plant], stated: tuple[int, int] | None) -> Grid:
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
        matches = Matches(np.zeros(shape, bool), np.zeros((*shape, 2)))
    places = view.lattice.places(centres)
    block = _main_block(matches.pots, places)
    found, around = [], block.copy()
    for axis, count in enumerate(counts):
        lines = _lines(view, matches, places, block, axis)
        span, is_clear = _own_lines(lines, count)
        block[:, axis], around[:, axis] = span, _filled(lines)[[0, -1]]
        whole, is_whole, may_go_on = _with_missing_lines(lines, span, count)
        found.append((whole, is_clear and is_whole, may_go_on))
    spans, sure, open_sides = zip(*found, strict=True)
    is_oblong = view.lattice.pitches.max() > 1.4 * view.lattice.pitches.min()
    is_firm = plants_fix_it or (has_pots and (stated is not None or not is_oblong))
    window, seen = np.transpose(spans), block if is_firm else None
    return Grid(
        view.lattice, window, bool(is_firm and all(sure)), seen, has_pots, open_sides, around
    )


def _plants_fix(lattice: Lattice, centres: Points, stated: tuple[int, int] | None) -> bool:
    """A few plants fit some lattice wherever they stand, so they must fill most of theirs."""
    if len(centres) < 2:
        return False
    cells = np.unique(lattice.cells(centres), axis=0)
    size = np.ptp(cells, axis=0) + 1
    spans_it = stated is not None and tuple(size[::-1]) == stated
    # Pitches of two to one are what taking every second line leaves.
    is_even = lattice.pitches.max() < 1.7 * lattice.pitches.min()
    return bool(
        lattice.coherence(centres) > _LEAST_COHERENCE
        and len(cells) >= 0.75 * len(centres)
        and len(cells) >= min(4 if spans_it else 6, max(3 - spans_it, size.prod()))
        and len(cells) >= (0.3 if spans_it else 0.55) * size.prod()
        and (spans_it or is_even)
    )


def _are_pots(lattice: Lattice, matches: Matches, centres: Points, own: Lattice | None) -> bool:
    """A colour card, a mesh and tiles repeat too, but the plants do not stand in them."""
    pots, places, cells = matches.pots, lattice.places(centres), lattice.cells(centres)
    if pots.sum() < 2 or lattice.pitches.max() > 1.9 * lattice.pitches.min():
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
    if own is None:
        return True
    # Where the plants have a lattice too, the pots must explain it.
    shared = len(np.unique(cells, axis=0)) < 0.75 * len(np.unique(own.cells(centres), axis=0))
    # One that is finer than theirs must have pots in the cells between them.
    first, last = window_around(cells)
    between = matches.pots[max(first[1], 0) : last[1] + 1, max(first[0], 0) : last[0] + 1]
    fits = lattice.coherence(centres) > 0.6 * own.coherence(centres)
    return fits and not shared and between.mean() >= 0.5


def _support(matches: Matches) -> float:
    """Twice the true pitch finds fewer pots, and half of it leaves gaps between them."""
    block = np.ptp(np.argwhere(matches.pots), axis=0) + 1
    return float((matches.pots.sum() * matches.fit) ** 2 / block.prod())


def _main_block(pots: np.ndarray, places: Points) -> Window:
    """Around the lines that are well filled, which strays and false matches do not widen."""
    filled = pots | planted(pots.shape, places)
    ends = [np.flatnonzero(n >= n.max() / 2)[[0, -1]] for n in (filled.sum(0), filled.sum(1))]
    return np.transpose(ends)


def _lines(
    view: Straightened, matches: Matches, places: Points, block: Window, axis: int
) -> _Lines:
    looks, in_frame, hidden, pots, offsets, plants = (
        values.swapaxes(0, axis)
        for values in (*view[1:], *matches[:2], planted(matches.pots.shape, places))
    )
    (start, stop), (top, bottom) = block[:, axis] + [0, 1], block[:, 1 - axis] + [0, 1]
    offset = np.zeros(pots.shape[1])
    for n in range(len(offset)):
        of_pots = offsets[top:bottom, n, axis][pots[top:bottom, n]]
        of_plants = places[np.round(places[:, axis]) == n, axis] - n
        if 2 * len(of_pots) >= bottom - top:
            offset[n] = np.median(of_pots)
        elif len(of_plants):  # which stand less exactly than pots
            offset[n] = np.median(of_plants) * 0.7

    # The walls between the lines across show how far the tray goes, with or without its pots.
    walls = CELL * np.arange(top, bottom + 1)
    walls = walls[1:-1] if len(walls) > 3 else np.clip(walls, walls[0] + 1, walls[-1] - 1)
    walls = np.clip(walls, 1, len(looks) - 1)
    colours = (looks[walls - 1, :, :3] + looks[walls, :, :3]) / 2
    usual = np.median(colours[:, CELL * start : CELL * stop], axis=1, keepdims=True)
    difference = np.abs(colours - usual).max(axis=-1)
    spread = np.quantile(difference[:, CELL * start : CELL * stop], 0.6)
    alike = (difference < max(0.6 * UNLIKE, 3 * spread)) | (hidden[walls] > 0.5)
    inside = np.flatnonzero(in_frame[CELL * (top + bottom) // 2])
    frame = (inside[[0, -1]] + [0, 1]) / CELL - 0.5 if len(inside) else (0, 0)
    on_tray = alike.mean(axis=0) >= 0.5
    across = np.median(looks[CELL * top : CELL * bottom], axis=0)
    is_plain = (np.abs(colours - across[None, :, :3]).max(axis=-1) < 0.6 * UNLIKE).mean(0) >= 0.5
    soil = np.median(across[CELL * start + CELL // 2 : CELL * stop : CELL], axis=0)
    has_soil = np.abs(across - soil[None]).max(axis=-1) < 0.6 * UNLIKE
    steps = np.abs(np.median(np.roll(colours, 1, 1) - np.roll(colours, -1, 1), axis=0)).max(axis=-1)
    has_walls = _has_walls(looks[CELL * top : CELL * bottom], start, stop)
    is_walled = has_walls.reshape(-1, CELL).mean(axis=1) > 0.5
    found = pots[top:bottom].sum(axis=0)
    gaps = (~has_walls[CELL // 2 : -CELL // 2]).reshape(-1, CELL).mean(axis=1)
    gaps -= np.median(gaps[start : stop - 1]) if stop > start + 1 else 0
    numbers = np.arange(len(found))
    is_near = (numbers >= max(start - 1, frame[0] + 0.45)) & (numbers <= min(stop, frame[1] - 0.45))
    for n in numbers[is_walled & is_near & (2 * found < bottom - top) & pots.any()]:
        found[n] = bottom - top
        offset[n] = -gaps[n] if n < start else gaps[n - 1] if n >= stop else 0
    return _Lines(
        found,
        plants.sum(axis=0),
        offset,
        on_tray | has_soil | has_walls,
        is_plain & ~on_tray & ~has_soil & ~has_walls,
        steps > _FAINTEST_EDGE,
        (frame[0], frame[1]),
        bottom - top,
    )


def _has_walls(looks: np.ndarray, start: int, stop: int) -> Bool[np.ndarray, " pixels"]:
    """Where the walls cross as between the pots, be it between holes or another kind of soil."""
    cells = looks.reshape(-1, CELL, *looks.shape[1:])
    cells = cells - cells.mean(axis=1, keepdims=True)
    profiles = np.median(cells, axis=0)
    usual = np.median(profiles[:, CELL * start + CELL // 2 : CELL * stop : CELL], axis=1)
    # Channel by channel, since a hole may be darker than its walls where soil is lighter.
    shared = (np.einsum("yxc,yc->xc", profiles, usual) ** 2 / ((usual**2).sum(0) + 1e-6)).sum(-1)
    energy = np.median((cells**2).sum(axis=(1, 3)), axis=0) + 0.1 * (usual**2).sum() + 0.05
    return (shared > 0.35 * energy) & (len(cells) > 1)


def _filled(lines: _Lines) -> np.ndarray:
    filled = np.flatnonzero(lines.has_pots | (lines.plants > 0))
    return filled if len(filled) else np.array([lines.pots.argmax()])


def _own_lines(lines: _Lines, count: int | None) -> tuple[_Span, bool]:
    """Those that are this tray's and no neighbour's, and whether that is clear."""
    in_view, has_pots, filled = lines.in_view, lines.has_pots, _filled(lines).tolist()

    def are_joined(a: int, b: int) -> bool:
        between = lines.on_bench[CELL * a + CELL // 2 : CELL * b + CELL // 2]
        is_cut = min(in_view[a], in_view[b]) < 0.4
        step = abs(lines.offsets[a] - lines.offsets[b])
        has_gap = ndimage.binary_erosion(between, np.ones(round(_LEAST_GAP * CELL))).any()
        return not has_gap and step < _ASTRAY * (0.6 if is_cut else 1.7)

    parts = [_Span(filled[0], filled[0])]
    for a, b in itertools.pairwise(filled):
        parts += [_Span(parts.pop().first if are_joined(a, b) else b, b)]
    weights = np.maximum(lines.pots, lines.plants) * np.clip(in_view + 0.5, 0, 1)
    main = max(parts, key=lambda part: weights[part.first : part.last + 1].sum())
    everything = _Span(filled[0], filled[-1])
    if count in (main.length, everything.length):
        chosen = main if main.length == count else everything
        others = [part for part in parts if part != main and in_view[list(part)].min() > 0.6]
        if main.length == count or not others or has_pots[list(chosen)].all():
            return chosen, True

    span, is_clear = main, True
    for part in parts:
        own = slice(part.first, part.last + 1)
        is_stray = not has_pots[own].any() and 2 * lines.plants[own].max() < lines.breadth
        in_step = abs(lines.offsets[own].mean() - lines.offsets[main.first]) < _ASTRAY / 2
        past_a_line = in_step and max(part.first - main.last, main.first - part.last) > 1
        runs_out = in_view[own].min() < 0.6
        if part == main or (is_stray and lines.pots.any()):
            continue
        if runs_out and not past_a_line:  # a neighbour, unless much of it is in view
            is_clear &= bool(2 * weights[own].sum() <= weights[main.first : main.last + 1].sum())
            continue
        span = _Span(min(span.first, part.first), max(span.last, part.last))
        is_clear &= past_a_line and not runs_out
    if count and span.length > count:
        # Lines that the frame cuts are the first to go, and then those without plants.
        worth = (in_view >= 0.4) * (1 + lines.plants) + lines.plants / lines.breadth
        starts = range(span.first, span.last - count + 2)
        first = max(starts, key=lambda n: worth[n : n + count].sum())
        left_out = [n for n in range(span.first, span.last + 1) if not first <= n < first + count]
        return _Span(first, first + count - 1), is_clear and in_view[left_out].max() < 0.4
    return span, is_clear


def _with_missing_lines(lines: _Lines, span: _Span, count: int | None) -> tuple[_Span, bool, bool]:
    """The whole tray, whether that is sure, and whether a line could be missing before it."""
    to_frame = np.array([span.first - lines.frame[0], lines.frame[1] - span.last]) - 0.5
    beyond = lines.on_tray[: CELL * span.first][::-1], lines.on_tray[CELL * (span.last + 1) :]
    to_edge = np.array([_run(side) for side in beyond])
    room, has_edge = np.minimum(to_edge, to_frame), to_edge < to_frame - 0.05
    fits = np.maximum(np.floor(room + 1 - _ROOM), 0).astype(int)
    if count is not None:
        missing = count - span.length
        placings = [n for n in range(missing + 1) if n <= fits[0] and missing - n <= fits[1]]
        margins = room if placings else to_frame
        centred = (missing + margins[0] - margins[1]) / 2
        ahead = min(placings or range(missing + 1), key=lambda n: abs(n - centred))
        by_edges = bool(placings) and has_edge.all() and abs(ahead - centred) < _ASTRAY
        whole = _Span(span.first - ahead, span.first - ahead + count - 1)
        return whole, len(placings) == 1 or by_edges, False
    # A tray with the bench's colour shows only as a faint edge.
    before = min(_run(~lines.edges[: CELL * span.first][::-1][2:]) + 2 / CELL, to_edge[0])
    after = min(_run(~lines.edges[CELL * (span.last + 1) :][2:]) + 2 / CELL, to_edge[1])
    # A tray's rim is as wide on one side as on the other.
    surplus = room - np.maximum(room[::-1], 0)
    added = np.round(surplus).astype(int) * (room[::-1] < 2 * _ASTRAY)
    added *= has_edge.all() & (added > 0) & (np.abs(surplus - added) < _ASTRAY) & lines.pots.any()
    added *= room - [before, after] < _ASTRAY
    extra = before - added[0] - (after if after < to_frame[1] else 0)
    unexplained = before < to_frame[0] - 0.05 and extra > _ROOM
    unexplained &= has_edge[0] or abs(extra - 1) < _ASTRAY
    unexplained |= not lines.pots.any() and surplus[0] > _ROOM
    may_go_on = bool(to_frame[0] > _ROOM and not added[0])
    return _Span(span.first - added[0], span.last + added[1]), not unexplained, may_go_on


def _run(on_tray: np.ndarray) -> float:
    """The pitches to the first stretch of something else."""
    gaps = np.flatnonzero(~on_tray[:-1] & ~on_tray[1:])
    return gaps[0] / CELL if len(gaps) else math.inf
