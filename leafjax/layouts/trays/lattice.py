"""Evenly spaced rows and columns, and the ones that a set of plants stands on."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from leafjax.data.matching import neighbour_gaps
from leafjax.io.arrays import Points

Cells = Int[np.ndarray, "cells 2"]
"""(column, row), from any origin."""
Window = Int[np.ndarray, "2 2"]
"""The first and the last cell of a block."""

TURNS = np.radians(np.arange(-10, 10.1, 0.5))
_PITCHES = np.geomspace(0.55, 2.6, 160)
"""In units of the usual distance between neighbours."""


class Lattice(NamedTuple):
    steps: Float[np.ndarray, "2 2"]
    """Its rows lead to the next column and to the next row."""
    origin: Float[np.ndarray, " 2"]

    def places(self, points: Points) -> Points:
        """In cells, not rounded."""
        return (points - self.origin[None]) @ np.linalg.inv(self.steps)

    def cells(self, points: Points) -> Cells:
        return np.round(self.places(points)).astype(int)

    def middles(self, cells: np.ndarray) -> Points:
        return cells @ self.steps + self.origin[None]

    def starting_at(self, cell: np.ndarray) -> "Lattice":
        return Lattice(self.steps, self.middles(cell[None])[0])

    def coherence(self, points: Points) -> float:
        """1 if the points stand alike in their cells, and near 0 if they stand anywhere."""
        return float(np.abs(np.exp(2j * np.pi * self.places(points)).mean(axis=0)).min())

    @property
    def pitches(self) -> np.ndarray:
        return np.linalg.norm(self.steps, axis=1)


def axes_at(turn: float) -> Float[np.ndarray, "2 2"]:
    return np.array([[math.cos(turn), math.sin(turn)], [-math.sin(turn), math.cos(turn)]])


def fit_lattice(points: Points, grid: tuple[int, int] | None, shape: tuple[int, ...]) -> Lattice:
    """`grid` is (rows, columns), if known. With too few plants, the tray fills the photo."""
    filling = np.array(shape[1::-1], float) / (grid[::-1] if grid else 1)
    if len(points) < (min(4, max(2, math.prod(grid))) if grid else 2):
        return Lattice(np.diag(filling), filling / 2)
    spacing = float(np.median(neighbour_gaps(points)))
    ranges = [spacing * _PITCHES] * 2
    if grid:  # it has to fit into the photo, which rules out every second pot's pitch
        ranges = [np.geomspace(min(0.4 * f, 0.7 * spacing), 1.12 * f, 200) for f in filling]

    def along(turn: float) -> tuple[float, Lattice]:
        axes = axes_at(turn)
        fits = [
            _period(points @ axis, pitches, spacing)
            for axis, pitches in zip(axes, ranges, strict=True)
        ]
        strength, pitch, phase = np.transpose(fits)
        return strength.sum() - 0.3 * abs(turn), Lattice(axes * pitch[:, None], phase @ axes)

    return max(map(along, TURNS), key=lambda found: found[0])[1]


def _period(
    positions: np.ndarray, pitches: np.ndarray, spacing: float
) -> tuple[float, float, float]:
    """How well the best pitch fits, that pitch, and where one of its lines lies."""
    if np.ptp(positions) < spacing / 2:  # a single line fits any pitch
        pitches = np.array([min(spacing, pitches.max())])
    waves = np.exp(2j * np.pi * positions[None] / pitches[:, None]).mean(axis=1)
    # Half the true pitch fits neat rows just as well, so the longer one is preferred.
    best = int(np.argmax(np.abs(waves) + 0.15 * np.log(pitches)))
    phase = np.angle(waves[best]) / (2 * np.pi)
    return float(abs(waves[best])), pitches[best], phase * pitches[best]


def window_around(cells: Cells) -> Window:
    return np.array([cells.min(axis=0), cells.max(axis=0)])


def cells_in(window: Window) -> Cells:
    """Row by row."""
    (left, top), (right, bottom) = window.tolist()
    return np.array([(x, y) for y in range(top, bottom + 1) for x in range(left, right + 1)])
