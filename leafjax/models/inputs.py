"""What every model takes and gives."""

from typing import NamedTuple, Self

from jaxtyping import Array, Bool, Float, Int, UInt8
from pydantic import Field, model_validator

from leafjax.settings import Settings

OUTSIDE = (124, 116, 104)
"""The colour beyond a photo's edge: ImageNet's mean, which the networks see as 0."""

Outputs = dict[str, Array]
"""Named results. `count` is always there; `heatmap` is there if the model finds centres."""
Losses = dict[str, Float[Array, " batch"]]
"""Named terms, which training adds up."""


class InputConfig(Settings, frozen=True):
    """Images are resized to `short_side`, or less if their other side would pass `long_side`."""

    short_side: int = Field(default=800, ge=32, le=4096)
    long_side: int = Field(default=1333, ge=32, le=8192)

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.long_side < self.short_side:
            raise ValueError("long_side is less than short_side")
        return self


class CloseUpConfig(Settings, frozen=True):
    side: int = Field(default=192, ge=32, le=1024)
    magnification: float = Field(default=1.8, ge=1, le=4)
    """How much larger the plant's centre is shown than an even zoom would show it."""


class Overview(NamedTuple):
    """Thumbnails of whole photos, to find plants in."""

    images: UInt8[Array, "batch height width 3"]
    plants: Float[Array, "batch plants 3"]
    """(x, y, radius) in the thumbnail's pixels, padded to one length."""
    present: Bool[Array, "batch plants"]
    known: Bool[Array, " batch"]
    """False where no one has marked the plants."""


class Batch(NamedTuple):
    images: UInt8[Array, "batch height width 3"]
    extents: Int[Array, "batch 2"]
    """The (height, width) of each image within its canvas."""
    counts: Float[Array, " batch"]
    points: Float[Array, "batch points 2"]
    """(x, y) in pixels of the canvas, padded to one length."""
    present: Bool[Array, "batch points"]
    dotted: Bool[Array, " batch"]
    """False where an image has only a count."""
    overview: Overview | None = None
    """Given where `images` are close-ups."""
