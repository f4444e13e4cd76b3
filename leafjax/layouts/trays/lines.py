"""The rows or the columns of a straightened photo: which of them belong to the tray."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool
from scipy import ndimage

from leafjax.io.arrays import Points
from leafjax.layouts.trays.lattice import Window
from leafjax.layouts.trays.pots import CELL, UNLIKE, PotMatches, Straightened, planted

_FAINTEST_EDGE = 0.025
_LEAST_GAP = 0.12
"""Of bench between two trays. This and the next two are in pitches."""
_ASTRAY = 0.2
_ROOM = 0.75
"""What a line of pots needs."""


class Lines(NamedTuple):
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
    colours: np.ndarray
    """Along the walls."""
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


class Span(NamedTuple):
    first: int
    last: int

    @property
    def length(self) -> int:
        return self.last - self.first + 1


def read_lines(
    view: Straightened, matches: PotMatches, places: Points, block: Window, axis: int
) -> Lines:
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
    return Lines(
        found,
        plants.sum(axis=0),
        offset,
        on_tray | has_soil | has_walls,
        is_plain & ~on_tray & ~has_soil & ~has_walls,
        steps > _FAINTEST_EDGE,
        np.median(colours, axis=0),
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


def filled_lines(lines: Lines) -> np.ndarray:
    filled = np.flatnonzero(lines.has_pots | (lines.plants > 0))
    return filled if len(filled) else np.array([lines.pots.argmax()])


def own_lines(lines: Lines, count: int | None) -> tuple[Span, bool]:
    """Those that are this tray's and no neighbour's, and whether that is clear."""
    in_view, has_pots, filled = lines.in_view, lines.has_pots, filled_lines(lines).tolist()

    crossed = lines.edges[CELL // 2 : -CELL // 2].reshape(-1, CELL).sum(axis=1) > 2

    def are_joined(a: int, b: int) -> bool:
        between = lines.on_bench[CELL * a + CELL // 2 : CELL * b + CELL // 2]
        is_cut = min(in_view[a], in_view[b]) < 0.4
        step = abs(lines.offsets[a] - lines.offsets[b])
        has_gap = ndimage.binary_erosion(between, np.ones(round(_LEAST_GAP * CELL))).any()
        # Rims of their own show as edges, where the walls of one tray run through.
        has_gap |= is_cut and crossed[a:b].any() and crossed[filled[0] : filled[-1]].mean() < 0.5
        return not has_gap and step < _ASTRAY * (0.6 if is_cut else 1.7)

    parts = [Span(filled[0], filled[0])]
    for a, b in itertools.pairwise(filled):
        parts += [Span(parts.pop().first if are_joined(a, b) else b, b)]
    weights = np.maximum(lines.pots, lines.plants) * np.clip(in_view + 0.5, 0, 1)
    main = max(parts, key=lambda part: weights[part.first : part.last + 1].sum())
    everything = Span(filled[0], filled[-1])
    if count == main.length:  # unless a second tray is in full view
        is_full = (has_pots | (2 * lines.plants >= lines.breadth)) & (in_view > 0.6)
        is_full[main.first : main.last + 1] = False
        return main, is_full.sum() < max(2, count - 1)
    if count == everything.length and (has_pots[list(everything)].all() or not lines.pots.any()):
        return everything, True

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
        span = Span(min(span.first, part.first), max(span.last, part.last))
        is_clear &= past_a_line and not runs_out
    if count and span.length > count:
        # Lines that the frame cuts are the first to go, and then those without plants.
        worth = (in_view >= 0.4) * (1 + lines.plants) + lines.plants / lines.breadth
        starts = range(span.first, span.last - count + 2)
        first = max(starts, key=lambda n: worth[n : n + count].sum())
        left_out = [n for n in range(span.first, span.last + 1) if not first <= n < first + count]
        return Span(first, first + count - 1), is_clear and in_view[left_out].max() < 0.4
    # A first line that is half out of the frame may be a neighbour's, and would shift all others.
    return span, is_clear and bool(count or in_view[span.first] > 0.3)


def with_missing_lines(lines: Lines, span: Span, count: int | None) -> tuple[Span, bool, bool]:
    """The whole tray, whether that is sure, and whether a line could be missing before it."""
    to_frame = np.array([span.first - lines.frame[0], lines.frame[1] - span.last]) - 0.5
    beyond = lines.on_tray[: CELL * span.first][::-1], lines.on_tray[CELL * (span.last + 1) :]
    to_edge = np.array([_run(side) for side in beyond])
    room, has_edge = np.minimum(to_edge, to_frame), to_edge < to_frame - 0.05
    fits = np.maximum(np.floor(room + 1 - _ROOM), 0).astype(int)
    if count is not None:
        missing = count - span.length
        offsets = [n for n in range(missing + 1) if n <= fits[0] and missing - n <= fits[1]]
        margins = room if offsets else to_frame
        centred = (missing + margins[0] - margins[1]) / 2
        ahead = min(offsets or range(missing + 1), key=lambda n: abs(n - centred))
        by_edges = bool(offsets and has_edge.all() and abs(ahead - centred) < _ASTRAY)
        whole = Span(span.first - ahead, span.first - ahead + count - 1)
        return whole, len(offsets) == 1 or by_edges, False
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
    unexplained |= not added[0] and to_frame[0] > 1 and _has_band(lines, span)
    may_go_on = bool(to_frame[0] > _ROOM and not added[0])
    return Span(span.first - added[0], span.last + added[1]), not unexplained, may_go_on


def _has_band(lines: Lines, span: Span) -> bool:
    """Whether a plain strip of one pitch, and not of bench, lies before the first line."""
    start, stop = CELL * span.first, CELL * (span.last + 1)
    width = _run(~lines.edges[:start][::-1][3:]) + 3 / CELL
    bench = lines.colours[min(stop + CELL // 4, len(lines.colours) - 1)]
    is_other = np.abs(lines.colours[start - CELL // 2] - bench).max() > UNLIKE / 2
    return bool(abs(width - 1) < _ASTRAY and is_other)


def _run(on_tray: np.ndarray) -> float:
    """The pitches to the first stretch of something else."""
    gaps = np.flatnonzero(~on_tray[:-1] & ~on_tray[1:])
    return gaps[0] / CELL if len(gaps) else math.inf
