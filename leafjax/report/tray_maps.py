"""The trays' part of the report: each whole photo with its grid."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leafjax.io.arrays import Image
from leafjax.layouts.trays.regions import Region
from leafjax.models.flags import POSITION_DOUBTS
from leafjax.report.pictures import jpeg, shrunk
from leafjax.results.rows import CountRow

_SIDE = 900
_CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2


class DrawnPot(NamedTuple):
    row: CountRow
    corners: list[list[int]]
    """Clockwise from the top left."""
    labels: list[list[int]]
    """Its top left and bottom right, or the nearest spots in the photo."""


class TrayMap(NamedTuple):
    name: str
    source: str
    size: Sequence[int]
    """The photo's width and height."""
    pots: list[DrawnPot]
    lettering: float
    doubts: list[str]
    drawing: str | None = None
    """The address of the leaves' outlines."""


def tray_picture(image: Image) -> bytes:
    return jpeg(shrunk(image, _SIDE))


def tray_map(
    name: str,
    source: str,
    size: Sequence[int],
    rows: Sequence[CountRow],
    regions: Sequence[Region],
    steps: np.ndarray,
) -> TrayMap:
    """`steps` lead along the sides of the regions, which are turned with the tray."""
    axes, pots = steps / np.linalg.norm(steps, axis=1, keepdims=True), []
    for row, (*_, x, y, width, height) in zip(rows, regions, strict=False):
        corners = _CORNERS * [[width, height]] @ axes + [[x + width / 2, y + height / 2]]
        labels = np.clip(corners[::2], 0, [size])
        pots.append(
            DrawnPot(row, *(each.round().astype(int).tolist() for each in (corners, labels)))
        )
    side = float(np.median([min(region[4:]) for region in regions] or 0))
    doubts = [flag for flag in POSITION_DOUBTS if flag in rows[0].flags]
    return TrayMap(name, source, size, pots, min(side / 5, max(size) / 28), doubts)
