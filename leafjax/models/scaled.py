"""What the trained field counters share: the scale at which they see photos."""

from typing import ClassVar, Self

from pydantic import Field, PositiveFloat

from leafjax.errors import LeafjaxError
from leafjax.models.counter import Counter

_LARGEST_SCALE = 5


class Scaled(Counter, frozen=True):
    scale: float = Field(default=1.0, gt=0, le=_LARGEST_SCALE)
    """Photos are resized by this factor, which gives any crop's objects about the same size."""
    resolution: PositiveFloat | None = None
    """Millimetres of ground to a pixel of the photos that `scale` is for."""

    counts_fields: ClassVar = True
    largest_scale: ClassVar[float] = _LARGEST_SCALE

    @property
    def ground_resolution(self) -> float | None:
        return self.resolution

    def zoomed(self, factor: float) -> Self:
        if self.scale * factor > self.largest_scale:
            raise LeafjaxError(f"These images are too coarse for the model, by {factor:.2g} times.")
        return self.model_copy(update={"scale": self.scale * factor})

    def scale_for(self, resolution: float | None) -> float:
        """The scale for photos with this many millimetres to a pixel, if both are known."""
        return self.scale * (resolution / self.resolution if resolution and self.resolution else 1)
