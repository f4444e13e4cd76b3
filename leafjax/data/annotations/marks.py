"""What every reader of annotations yields."""

import dataclasses
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike


class Mark(NamedTuple):
    x: float
    y: float
    label: str = ""
    is_dot: bool = True
    """False for the centre of a box or another shape."""


@dataclasses.dataclass(frozen=True)
class Annotated:
    image: str
    """As the file spells it."""
    marks: list[Mark]
    is_finished: bool = False
    """Whether the file shows that someone looked, so that no marks means no objects. Most tools
    list an image as soon as it is loaded."""
    in_fractions: bool = False
    """Whether x and y are still to be multiplied by the image's width and height."""


def dot(x: float | str, y: float | str, label: str = "") -> Mark:
    return Mark(float(x), float(y), label)


def centre(corners: ArrayLike, label: str = "") -> Mark:
    """Of a polygon's area; or the mean, for a box's two corners or a shape with no area."""
    points = np.asarray(corners, float).reshape(-1, 2)
    middle = points.mean(axis=0)
    moments = cv2.moments((1000 * (points - middle[None])).astype(np.float32)[:, None])
    if len(points) > 2 and moments["m00"]:
        middle += np.array([moments["m10"], moments["m01"]]) / moments["m00"] / 1000
    return Mark(float(middle[0]), float(middle[1]), label, is_dot=False)


def box_centre(left: float, top: float, width: float, height: float, label: str = "") -> Mark:
    return centre([left, top, left + width, top + height], label)
