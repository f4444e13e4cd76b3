"""The small picture of each photo in the report."""

import base64
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from leafjax.counting import flags
from leafjax.counting.rows import Counted
from leafjax.data.canvas import resize
from leafjax.data.sample import Image
from leafjax.data.views import plant_around
from leafjax.models.inputs import InputConfig

_SIDE = 384
_MARGIN = 1.15
_NEED_THE_WHOLE_PHOTO = {flags.SEVERAL, flags.UNFAMILIAR, flags.CUT_OFF}


class Picture(NamedTuple):
    source: str
    box: tuple[int, int, int, int]
    """The part of the photo that it shows: left, top, width and height."""


def picture(image: Image, row: Counted, file: Path | None) -> Picture:
    """Zoomed to the plant. It is written to `file` or, with none, carried in its `source`."""
    size = np.array(image.shape[1::-1])
    start, stop = np.zeros(2, int), size
    plant = None if row.points is None else plant_around(row.points)
    if plant is not None and _NEED_THE_WHOLE_PHOTO.isdisjoint(row.flags):
        side = np.minimum(round(2 * _MARGIN * plant.radius), size)
        start = np.clip(plant.centre - side / 2, 0, size - side).astype(int)
        stop = start + side
    shown = image[start[1] : stop[1], start[0] : stop[0]]
    if max(shown.shape) > _SIDE:
        shown = resize(shown, InputConfig(short_side=_SIDE, long_side=_SIDE))
    jpeg = cv2.imencode(
        ".jpg", cv2.cvtColor(shown, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 85]
    )[1]
    (left, top), (width, height) = start.tolist(), (stop - start).tolist()
    if file is None:
        source = f"data:image/jpeg;base64,{base64.b64encode(jpeg.data).decode()}"
    else:
        file.write_bytes(jpeg.data)
        source = f"{file.parent.name}/{file.name}"
    return Picture(source, (left, top, width, height))
