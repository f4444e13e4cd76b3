"""The small picture of each photo in the report."""

import base64
from collections.abc import Collection, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from leafjax.data.geometry import Circle, plant_around, rescale
from leafjax.io.arrays import Image, Points
from leafjax.layouts.trays.regions import Region
from leafjax.models import flags
from leafjax.models.prediction import Outlines
from leafjax.report.leaf_drawings import leaf_drawing
from leafjax.results.traits import Leaf

_SIDE, _FIELD_SIDE = 384, 1100
_MARGIN, _LEAST_RADIUS = 1.15, 16
_NEED_THE_WHOLE_PHOTO = {flags.SEVERAL, flags.UNFAMILIAR, flags.CUT_OFF}


class Picture(NamedTuple):
    jpeg: bytes
    box: tuple[int | float, ...]
    """The part of the photo that it shows: left, top, width and height."""
    outline: str | None = None
    """An SVG path to draw over it."""
    drawing: bytes | None = None
    """An SVG picture of the leaves' outlines, to lay over it."""


def picture(
    image: Image,
    points: Points | None,
    raised: Collection[str] = (),
    *,
    field: bool,
    pot: Region | None = None,
    outlines: Outlines | None = None,
    leaves: Sequence[Leaf] = (),
) -> Picture:
    """Zoomed to the plant, or a whole `field`."""
    size = np.array(image.shape[1::-1])
    start, stop = np.zeros(2, int), size
    if pot is not None:
        start = np.clip([pot.x, pot.y], 0, size - 1).astype(int)
        stop = np.clip([pot.x + pot.width, pot.y + pot.height], start + 1, size).astype(int)
    plant = None if points is None or field else plant_around(points)
    if outlines and outlines.labels.size:
        down, across = (side / 2 for side in outlines.labels.shape)
        # No closer than the points call for, so that a leaf which the outlines miss still shows.
        radius = max(across, down, plant.radius if plant else _LEAST_RADIUS)
        plant = Circle(outlines.left + across, outlines.top + down, radius)
    if plant is not None and _NEED_THE_WHOLE_PHOTO.isdisjoint(raised):
        side = np.minimum(round(2 * _MARGIN * plant.radius), size)
        start = np.clip(plant.centre - side / 2, 0, size - side).astype(int)
        stop = start + side
    shown = shrunk(image[start[1] : stop[1], start[0] : stop[0]], _FIELD_SIDE if field else _SIDE)
    box = (*start.tolist(), *(stop - start).tolist())
    return Picture(jpeg(shown), box, drawing=leaf_drawing(leaves, box))


def shrunk(image: Image, side: int) -> Image:
    return rescale(image, side / max(image.shape)) if max(image.shape) > side else image


def jpeg(image: Image) -> bytes:
    quality = [cv2.IMWRITE_JPEG_QUALITY, 85]
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), quality)[1].tobytes()


def data_address(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
