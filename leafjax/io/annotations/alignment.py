"""From the image as a tool showed it to the pixels of the upright photo."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image
from PIL.ExifTags import Base as Tag

from leafjax.errors import LeafjaxError
from leafjax.io.annotations.marks import Annotated, Size
from leafjax.io.arrays import Points
from leafjax.io.images import open_upright

_ROUNDING = 1.0
"""Pixels by which the side of a resized copy may be off."""
_PNG_TAGS = (b"eXIf", b"Raw profile type", b"XML:com")
_CORNER = 1 / 8
_SMALLEST_PHOTO = (100, 100)


class Header(NamedTuple):
    stored: tuple[int, int]
    """Width and height before EXIF rotation."""
    orientation: int = 1
    pages: int = 1
    pixels_per_unit: float | None = None
    """The scale that ImageJ takes from a TIFF."""

    @property
    def upright(self) -> tuple[int, int]:
        return self.stored[::-1] if self.orientation > 4 else self.stored


def read_header(photo: Path) -> Header:
    try:
        with PIL.Image.open(photo) as picture:
            # Pillow decodes a whole PNG to look for its tags.
            if picture.format == "PNG" and not any(map(photo.read_bytes().__contains__, _PNG_TAGS)):
                return Header(picture.size)
            tags = picture.getexif()
            turn = tags.get(Tag.Orientation, 1)
            orientation = int(turn) if turn in range(1, 9) else 1
            if picture.format != "TIFF":
                return Header(picture.size, orientation)
            size = tags[Tag.ImageWidth], tags[Tag.ImageLength]
            scale = float(tags.get(Tag.XResolution) or 1)
            pages = getattr(picture, "n_frames", 1)
            return Header(size, orientation, pages, scale if scale > 0 and scale != 1 else None)
    except (OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError):
        return Header(open_upright(photo).size)  # or its message


def needs_header(annotated: Annotated) -> bool:
    return annotated.size is not None or annotated.unit != "pixel" or annotated.frame == "stored"


def shows_stored_frame(annotated: Annotated, header: Header) -> bool | None:
    """Whether the stated size shows that the tool ignored EXIF rotation, if it shows either."""
    if annotated.size is None or annotated.frame is not None:
        return None
    stored, upright = (_is_copy(annotated.size, size) for size in (header.stored, header.upright))
    return None if stored == upright else stored


def place(points: Points, annotated: Annotated, header: Header | None, *, stored: bool) -> Points:
    """`stored` says that other photos of the same export were marked with no EXIF rotation."""
    name, size = annotated.image, annotated.size
    if not len(points):
        return points
    if annotated.unit == "imagej":
        _refuse_other_units(points, name, header)
    if header is None:
        if annotated.unit == "fraction":
            raise LeafjaxError(f"the boxes of {name} are fractions of its size. Give --images DIR")
        return points
    if annotated.slices > 1 and header.pages > 1:
        raise LeafjaxError(
            f"the dots of {name} lie on {annotated.slices} pages of a stack. Save and mark each "
            "page as its own image"
        )
    if (
        size is not None
        and not _is_copy(size, header.upright)
        and not _is_copy(size, header.stored)
    ):
        raise LeafjaxError(
            f"{name} was marked at {size[0]:g} x {size[1]:g}, but the photo is "
            f"{header.upright[0]} x {header.upright[1]}, so one is a cropped, stretched or turned "
            "copy. Give the photos that were marked"
        )
    if size and annotated.frame in ("upright", "distorted") and not _is_copy(size, header.upright):
        if annotated.frame == "distorted":
            raise LeafjaxError(
                f"{name} is turned by its EXIF tag, and Label Studio's COCO export distorts the "
                "outlines of such a photo. Export them as JSON"
            )
        size = size[::-1]
    shown = shows_stored_frame(annotated, header)
    is_stored = annotated.frame == "stored" or (
        stored and size is not None if shown is None else shown
    )
    frame = header.stored if is_stored else header.upright
    marked = (1, 1) if annotated.unit == "fraction" else size or frame
    points = points * np.divide([frame], [marked])
    return _turned(points, header) if is_stored else points


def is_resized(annotated: Annotated, header: Header) -> bool:
    return annotated.size not in (None, header.stored, header.upright)


def _is_copy(size: Size, original: Size) -> bool:
    """Whether both have one shape, to within rounding in the smaller."""
    (short, long), (full_short, full_long) = (
        each if original[0] < original[1] else each[::-1] for each in sorted([size, original])
    )
    return abs(long * full_short / full_long - short) <= _ROUNDING


def _turned(points: Points, header: Header) -> Points:
    """EXIF's orientations 5 to 8 swap the axes; then each axis may be mirrored."""
    x, y = points.T[::-1] if header.orientation > 4 else points.T
    width, height = header.upright
    x = width - x if header.orientation in (2, 3, 6, 7) else x
    y = height - y if header.orientation in (3, 4, 7, 8) else y
    return np.column_stack([x, y])


def _refuse_other_units(points: Points, name: str, header: Header | None) -> None:
    """Clicks in pixels fall on whole or half numbers, or else spread over the photo."""
    size = np.array([header.stored if header else _SMALLEST_PHOTO])
    scale = header.pixels_per_unit if header else None
    fit_scale = scale is not None and (points <= size / scale).all()
    if (2 * points % 1 == 0).all() and not (fit_scale and (points <= size * _CORNER).all()):
        return
    if fit_scale or (points <= size * (_CORNER if len(points) > 1 else _CORNER**2)).all():
        cause = "the TIFF states a scale" if fit_scale else "they all lie in its top-left corner"
        raise LeafjaxError(
            f"the points of {name} seem to be in inches or another unit, and not in pixels: "
            f"{cause}. In ImageJ, remove the scale under Analyze > Set Scale and measure again. "
            "If they are pixels of the upright photo, add an `image` column with its name"
        )


def stray_points(name: str, points: Points | None, width: int, height: int) -> str | None:
    """A message, if any point lies outside its image."""
    if points is None:
        return None
    outside = ((points < 0) | (points > [[width, height]])).any(axis=1)
    if not outside.any():
        return None
    x, y = points[outside][0]
    return (
        f"{name}: {outside.sum()} of its points lie outside the {width} x {height} image, "
        f"such as ({x:g}, {y:g})"
    )
