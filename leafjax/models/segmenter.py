"""AutoCount's self-trained network, its settings, and what fitting finds (Ubbens et al. 2020)."""

import functools
from typing import Literal, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, UInt8
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from leafjax.models.network import CounterConfig, Variables
from leafjax.settings import Settings

CLASSES = 32
BORDER = 2
"""The pixels on each side that the network needs and does not label."""


class ColourClass(Settings, frozen=True):
    """A class of the network, restated as a rule on colour and measured."""

    label: NonNegativeInt | None
    """None if the user's examples fitted no class and made their own."""
    probe: tuple[float, ...]
    radius: PositiveFloat
    """Of a typical organ, in the photos' pixels."""
    smoothing: PositiveFloat
    """Of the surface that is split, in radii."""
    doubt: str | None = None
    """Why the class does not look like separate organs, if it does not."""


class PaperClass(Settings, frozen=True):
    """A class of the network with the a and b of Eq. 2."""

    label: NonNegativeInt
    least_area: NonNegativeInt
    peak_distance: PositiveInt
    doubt: str | None = None


class AutoCountConfig(CounterConfig, frozen=True):
    name: Literal["autocount"] = "autocount"
    procedure: Literal["default", "paper"] = "default"
    seed: int = Field(default=0, ge=0, lt=2**32)
    label: NonNegativeInt | None = None
    """The organs' class, in place of the automatic choice."""
    examples: tuple[tuple[float, float], ...] = ()
    """Points on organs in the first image, to the same end."""
    evaluations: PositiveInt = 4000
    """Of Eq. 1 for each image, in the paper's procedure."""

    resolution: PositiveFloat | None = None
    """Millimetres of ground to a pixel, if it was fitted to an orthomosaic."""
    trained_on: str | None = None
    """Set by fitting: a digest of all that the network depends on."""
    organs: ColourClass | PaperClass | None = None
    """Set by fitting."""

    @property
    def counts_fields(self) -> bool:
        return True

    @property
    def resolution_known(self) -> float | None:
        return self.resolution

    def zoomed(self, factor: float) -> Self:
        if isinstance(self.organs, PaperClass):
            return super().zoomed(factor)
        organs = self.organs and self.organs.override({"radius": self.organs.radius / factor})
        return self.model_copy(update={"organs": organs})

    @property
    def is_guided(self) -> bool:
        return self.label is not None or bool(self.examples)

    def init(self, key: jax.Array) -> Variables:
        return dict(Segmenter().init(key, jnp.zeros((1, 8, 8, 3), jnp.uint8), own_statistics=True))


class Segmenter(nn.Module):
    @nn.compact
    def __call__(
        self, images: UInt8[Array, "batch height width 3"], *, own_statistics: bool
    ) -> Float[Array, "batch height-4 width-4 classes"]:
        """Without `own_statistics`, batch norm uses those of the last training batch."""
        norm = functools.partial(nn.BatchNorm, not own_statistics, momentum=0.0)
        x = images / 255
        for _ in range(2):
            x = norm()(nn.relu(nn.Conv(CLASSES, (3, 3), padding="VALID")(x)))
        return norm()(nn.Conv(CLASSES, (1, 1))(x))
