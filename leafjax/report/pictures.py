"""The small picture of each photo in the report."""

import base64
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from leafjax.counting import flags
from leafjax.counting.rows import Counted
from leafjax.data.canvas import resize
from leafjax.data.regions import Region
from leafjax.data.sample import Image
from leafjax.data.views import plant_around
from leafjax.models.inputs import InputConfig

_SIDE, _FIELD_SIDE = 384, 1100
_MARGIN = 1.15
_NEED_THE_WHOLE_PHOTO = {flags.SEVERAL, flags.UNFAMILIAR, flags.CUT_OFF}


class Picture(NamedTuple):
    source: str
    box: tuple[int, int, int, int]
    """The part of the photo that it shows: left, top, width and height."""


def picture(
    image: Image, row: Counted, file: Path | None, *, field: bool, pot: Region | None = None
) -> Picture:
    """Zoomed to the plant, or a whole `field`. With no `file`, its `source` carries it."""
    size = np.array(image.shape[1::-1])
    start, stop = np.zeros(2, int), size
    if pot is not None:
        start = np.clip([pot.x, pot.y], 0, size - 1).astype(int)
        stop = np.clip([pot.x + pot.width, pot.y + pot.height], start + 1, size).astype(int)
    plant = None if row.points is None or field else plant_around(row.points)
    if plant is not None and _NEED_THE_WHOLE_PHOTO.isdisjoint(row.flags):
        side = np.minimum(round(2 * _MARGIN * plant.radius), size)
        start = np.clip(plant.centre - side / 2, 0, size - side).astype(int)
        stop = start + side
    shown = image[start[1] : stop[1], start[0] : stop[0]]
    if max(shown.shape) > (most := _FIELD_SIDE if field else _SIDE):
        shown = resize(shown, InputConfig(short_side=most, long_side=most))
    (left, top), (width, height) = start.tolist(), (stop - start).tolist()
    if file is None:
        return Picture(data_address(jpeg(shown), "jpeg"), (left, top, width, height))
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(jpeg(shown))
    return Picture(f"{file.parent.name}/{file.name}", (left, top, width, height))


def jpeg(image: Image) -> bytes:
    quality = [cv2.IMWRITE_JPEG_QUALITY, 85]
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), quality)[1].tobytes()


def data_address(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
