"""The field counter's settings, and the way to each of its parts.

The parts that only training needs are imported when it does, which keeps counting quick to start.
"""

import functools
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike
from pydantic import Field, PositiveInt

from leafjax.data.augment import AugmentConfig
from leafjax.data.batch import Batch, Examples
from leafjax.data.dataset import Dataset
from leafjax.errors import LeafjaxError
from leafjax.io.arrays import Image
from leafjax.models.counter import Model, Outputs
from leafjax.models.field import prediction
from leafjax.models.field.losses import BLOCK, field_losses
from leafjax.models.field.module import STRIDE, DensityNetwork
from leafjax.models.field.thresholds import Thresholds
from leafjax.models.inference import apply_in_batches
from leafjax.models.object_counts import count_objects
from leafjax.models.prediction import Prediction
from leafjax.models.scaled import Scaled
from leafjax.models.supervised import Losses, Supervised
from leafjax.models.tiles import Objects, Tiling
from leafjax.nn.backbones import AnyBackbone, Variables
from leafjax.nn.backbones.resnet import ResNetBackbone

LARGEST_WINDOW = 1536
_LARGEST_SCALE = 4


class FieldCounter(Scaled, Supervised, frozen=True):
    name: Literal["field"] = "field"
    backbone: AnyBackbone = ResNetBackbone(
        depth=18, weights="timm/resnet18.tv_in1k", top_level=4, frozen_level=1
    )
    width: PositiveInt = 64
    scale: float = Field(default=1.0, gt=0, le=_LARGEST_SCALE)
    finest_level: int = Field(default=2, ge=2, le=3)
    """Of the decoder. With 3 it is faster, and each of its cells gives four of the maps'."""
    window: int = Field(default=144, ge=BLOCK, le=LARGEST_WINDOW, multiple_of=BLOCK)
    """The side of a training example."""
    places_points: bool = True
    """False if it learned from counts alone, which say how many objects but not where."""
    senses_size: bool = False
    """Whether it also learns how large the objects look, and so adapts to other scales."""
    thresholds: Thresholds = Thresholds()

    largest_scale: ClassVar = _LARGEST_SCALE
    augmentations: ClassVar = ("copy_paste_share",)
    validation_examples: ClassVar = 200

    @property
    def needs_dots(self) -> bool:
        return self.places_points

    def build(self, dtype: DTypeLike = jnp.float32) -> nn.Module:
        return DensityNetwork(
            self.backbone,
            self.width,
            self.places_points,
            self.senses_size,
            self.finest_level,
            dtype,
        )

    def losses(self, outputs: Outputs, batch: Batch) -> Losses:
        return field_losses(outputs, batch)

    def find(self, variables: Variables, tiles: Sequence[Image]) -> list[Objects]:
        outputs = apply_in_batches(self.build(), variables, tiles, wanted=("density", "log_size"))
        densities = [each["density"] for each in outputs]
        if not all(np.isfinite(density).all() for density in densities):
            raise LeafjaxError("The model gives a count that is not finite.")
        if not self.places_points:
            return list(map(prediction.blocks_of_density, densities))
        return [
            prediction.objects_of_density(o["density"], o["log_size"], STRIDE, self.thresholds)
            for o in outputs
        ]

    def count(self, objects: Objects) -> Prediction:
        if self.places_points:
            return count_objects(objects, self.thresholds)
        return prediction.count_blocks(objects)

    def predict(self, variables: Variables, images: Sequence[Image]) -> list[Prediction]:
        find = functools.partial(self.find, variables)
        return list(map(self.count, prediction.objects_in_photos(find, images, self.scale)))

    def tiling(self, variables: Variables) -> Tiling:
        return Tiling(self.scale, lambda tiles, _: self.find(variables, tiles), self.count)

    def prepare(self, dataset: Dataset, start: str | None) -> Dataset:
        from leafjax.models.object_scale import squared

        return list(map(squared, dataset))

    def examples(self, dataset: Dataset, augmentation: AugmentConfig) -> Examples:
        from leafjax.models.field.examples import Windows

        return Windows(dataset, self, augmentation)

    def calibrate(
        self, variables: Variables, train: Examples, validation: Dataset, seed: int
    ) -> tuple[Model, list[Prediction]]:
        from leafjax.models.field.calibration import with_count_map

        if self.places_points:
            return with_count_map(self, variables, validation)
        return super().calibrate(variables, train, validation, seed)

    def recipe(self, train: Dataset, validation: Dataset, *, is_new: bool) -> dict[str, Any]:
        from leafjax.models.field.recipe import field_recipe

        return field_recipe(self, train, validation, is_new=is_new)
