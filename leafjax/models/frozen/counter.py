"""The settings of the counter on frozen features, and how it counts."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Literal

import cv2
import jax
import jax.numpy as jnp
import numpy as np
import scipy  # loads its parts when they are first used
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from leafjax.data.dataset import Dataset
from leafjax.data.matching import neighbour_gaps
from leafjax.errors import LeafjaxError
from leafjax.io.arrays import Image, Points
from leafjax.models.count_map import CountMap
from leafjax.models.counter import CrossValidated, Model
from leafjax.models.features import blank_backbone, features_of
from leafjax.models.frozen.module import SUBCELLS, Head, apply_heads
from leafjax.models.frozen.refit import refitted
from leafjax.models.object_counts import ObjectThresholds, count_objects
from leafjax.models.peaks import at, dips, find_peaks, usual_height
from leafjax.models.prediction import Prediction
from leafjax.models.scaled import Scaled
from leafjax.models.tiles import Objects, Tiling
from leafjax.nn.backbones import Variables
from leafjax.nn.backbones.vit import STRIDE, ViTBackbone

_HALO = 64


class Thresholds(ObjectThresholds, frozen=True):
    """An object's mass is the height of its peak over that of the photo's clear peaks."""

    smoothing: PositiveFloat = 0.7
    clear_dip: NonNegativeFloat = 0.1
    """A peak that is parted from a higher one by less weighs less. Fitted with the smoothing."""
    usual_gap: PositiveFloat | None = None
    """Between neighbours in the training photos, in cells. Where objects stand closer they are
    mostly smaller too, so the smoothing follows a photo's own gap."""
    dip_slope: NonNegativeFloat = 0.3
    """So does the clear dip, by this for each unit of the logarithm of the gaps' ratio."""
    most_log_ratio: NonNegativeFloat = 0.5
    gaps_for_half: PositiveFloat = 5
    """With so few gaps, a photo goes by half of its ratio."""
    gap_smoothing: PositiveFloat = 0.8
    gap_dip: NonNegativeFloat = 0.2
    gap_mass: PositiveFloat = 0.6
    """Gaps are measured with the two before, between peaks of more than this mass."""
    refit_share: float = Field(default=0.8, ge=0, le=1)
    refit_ridge: PositiveFloat = 0.3
    """In mean variances of the features."""
    least_usual_height: PositiveFloat = 0.17
    least_likeness: NonNegativeFloat = 0.4
    """The cosine of a photo's mean features with the training photos'. Other crops lie below."""
    count_map: CountMap = CountMap(
        masses=(0, 0.18, 0.28, 0.4, 0.55, 0.8, 1.3),
        shares=(0, 0, 0.15, 0.5, 0.92, 1, 1),
    )
    shared_error: NonNegativeFloat = 0.03
    """Fitting adds what so few photos cannot show of others."""
    object_variance: NonNegativeFloat = 0.15


