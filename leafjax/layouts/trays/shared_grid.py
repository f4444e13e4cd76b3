"""One grid for all photos of a tray, so that a pot has the same row and column in each."""

import collections
import itertools
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from leafjax.data.geometry import moved
from leafjax.io.arrays import Points
from leafjax.layouts.trays.grids import Grid
from leafjax.layouts.trays.lattice import Cells, Lattice, Window, cells_in, window_around
from leafjax.layouts.trays.regions import Region
from leafjax.layouts.trays.registration import Landmarks, Link, link_photos

_ASTRAY = 0.35
"""The share of a pot's width by which two estimates of its position may differ."""

Series = list[Link]
"""Leads to each photo of a tray from one that came before, and first from a photo to itself."""


def share_grids(
    grids: Sequence[Grid], landmarks: Sequence[Landmarks], stated: tuple[int, int] | None
) -> list[Grid]:
    """A grid that the other photos only confirm comes back as it was."""
    order = sorted(range(len(grids)), key=lambda n: _rank(grids[n]), reverse=True)
    all_series, turned = _series(landmarks, order)
    shared = list(grids)
    for series in all_series:
        for n, grid in _of_one_tray(series, grids, stated).items():
            shared[n] = grid
    doubted = turned | (set() if stated else _may_be_remains(shared, all_series))
    return [grid._replace(sure=False) if n in doubted else grid for n, grid in enumerate(shared)]


def _rank(grid: Grid) -> tuple[bool, bool, bool, int]:
    return grid.seen is not None, grid.has_pots, grid.sure, int(grid.size.prod())


def _series(landmarks: Sequence[Landmarks], order: Sequence[int]) -> tuple[list[Series], set[int]]:
    """Each starts at its first photo in `order`. Also the photos of trays turned round."""
    links, leads = list(link_photos(landmarks)), collections.defaultdict(list)
    for link in links:
        if not link.is_turned:
            leads[link.a].append(link)
            leads[link.b].append(Link(link.b, link.a, cv2.invertAffineTransform(link.affine)))
    home: dict[int, int] = {}
    found: list[Series] = []
    for first in (n for n in order if n not in home):
        series, home[first] = [Link(first, first, np.eye(2, 3))], len(found)
        for reached in series:
            for link in (link for link in leads[reached.b] if link.b not in home):
                home[link.b] = len(found)
                series.append(link)
        found.append(series)
    # The way round that fewer photos show is in doubt, or else the later one.
    support = [(len(series), -min(link.b for link in series)) for series in found]
    turned = {
        min(home[link.a], home[link.b], key=support.__getitem__) for link in links if link.is_turned
    }
    return found, {link.b for n in turned for link in found[n]}


def _of_one_tray(
    series: Series, grids: Sequence[Grid], stated: tuple[int, int] | None
) -> dict[int, Grid]:
    if len(series) == 1 or grids[series[0].a].seen is None:
        return {}
    lattices, starts = {series[0].a: grids[series[0].a].lattice}, {}
    for a, b, affine in series:
        steps, origin = lattices[a]
        lattices[b] = Lattice(steps @ affine[:, :2].T, moved(origin[None], affine)[0])
        if (start := _start_in(grids[b], lattices[b])) is not None:
            # Its own lattice is the more exact, and keeps errors from adding up over the days.
            lattices[b], starts[b] = grids[b].lattice.starting_at(-start), start
    window = _common_window([(grids[n], start[None]) for n, start in starts.items()], stated)
    dissenting = sum(grids[n].sure for n in lattices if n not in starts)
    if window is None or dissenting >= len(starts):
        return {n: grids[n]._replace(sure=False) for n in lattices}
    return {
        n: grids[n]._replace(window=window - starts[n][None], sure=True)
        if n in starts
        else Grid(lattice, window, True)
        for n, lattice in lattices.items()
    }


