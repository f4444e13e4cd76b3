"""The settings of the counter on frozen features, and how it counts."""

from collections.abc import Sequence
from typing import ClassVar, Literal, Self

import jax
import jax.numpy as jnp
import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from leafjax.data.dataset import Dataset
from leafjax.errors import LeafjaxError
from leafjax.io.arrays import Image
from leafjax.models.count_map import CountMap
from leafjax.models.counter import CrossValidated, Model
from leafjax.models.features import blank_backbone, features_of
from leafjax.models.frozen.module import SUBCELLS, Head, apply_heads
from leafjax.models.object_counts import ObjectThresholds, count_objects, objects_of_density
from leafjax.models.prediction import Prediction
from leafjax.models.tiles import Objects, Tiling
from leafjax.nn.backbones import Variables
from leafjax.nn.backbones.vit import STRIDE, ViTBackbone

_LARGEST_SCALE = 5
_HALO = 64
_SMOOTHINGS = (0.7, 1.6)


class Thresholds(ObjectThresholds, frozen=True):
    smoothing: PositiveFloat = 0.9
    height_of_one: PositiveFloat = 0.055
    reach: PositiveFloat = 4
    count_map: CountMap = CountMap(
        masses=(0, 0.06, 0.11, 0.17, 0.23, 0.4, 0.8, 1.4, 1.8, 2.2),
        shares=(0, 0, 0.05, 0.5, 0.95, 1, 1, 1, 1.5, 2),
    )
    shared_error: NonNegativeFloat = 0.03
    """Fitting adds what so few photos cannot show of others."""
    object_variance: NonNegativeFloat = 0.15


class FrozenCounter(CrossValidated, frozen=True):
    name: Literal["frozen"] = "frozen"
    backbone: ViTBackbone = ViTBackbone()
    folds: int = Field(default=4, ge=2, le=4)
    width: PositiveInt = 32
    depth: NonNegativeInt = 1
    """Of the 3 x 3 layers."""
    dropout: float = Field(default=0.7, ge=0, lt=1)
    """Of whole channels. With few photos, much of it helps on other fields."""
    windows: PositiveInt = 24
    """How many are drawn from the photos and put through the backbone."""
    steps: PositiveInt = 500
    seed: int = Field(default=0, ge=0, lt=2**32)
    scale: float = Field(default=1.0, gt=0, le=_LARGEST_SCALE)
    """Photos are resized by this factor, which puts neighbours two to three cells apart."""
    resolution: PositiveFloat | None = None
    """Millimetres of ground to a pixel of the photos that `scale` is for."""
    thresholds: Thresholds = Thresholds()

    counts_fields: ClassVar = True

    @property
    def ground_resolution(self) -> float | None:
        return self.resolution

    @property
    def head(self) -> Head:
        return Head(self.width, self.depth)

    @property
    def channels(self) -> slice:
        """The backbone's first map tells sites apart more than objects, so it is left out."""
        return slice(self.backbone.width, 3 * self.backbone.width)

    def zoomed(self, factor: float) -> Self:
        if self.scale * factor > _LARGEST_SCALE:
            raise LeafjaxError(f"These images are too coarse for the model, by {factor:.2g} times.")
        return self.model_copy(update={"scale": self.scale * factor})

    def init(self, key: jax.Array) -> Variables:
        cell = jnp.ones((1, 1, 1, 2 * self.backbone.width))
        heads = jax.vmap(self.head.init, (0, None))(jax.random.split(key, self.folds), cell)
        own = {"heads": heads["params"], "mean": 0 * cell.ravel(), "spread": cell.ravel()}
        return {"params": {"backbone": blank_backbone(self.backbone, key), "head": own}}

    def sized_for(self, dataset: Dataset, seconds: float, *, is_new: bool) -> "FrozenCounter":
        from leafjax.models.frozen.recipe import sized_for

        return sized_for(self, dataset, seconds, is_new=is_new)

    def fit(self, dataset: Dataset, start: Variables) -> tuple[Model, list[Prediction]]:
        from leafjax.models.frozen.fitting import fit_heads

        return fit_heads(self, dataset, start)

    def maps(self, variables: Variables, image: Image, scale: float) -> np.ndarray:
        """Rows, columns, heads, and their density and size."""

        def heads(features: np.ndarray) -> np.ndarray:
            own = variables["params"]["head"]
            return np.asarray(apply_heads(self.head, own, features[..., self.channels]))

        cells = features_of(self.backbone, variables, image, heads, scale)
        rows, columns, *_ = cells.shape
        return cells.swapaxes(1, 2).reshape(rows * SUBCELLS, columns * SUBCELLS, self.folds, 2)

    def objects(self, maps: np.ndarray, image: Image, scale: float) -> Objects:
        """From one density and size for each cell. Those in the padding are left out."""
        if not np.isfinite(maps).all():
            raise LeafjaxError("The model gives a count that is not finite.")
        stride = STRIDE / SUBCELLS / scale
        height, width = (max(1, round(side / stride)) for side in image.shape[:2])
        density, log_sizes = np.moveaxis(maps[:height, :width], -1, 0).copy()
        found = objects_of_density(density, log_sizes, stride, self.thresholds)
        # Large objects would get several peaks, and small ones would share one.
        smoothing = self.thresholds.smoothing * np.clip(self.count(found).size ** 2, *_SMOOTHINGS)
        own = self.thresholds.model_copy(update={"smoothing": smoothing})
        return objects_of_density(density, log_sizes, stride, own)

    def find(self, variables: Variables, image: Image, scale: float) -> Objects:
        return self.objects(self.maps(variables, image, scale).mean(axis=2), image, scale)

    def count(self, objects: Objects) -> Prediction:
        return count_objects(objects, self.thresholds)

    def predict(self, variables: Variables, images: Sequence[Image]) -> list[Prediction]:
        return [self.count(self.find(variables, image, self.scale)) for image in images]

    def tiling(self, variables: Variables) -> Tiling:
        def find(tiles: Sequence[Image], _: Sequence[np.ndarray]) -> list[Objects]:
            return [self.find(variables, tile, 1.0) for tile in tiles]

        return Tiling(self.scale, find, self.count, _HALO)