class FrozenCounter(Scaled, CrossValidated, frozen=True):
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
    thresholds: Thresholds = Thresholds()

    @property
    def head(self) -> Head:
        return Head(self.width, self.depth)

    @property
    def channels(self) -> slice:
        """The backbone's first map tells sites apart more than objects, so it is left out."""
        return slice(self.backbone.width, 3 * self.backbone.width)

    def init(self, key: jax.Array) -> Variables:
        cell = jnp.ones((1, 1, 1, 2 * self.backbone.width))
        heads = jax.vmap(self.head.init, (0, None))(jax.random.split(key, self.folds), cell)
        own = {"heads": heads["params"], "mean": 0 * cell.ravel(), "spread": cell.ravel()}
        return {"params": {"backbone": blank_backbone(self.backbone, key), "head": own}}

    def sized_for(self, dataset: Dataset, seconds: float, *, is_new: bool) -> "FrozenCounter":
        from leafjax.models.frozen.recipe import sized_for

        return sized_for(self, dataset, seconds, is_new=is_new)

    def fit(
        self, dataset: Dataset, validation: Dataset, start: Variables
    ) -> tuple[Model, list[Prediction]]:
        from leafjax.models.frozen.fitting import fit_heads

        return fit_heads(self, dataset, validation, start)

    def maps(self, variables: Variables, image: Image, scale: float) -> np.ndarray:
        """Rows, columns, heads; and heat, size, and the tile's likeness to the training photos."""

        def heads(features: np.ndarray) -> np.ndarray:
            own = variables["params"]["head"]
            heat, sizes = jax.device_get(apply_heads(self.head, own, features[..., self.channels]))
            if not np.isfinite([heat, sizes]).all():
                raise LeafjaxError("The model gives a count that is not finite.")
            last = features[..., -self.backbone.width :]
            mean, usual = last.mean(axis=(0, 1)), np.asarray(own["mean"])[-last.shape[-1] :]
            likeness = np.full_like(sizes, 1 - scipy.spatial.distance.cosine(mean, usual))
            heat = refitted(heat, last, self.thresholds.refit_share, self.thresholds.refit_ridge)
            maps = np.stack([heat, sizes, likeness], axis=-1)
            # Cell by cell, so that tiles can be joined.
            return maps.reshape(len(last), SUBCELLS, -1, SUBCELLS, self.folds, 3).swapaxes(1, 2)

        cells = features_of(self.backbone, variables, image, heads, scale)
        rows, columns, *_ = cells.shape
        return cells.swapaxes(1, 2).reshape(rows * SUBCELLS, columns * SUBCELLS, self.folds, -1)

    def objects(self, maps: np.ndarray, shape: Sequence[int], scale: float) -> Objects:
        """From one head's maps, or their mean, for a photo of this shape."""
        own, maps, log_ratio = self.thresholds, without_padding(maps, shape, scale), 0.0
        if own.usual_gap and len(gaps := self.gaps(maps)):
            log_ratio = math.log(np.median(gaps) / own.usual_gap)
            log_ratio = min(max(log_ratio, -own.most_log_ratio), own.most_log_ratio)
            log_ratio *= len(gaps) / (len(gaps) + own.gaps_for_half)
        dip = max(own.clear_dip + own.dip_slope * log_ratio, 0)
        peaks, masses = self._peaks(maps, own.smoothing * math.exp(log_ratio), dip)
        points, log_sizes = peaks * (STRIDE / SUBCELLS / scale), at(maps[..., 1], peaks)
        return Objects(points, masses / (masses + 0.3), masses, log_sizes)

    def gaps(self, maps: np.ndarray) -> np.ndarray:
        """From each clear peak to the nearest other, in cells."""
        own = self.thresholds
        peaks, masses = self._peaks(maps, own.gap_smoothing, own.gap_dip)
        clear = peaks[masses > own.gap_mass]
        return neighbour_gaps(clear) if len(clear) > 1 else np.zeros(0)

    def _peaks(self, maps: np.ndarray, smoothing: float, dip: float) -> tuple[Points, np.ndarray]:
        heat = cv2.GaussianBlur(maps[..., 0].copy(), (0, 0), smoothing)
        peaks, heights = find_peaks(heat)
        masses = heights / max(usual_height(heights), self.thresholds.least_usual_height)
        return peaks, masses * np.minimum((dips(heat, peaks) + 1e-6) / (dip + 1e-6), 1)

    def count(self, objects: Objects) -> Prediction:
        return count_objects(objects, self.thresholds)

    def predict(self, variables: Variables, images: Sequence[Image]) -> list[Prediction]:
        def of_photo(image: Image) -> Prediction:
            maps = self.maps(variables, image, self.scale).mean(axis=2)
            made = self.count(self.objects(maps, image.shape, self.scale))
            strangeness = self.thresholds.least_likeness / max(float(maps[..., 2].mean()), 0.01)
            return dataclasses.replace(made, novelty=strangeness) if strangeness > 1 else made

        return list(map(of_photo, images))

    def tiling(self, variables: Variables) -> Tiling:
        def find(tiles: Sequence[Image], _: Sequence[np.ndarray]) -> list[Objects]:
            return [
                self.objects(self.maps(variables, t, 1).mean(axis=2), t.shape, 1) for t in tiles
            ]

        return Tiling(self.scale, find, self.count, _HALO)


def without_padding(maps: np.ndarray, shape: Sequence[int], scale: float) -> np.ndarray:
    height, width = (max(1, round(side * scale * SUBCELLS / STRIDE)) for side in shape[:2])
    return maps[:height, :width]
