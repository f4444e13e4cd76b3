"""What every reader of annotations yields."""

import dataclasses
from collections.abc import Hashable
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

Size = tuple[float, float]
"""Width and height."""


class Mark(NamedTuple):
    x: float
    y: float
    label: str = ""
    is_dot: bool = True
    """False for the centre of a box or another shape."""
    area: float = 0.0
    group: Hashable = None
    """Shared by the parts of one object."""
    is_crowd: bool = False
    """Whether it covers an unknown number of objects."""
    other_names: tuple[str, ...] = ()
    """That `--class` may give: YOLO's number, or VIA's other attributes."""


@dataclasses.dataclass(frozen=True)
class Annotated:
    """One person's whole annotation of one image."""

    image: str
    """As the file spells it."""
    marks: list[Mark]
    is_finished: bool = False
    """Whether the file shows that someone looked, so that no marks means no objects. Most tools
    list an image as soon as it is loaded."""
    size: Size | None = None
    """Of the image that was marked, if the file states it."""
    unit: Literal["pixel", "fraction", "imagej"] = "pixel"
    """ImageJ measures in the image's own unit, and does not write down which."""
    frame: Literal["upright", "stored", "distorted"] | None = None
    """Whether the tool applies EXIF rotation, ignores it, or distorts the marks of a photo on its
    side. With None it applies it, unless a `size` shows otherwise."""
    slices: int = 1
    """How many pages of a stack the marks lie on."""
    is_predicted: bool = False
    """Whether the marks have a model's confidences."""
    original_name: str | None = None
    """The photo's name before the tool changed it."""
    is_sidecar: bool = False
    """Whether the tool writes a file for each photo, and names it after the photo."""


def stated_size(width: Any, height: Any) -> Size | None:
    """Tools that do not know the size write nothing, or 0."""
    size = float(width or 0), float(height or 0)
    return size if min(size) > 0 else None


def dot(x: float | str, y: float | str, label: str = "") -> Mark:
    return Mark(float(x), float(y), label)


def centre(corners: ArrayLike, label: str = "") -> Mark:
    """Of a polygon's area; or the mean, for a box's two corners or a shape with no area."""
    points = np.asarray(corners, float).reshape(-1, 2)
    if not len(points):
        raise ValueError("a shape has no points")
    if len(points) == 2:
        left, top, right, bottom = points.ravel().tolist()
        return box_centre(left, top, right - left, bottom - top, label)
    middle = points.mean(axis=0)
    area = 0.0
    moments = cv2.moments((1000 * (points - middle[None])).astype(np.float32)[:, None])
    if len(points) > 2 and moments["m00"]:
        middle += np.array([moments["m10"], moments["m01"]]) / moments["m00"] / 1000
        area = moments["m00"] / 1000**2
    return Mark(float(middle[0]), float(middle[1]), label, is_dot=False, area=float(area))


def box_centre(left: float, top: float, width: float, height: float, label: str = "") -> Mark:
    return Mark(left + width / 2, top + height / 2, label, False, abs(width * height))


def joined(parts: list[Mark]) -> Mark:
    """One mark at the centre of all the parts' area, or at their mean if they have none."""
    areas = [part.area for part in parts]
    x, y = np.average([part[:2] for part in parts], axis=0, weights=areas if any(areas) else None)
    return parts[0]._replace(x=float(x), y=float(y), area=sum(areas))