def _common_window(
    known: Sequence[tuple[Grid, Cells]], stated: tuple[int, int] | None
) -> Window | None:
    """Around every pot that a photo shows. Each grid comes with the cell at which it starts."""
    sure = [grid.window + start for grid, start in known if grid.sure]
    seen = [grid.seen + start for grid, start in known if grid.seen is not None]
    window = window_around(np.concatenate(sure if stated and sure else sure + seen))
    outward = np.array([[-1], [1]])
    takes_a_neighbour = any(
        (
            (outward * (window - start - grid.window) > 0)
            & (outward * (grid.neighbours - grid.window) > 0)
        ).any()
        for grid, start in known
        if grid.sure and grid.neighbours is not None
    )
    if tuple(np.ptp(window, axis=0)[::-1] + 1) == stated or not (stated or takes_a_neighbour):
        # A first line that only doubtful photos have may be a neighbour's, and would shift all.
        has_sure_start = bool(sure) and (window[0] == np.min(sure, axis=(0, 1))).all()
        return window if stated or has_sure_start else None
    windows, votes = np.unique(np.reshape(sure, (-1, 2, 2)), axis=0, return_counts=True)
    return windows[votes.argmax()] if 2 * votes.max(initial=0) > len(sure) else None


def _start_in(grid: Grid, lattice: Lattice) -> np.ndarray | None:
    """The cell of `lattice` at which the grid's own starts, if the two are the same pots."""
    if grid.seen is None:
        return None
    cells = cells_in(grid.seen)
    offsets = lattice.places(grid.lattice.middles(cells)) - cells
    start = np.round(offsets.mean(axis=0)).astype(int)
    return start if np.abs(offsets - start[None]).max() < _ASTRAY else None


def _may_be_remains(grids: Sequence[Grid], all_series: Sequence[Series]) -> set[int]:
    """Photos with no soil to tell their tray by, whose pots are part of another photo's.

    That is what a fixed camera sees once the first rows or columns are harvested.
    """
    alone = [series[0].a for series in all_series if len(series) == 1]
    larger = {tuple(grids[n].size): grids[n] for n in reversed(alone) if grids[n].sure}

    def is_part(grid: Grid, whole: Grid) -> bool:
        if (
            grid.seen is None
            or np.abs(grid.lattice.pitches / whole.lattice.pitches - 1).max() > 0.2
        ):
            return False
        inset = whole.lattice.places(grid.lattice.middles(grid.window)) - whole.window
        # The tray may have moved by up to half a pitch, but then it has not lost a line.
        has_lost = (inset[0] > 0.5) & (grid.size < whole.size) & grid.may_go_on
        return bool(has_lost.any() and (inset[0] > -0.5).all() and (inset[1] < 0.5).all())

    return {n for n, other in itertools.product(alone, larger.values()) if is_part(grids[n], other)}


def off_regions(
    regions: Sequence[Region],
    grids: Sequence[Grid],
    plants: Sequence[Points],
    landmarks: Sequence[Landmarks],
) -> set[int]:
    """The photos in which the tray does not stand where the regions were drawn."""
    corners, sizes = np.split(np.reshape(regions, (-1, 6))[:, 2:], 2, axis=1)
    middles = corners + sizes / 2
    missed = {n for n, grid in enumerate(grids) if _misses_pots(grid, middles, sizes)}

    def plants_held(n: int) -> int:
        is_inside = (np.abs(plants[n][None] - middles[:, None]) < sizes[:, None] / 2).all(axis=-1)
        return int(is_inside.any(axis=1).sum())

    def drifted(series: Series) -> Iterator[int]:
        places = {series[0].a: middles}
        for a, b, affine in series:
            places[b] = moved(places[a], affine)
            if (np.abs(places[b] - middles) / sizes).max() > _ASTRAY:
                yield b

    # They were drawn on the photo that they fit best.
    order = sorted(range(len(grids)), key=lambda n: (n in missed, -plants_held(n)))
    all_series, turned = _series(landmarks, order)
    return missed | turned | {n for series in all_series for n in drifted(series)}


def _misses_pots(grid: Grid, middles: Points, sizes: np.ndarray) -> bool:
    """Whether regions of one pot each lie on the walls, or on the bench while pots have none."""
    if grid.seen is None or np.abs(np.median(sizes, axis=0) / grid.lattice.pitches - 1).max() > 0.4:
        return False
    cells = grid.lattice.cells(middles)
    astray = np.abs(grid.lattice.places(middles) - cells).max(axis=1)
    drawn = window_around(cells)
    is_shifted = ((drawn[0] < grid.window[0]) & (drawn[1] < grid.window[1])) | (
        (drawn[0] > grid.window[0]) & (drawn[1] > grid.window[1])
    )
    return bool(np.median(astray) > _ASTRAY or (grid.sure and is_shifted.any()))
