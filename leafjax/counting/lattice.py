"""The rows and columns of a tray, from where its plants stand."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float, Int

from leafjax.data.sample import Image, Points

Cells = Int[np.ndarray, "cells 2"]
"""(column, row), from any origin."""

_TURNS = np.radians(np.arange(-10, 10.1, 0.5))
_PITCHES = np.geomspace(0.55, 2.6, 160)
"""In units of the usual distance between neighbours."""
_LEAST_IN_FRAME = 0.1
"""A pot's middle is at least so many pitches from the frame."""
_MOST_RATIO = 1.5
"""Between the looks of two neighbouring lines of pots."""
_SWATCH = 48


class Lattice(NamedTuple):
    steps: Float[np.ndarray, "2 2"]
    """Its rows lead to the next column and to the next row."""
    origin: Float[np.ndarray, " 2"]

    def cells(self, points: Points) -> Cells:
        return np.round((points - self.origin[None]) @ np.linalg.inv(self.steps)).astype(int)

    def middles(self, cells: np.ndarray) -> Points:
        return cells @ self.steps + self.origin[None]

    @property
    def pitch(self) -> float:
        return float(np.linalg.norm(self.steps, axis=1).min())


def fit_lattice(points: Points, grid: tuple[int, int] | None, shape: tuple[int, ...]) -> Lattice:
    """`grid` is (rows, columns), if known. With too few plants, the tray fills the photo."""
    size = np.array(shape[1::-1], float)
    filling = size / (grid[::-1] if grid else 1)
    if len(points) < (4 if grid else 2):
        return Lattice(np.diag(filling), filling / 2)
    distances = np.linalg.norm(points[:, None] - points[None], axis=-1)
    spacing = float(np.median(np.partition(distances, 1, axis=1)[:, 1]))
    # A stated grid has to fit into the photo, which rules out every second pot's pitch.
    ranges = (
        [spacing * _PITCHES] * 2
        if grid is None
        else [np.geomspace(0.4, 1.12, 160) * f for f in filling]
    )

    def along(turn: float) -> tuple[float, Lattice]:
        axes = np.array([[math.cos(turn), math.sin(turn)], [-math.sin(turn), math.cos(turn)]])
        fits = np.array(
            [_period(points @ axis, pitches) for axis, pitches in zip(axes, ranges, strict=True)]
        )
        strength, pitch, phase = fits.T
        return strength.sum() - 0.3 * abs(turn), Lattice(axes * pitch[:, None], phase @ axes)

    return max(map(along, _TURNS), key=lambda found: found[0])[1]


def _period(positions: np.ndarray, pitches: np.ndarray) -> tuple[float, float, float]:
    """How well the best pitch fits, that pitch, and where one of its lines lies."""
    waves = np.exp(2j * np.pi * positions[None] / pitches[:, None]).mean(axis=1)
    # Half the true pitch fits neat rows just as well, so the longer one is preferred.
    best = int(np.argmax(np.abs(waves) + 0.08 * np.log(pitches)))
    return (
        float(abs(waves[best])),
        pitches[best],
        np.angle(waves[best]) / (2 * np.pi) * pitches[best],
    )


def window_of_grid(
    lattice: Lattice, cells: Cells, grid: tuple[int, int], shape: tuple[int, ...]
) -> Cells:
    """The first and last cell of the stated grid: around the most plants, then most central."""
    size, middle = np.array(grid[::-1]), np.array([shape[1::-1]]) / 2
    central = ((middle - lattice.origin[None]) @ np.linalg.inv(lattice.steps))[0] - (size - 1) / 2
    first = []
    for along, length, ideal in zip(cells.T, size, central, strict=True):
        starts = round(ideal) + np.arange(-length, length + 1)
        held = ((along[None] >= starts[:, None]) & (along[None] < starts[:, None] + length)).sum(1)
        first.append(starts[np.lexsort((np.abs(starts - ideal), -held))[0]])
    return np.array([first, first + size - 1])


def window_of_pots(lattice: Lattice, cells: Cells, image: Image) -> Cells:
    """The first and last cell with a plant, widened by rows and columns of empty pots like them."""
    window = np.array([cells.min(axis=0), cells.max(axis=0)])
    scale = min(1.0, _SWATCH / lattice.pitch)
    small = cv2.resize(
        image,
        np.maximum(np.round(scale * np.array(image.shape[1::-1])), 1).astype(int).tolist(),
        interpolation=cv2.INTER_AREA,
    )

    def look(part: Cells) -> np.ndarray:
        """The pots' median colour and graininess, which a plant hardly changes."""
        middles = (lattice.middles(cells_in(part)) * scale - 0.5).tolist()
        side = (round(0.7 * _SWATCH),) * 2
        swatches = np.array([cv2.getRectSubPix(small, side, tuple(at)) for at in middles], float)
        grain = np.abs(np.diff(swatches.mean(axis=-1), axis=1))
        return np.log([*np.median(swatches, axis=(0, 1, 2)) + 10, np.median(grain) + 0.3])

    def is_in_frame(part: Cells) -> bool:
        middles, margin = lattice.middles(cells_in(part)), _LEAST_IN_FRAME * lattice.pitch
        return bool(
            ((middles > margin) & (middles < np.array([image.shape[1::-1]]) - margin)).all()
        )

    for end, axis in np.ndindex(2, 2):
        edge = window.copy()
        edge[:, axis] = window[end, axis]
        outward = np.eye(2, dtype=int)[axis : axis + 1] * (1 if end else -1)
        line = edge + outward
        while is_in_frame(line) and np.abs(look(line) - look(edge)).max() < math.log(_MOST_RATIO):
            window[end, axis] = line[end, axis]
            line = line + outward
    return window


def cells_in(window: Cells) -> Cells:
    """Row by row."""
    (left, top), (right, bottom) = window.tolist()
    return np.array([(x, y) for y in range(top, bottom + 1) for x in range(left, right + 1)])
