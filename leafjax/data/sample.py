"""The one type that every reader yields."""

import dataclasses
from pathlib import Path, PurePosixPath

import numpy as np
from jaxtyping import Float, UInt8

Image = UInt8[np.ndarray, "height width 3"]
Points = Float[np.ndarray, "points 2"]
"""(x, y) in pixels from the top-left corner of the upright image."""


@dataclasses.dataclass(frozen=True, eq=False)
class Sample:
    """An image and what is known of it. None means unknown, never zero."""

    name: str
    """The image's path relative to the data folder."""
    file: Path | bytes = dataclasses.field(repr=False)
    """The image file, or its content."""
    set_name: str
    count: int | None = None
    points: Points | None = None
    plant_side: float | None = None
    """The longer side of the plant's box in its mask, in pixels."""
    circle: tuple[float, float, float] | None = None
    """The plant's (x, y, radius) as a model found it, where there are no dots to tell."""
    resolution: float | None = None
    """Millimetres of ground to a pixel."""
    plant: str | None = None
    fold: int | None = None
    split: str | None = None

    @property
    def file_name(self) -> str:
        return PurePosixPath(self.name).name
