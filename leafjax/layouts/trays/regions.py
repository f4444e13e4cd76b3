"""The layout of a tray as a user states it."""

import collections
import re
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from leafjax.errors import LeafjaxError
from leafjax.io.arrays import Points
from leafjax.io.tables import read_table

MOST_POTS = 2500
_BOX = ("x", "y", "width", "height")


class Region(NamedTuple):
    row: int
    col: int
    x: float
    y: float
    """With `x`, the top-left corner."""
    width: float
    height: float

    @property
    def corners(self) -> tuple[tuple[float, float], ...]:
        right, bottom = self.x + self.width, self.y + self.height
        return (self.x, self.y), (right, self.y), (right, bottom), (self.x, bottom)


class Layout(NamedTuple):
    """With neither a grid nor regions, the layout is found from the photo."""

    grid: tuple[int, int] | None = None
    """(rows, columns)"""
    regions: tuple[Region, ...] = ()


def read_layout(tray: bool | str | Path | tuple[int, int] | Layout) -> Layout:
    """From True, a grid such as (4, 5) or "4x5", or the path of a table of regions."""
    if isinstance(tray, Layout):
        return tray
    if tray is True:
        return Layout()
    text = "x".join(map(str, tray)) if isinstance(tray, tuple | list) else str(tray)
    if match := re.fullmatch(r"\s*(\d+)\s*[xX\u00d7*]\s*(\d+)\s*", text):
        rows, columns = int(match[1]), int(match[2])
        if not 0 < rows * columns <= MOST_POTS:
            raise LeafjaxError(f"A tray has from 1 to {MOST_POTS:,} pots, not {text}.")
        return Layout((rows, columns))
    if not Path(text).is_file():
        raise LeafjaxError(f"The tray {text} is neither a grid such as 4x5 nor a file of regions.")
    return Layout(regions=_read_regions(Path(text)))


def regions_between(corners: Points, rows: int, columns: int) -> list[Region]:
    """The pots of a tray whose corners are given clockwise from the top left, seen at any slant."""
    if (
        not cv2.isContourConvex(corners.astype("f4"))
        or cv2.contourArea(corners.astype("f4"), True) <= 0
    ):
        raise LeafjaxError("The grid's corners cross. Keep each at its own corner of the tray.")
    flat = np.array([[0, 0], [columns, 0], [columns, rows], [0, rows]], "f4")
    slant, regions = cv2.getPerspectiveTransform(flat, corners.astype("f4")), []
    for row, col in np.ndindex(rows, columns):
        sides = np.array([[[0, 0.5], [1, 0.5], [0.5, 0], [0.5, 1]]]) + np.array([[[col, row]]])
        (left, _), (right, _), (_, top), (_, bottom) = cv2.perspectiveTransform(sides, slant)[
            0
        ].tolist()
        regions.append(Region(row + 1, col + 1, left, top, right - left, bottom - top))
    return regions


def _read_regions(path: Path) -> tuple[Region, ...]:
    regions: dict[tuple[int, int], Region] = {}
    in_line = collections.Counter[int]()
    for row in read_table(path, _BOX):
        box = []
        for name in _BOX:
            if (value := row.number(name)) is None or (name in _BOX[2:] and value <= 0):
                raise row.fault(name, "is missing or too small")
            box.append(value)
        line, column = row.whole_number("row"), row.whole_number("col")
        line = 1 if line is None else line
        in_line[line] += 1
        place = line, in_line[line] if column is None else column
        if place in regions:
            raise row.fault("col", f"is in row {place[0]} twice")
        regions[place] = Region(*place, *box)
    if not 0 < len(regions) <= MOST_POTS:
        raise LeafjaxError(f"{path} must list from 1 to {MOST_POTS:,} regions.")
    return tuple(regions.values())
