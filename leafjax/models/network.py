"""What the training loop and the predictor ask of a model."""

import abc
from typing import Any, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike

from leafjax.errors import LeafjaxError
from leafjax.models.inputs import Batch, InputConfig, Losses, Outputs
from leafjax.models.resnet import BackboneConfig
from leafjax.settings import Settings

Variables = dict[str, Any]
"""Flax collections: `params` is trained and `frozen` is not."""

TYPICAL_COUNT = 10.0
"""The unit of a regressed count, so that the layers before it work on values near 1."""


class CounterConfig(Settings, frozen=True):
    """What a model folder and the scorer ask of any counter."""

    @abc.abstractmethod
    def init(self, key: jax.Array) -> Variables: ...

    @property
    def counts_fields(self) -> bool:
        """Whether its images hold many organs or plants, and not one plant's leaves."""
        return False

    @property
    def resolution_known(self) -> float | None:
        """Millimetres of ground to a pixel in the photos that it is made for."""
        return None

    @property
    def usual_least_peak(self) -> float:
        """For a model with too few validation dots to fit its own."""
        return 0.0

    def zoomed(self, factor: float) -> Self:
        """The counter for photos that need enlarging by this factor to match its own."""
        raise LeafjaxError("This model cannot be rescaled.")


class NetworkConfig(CounterConfig, frozen=True):
    """A counter that learns from labels."""

    input: InputConfig = InputConfig()
    backbone: BackboneConfig = BackboneConfig()

    @abc.abstractmethod
    def build(self, dtype: DTypeLike = jnp.float32) -> nn.Module:
        """The module that `run` applies. Its weights are float32 for any dtype."""

    @abc.abstractmethod
    def losses(self, outputs: Outputs, batch: Batch) -> Losses: ...

    @property
    def heatmap_stride(self) -> int | None:
        """Pixels to a cell of the `heatmap` output; None if the model only counts."""
        return None

    def run(self, variables: Variables, batch: Batch, dtype: DTypeLike) -> Outputs:
        """All that `losses` needs."""
        outputs = self.build(dtype).apply(variables, batch.images, batch.extents)
        assert isinstance(outputs, dict)
        return outputs

    def init(self, key: jax.Array) -> Variables:
        images, extents = jnp.zeros((1, 32, 32, 3), jnp.uint8), jnp.full((1, 2), 32)
        return dict(self.build().init(key, images, extents))
