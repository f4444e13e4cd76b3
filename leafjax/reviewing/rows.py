"""A row under review, as a model counted it."""

import dataclasses
import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from leafjax.errors import LeafjaxError
from leafjax.io.arrays import Points
from leafjax.io.corrections import Place
from leafjax.io.photos import short
from leafjax.io.results_tables import Mark
from leafjax.models.flags import UNREADABLE, gravity
from leafjax.models.prediction import Prediction

_PAIR_GAP = 2.0


@dataclasses.dataclass(frozen=True)
class Row:
    place: Place
    count: int | None
    interval: tuple[int, int] | None
    flags: tuple[str, ...]
    marks: Sequence[Mark]
    is_checked: bool = False
    """In the tables, so that none of this is the model's."""

    @classmethod
    def of_line(cls, place: Place, cells: Mapping[str, str], marks: Sequence[Mark]) -> "Row":
        """From its line of counts.csv."""
        return cls(
            place,
            int(cells["count"]) if cells["count"] else None,
            (int(cells["low"]), int(cells["high"])) if cells["low"] else None,
            tuple(filter(None, cells["flag"].split("; "))),
            marks,
            bool(cells.get("checked")),
        )

    @classmethod
    def of_prediction(cls, place: Place, made: Prediction) -> "Row":
        points = np.zeros((0, 2)) if made.points is None else made.points
        objects = np.ones(len(points)) if made.objects is None else made.objects[made.detections]
        return cls(
            place,
            None if made.withheld else made.count,
            None if made.low is None or made.high is None else (made.low, made.high),
            made.flags,
            [(x, y, int(n)) for x, y, n in np.column_stack([points.round(2), objects]).tolist()],
        )

    @property
    def points(self) -> list[tuple[float, float]]:
        """A dot for each object."""
        return [(x + _PAIR_GAP * n, y) for x, y, objects in self.marks for n in range(objects)]

    @property
    def title(self) -> str:
        image, _, row, col, plot, _ = self.place
        where = "" if row is None else f", row {row}, column {col}"
        return f"Plot {plot}" if plot else image + where

    @property
    def doubt(self) -> tuple[float, float]:
        """Sorts by the gravest flag, and then by the interval's width for its count."""
        low, high = self.interval or (0, 0)
        gravest = math.inf if UNREADABLE in self.flags else min(map(gravity, self.flags or [""]))
        return gravest, (low - high) / ((self.count or 0) + 1) ** 0.5


def row_id(image: str, pot: tuple[int | None, int | None] | None, plot: str | None) -> str:
    return short(hashlib.sha256(repr((image, pot or (None, None), plot)).encode()).digest())


def id_of(place: Place) -> str:
    return row_id(place.image, (place.row, place.col), place.plot)


def tray_of(image: str, rows: Iterable[Row]) -> tuple[Points, int, int]:
    """The corners of a photo's grid, clockwise from the top left, and its rows and columns."""
    if not (pots := [r.place for r in rows if r.place.image == image and r.place.outline]):
        raise LeafjaxError("This photo has no grid on record. Count it again with --tray RxC.")
    corners = np.array([pot.outline for pot in pots])
    outwards = corners @ np.array([[-1, 1, 1, -1], [-1, -1, 1, 1]])
    outermost = np.array([corners[outwards[:, n, n].argmax(), n] for n in range(4)])
    return outermost, len({pot.row for pot in pots}), len({pot.col for pot in pots})
