"""What the training loop asks of a counter that learns from labels."""

import abc
from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from leafjax.data.augment import AugmentConfig
from leafjax.data.batch import Batch, Examples
from leafjax.data.dataset import Dataset
from leafjax.models.counter import Counter, Model, Outputs
from leafjax.models.predict import predict_samples
from leafjax.models.prediction import Prediction
from leafjax.nn.backbones import AnyBackbone, Variables
from leafjax.nn.backbones.resnet import ResNetBackbone

Losses = dict[str, Float[Array, " batch"]]
"""Named terms, which training adds up."""

TYPICAL_COUNT = 10.0
"""The unit of a regressed count, so that the layers before it work on values near 1."""


class Supervised(Counter, frozen=True):
    backbone: AnyBackbone = ResNetBackbone()
    """Its module is named `backbone` in the counter's own."""

    augmentations: ClassVar[tuple[str, ...]] = ()
    """Those of `OPTIONAL_AUGMENTATIONS` that its examples offer."""
    validation_examples: ClassVar[int] = 1
    """The fewest that give a steady validation loss."""

    @abc.abstractmethod
    def build(self, dtype: DTypeLike = jnp.float32) -> nn.Module:
        """Its outputs hold `count`. Its weights are float32 for any dtype."""

    @abc.abstractmethod
    def examples(self, dataset: Dataset, augmentation: AugmentConfig) -> Examples: ...

    @abc.abstractmethod
    def losses(self, outputs: Outputs, batch: Batch) -> Losses: ...

    def init(self, key: jax.Array) -> Variables:
        images, extents = jnp.zeros((1, 32, 32, 3), jnp.uint8), jnp.full((1, 2), 32)
        return dict(self.build().init(key, images, extents))

    def inputs(self, batch: Batch) -> tuple[Any, ...]:
        """The arguments of its module."""
        return batch.images, batch.extents

    @property
    def needs_dots(self) -> bool:
        return False

    def prepare(self, dataset: Dataset, start: str | None) -> Dataset:
        """With whatever its examples need besides the labels, for which `start` may serve."""
        return dataset

    def calibrate(
        self, variables: Variables, train: Examples, validation: Dataset, seed: int
    ) -> tuple[Model, list[Prediction]]:
        """The model with its thresholds fitted, and its predictions of the validation images."""
        model = Model(self, variables)
        return model, list(predict_samples(model, validation))
