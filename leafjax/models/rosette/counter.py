"""The fused counter's settings, and the way to each of its parts.

The parts that only training needs are imported when it does, which keeps counting quick to start.
"""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from pydantic import Field, PositiveFloat, PositiveInt

from leafjax.data.augment import OPTIONAL_AUGMENTATIONS, AugmentConfig
from leafjax.data.batch import Batch, Examples
from leafjax.data.dataset import Dataset
from leafjax.data.geometry import InputConfig
from leafjax.io.arrays import Image
from leafjax.models.counter import Model, Outputs
from leafjax.models.prediction import Prediction
from leafjax.models.rosette.closeups import CloseUpConfig
from leafjax.models.rosette.losses import finder_losses, leaf_losses, outline_losses
from leafjax.models.rosette.module import Fused
from leafjax.models.rosette.prediction import Search
from leafjax.models.rosette.thresholds import Thresholds
from leafjax.models.supervised import Losses, Supervised
from leafjax.nn.backbones import AnyBackbone, Variables
from leafjax.nn.backbones.resnet import ResNetBackbone

_RECIPE = {
    "train.batch_size": 8,
    "train.optimizer": "muon",
    "train.learning_rate": 6e-4,
    "train.backbone_rate_share": 0.4,
    "train.warmup_steps": 30,
    "train.decay": True,
    "train.gradient_clip": 50.0,
    "train.validate_every": 150,
    "train.validate_start": True,
    # Generated scenes keep up what a few photos cannot teach: empty pots, trays and outlines.
    "train.augment": AugmentConfig(
        rotation=math.pi,
        zoom=0.2,
        quarter_turns=True,
        camera=0.5,
        lamp_share=0.05,
        generated_share=0.2,
    ),
}


class FusedCounter(Supervised, frozen=True):
    name: Literal["fused"] = "fused"
    backbone: AnyBackbone = ResNetBackbone(depth=18, weights="timm/resnet18.tv_in1k", top_level=4)
    input: InputConfig = InputConfig(short_side=160, long_side=160)
    """Of the finder's thumbnail."""
    closeup: CloseUpConfig = CloseUpConfig()
    width: PositiveInt = 64
    count_weight: PositiveFloat = 4.0
    outlines: bool = True
    """Whether it gives each leaf a mask."""
    enlargement: int = Field(default=0, ge=0, le=2)
    """The backbone sees the close-up doubled in size so many times, which a ViT needs."""
    thresholds: Thresholds = Thresholds()

    augmentations: ClassVar = OPTIONAL_AUGMENTATIONS

    @property
    def gives_outlines(self) -> bool:
        return self.outlines

    def build(self, dtype: DTypeLike = jnp.float32) -> Fused:
        return Fused(self.backbone, self.width, self.outlines, self.enlargement, dtype)

    def init(self, key: jax.Array) -> Variables:
        images = jnp.zeros((1, 32, 32, 3), jnp.uint8)
        return dict(self.build().init(key, images, images))

    def inputs(self, batch: Batch) -> tuple[Any, ...]:
        return batch.images, batch.extras.overview.images

    def losses(self, outputs: Outputs, batch: Batch) -> Losses:
        terms = finder_losses(outputs, batch.extras.overview)
        terms |= outline_losses(outputs, batch) if self.outlines else {}
        return terms | leaf_losses(outputs, batch, self.count_weight)

    def predict(self, variables: Variables, images: Sequence[Image]) -> list[Prediction]:
        return self.plant_search(variables).count_photos(images)

    def plant_search(self, variables: Variables) -> Search:
        return Search(self.build(), variables, self.input.long_side, self.closeup, self.thresholds)

    def prepare(self, dataset: Dataset, start: str | None) -> Dataset:
        from leafjax.models.rosette.completion import completed

        return completed(dataset, start)

    def examples(self, dataset: Dataset, augmentation: AugmentConfig) -> Examples:
        from leafjax.models.rosette.examples import CloseUps

        return CloseUps(dataset, self, augmentation)

    def calibrate(
        self, variables: Variables, train: Examples, validation: Dataset, seed: int
    ) -> tuple[Model, list[Prediction]]:
        from leafjax.models.rosette.calibration import calibrate

        return calibrate(self, variables, train, validation, seed)

    def recipe(self, train: Dataset, validation: Dataset, *, is_new: bool) -> dict[str, Any]:
        return _RECIPE | ({"model.backbone.frozen_level": 1} if is_new else {})
