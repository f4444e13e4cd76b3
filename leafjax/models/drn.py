"""Detection with regression (Farjon et al. 2021, Section 3.3)."""

import functools
from collections.abc import Sequence
from typing import Annotated, Literal

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float, UInt8
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from leafjax.data.batch import Batch, Examples
from leafjax.data.dataset import Dataset
from leafjax.io.arrays import Image
from leafjax.models.calibration import best_least_peak
from leafjax.models.counter import Model, Outputs
from leafjax.models.prediction import Prediction
from leafjax.models.supervised import Losses
from leafjax.models.whole_image import WholeImage
from leafjax.nn.backbones import Variables
from leafjax.nn.convolution import Conv
from leafjax.nn.fpn import FPN
from leafjax.nn.inputs import Extents, at_level, image_mask, masked_mean
from leafjax.ops.heatmaps import gaussian_heatmap, smooth_nms, smooth_step, straight_through_relu
from leafjax.ops.losses import heatmap_loss
from leafjax.settings import Settings

_BACKGROUND_LOGIT = 12.0
"""The paper's 15 x 0.8, kept for any threshold so that empty cells add up to nearly nothing."""
_SEEDLING_COUNT = 5.0
"""The regressor's first bias. From 0 it would draw this offset from the background's features."""

GaussianSize = Annotated[int, Field(ge=1, le=63)]


class Thresholds(Settings, frozen=True):
    least_peak: NonNegativeFloat = 0.0
    """The height from which a peak is given as a point. Validation dots set it."""


class DRNCounter(WholeImage, frozen=True):
    name: Literal["drn"] = "drn"
    level: int = Field(default=3, ge=1, le=5)
    """The pyramid level that the heat maps are drawn on."""
    width: PositiveInt = 256
    gaussian_sizes: tuple[GaussianSize, ...] = Field(default=(7, 5, 5, 3), min_length=1)
    """One stage for each size, in cells."""
    supervise: Literal["all", "last"] = "all"
    count_from: Literal["both", "detections", "features"] = "both"
    threshold: float = Field(default=0.8, gt=0, lt=1)
    """The height from which a peak counts as a detection."""
    count_weight: NonNegativeFloat = 1.0
    pooled_gain: PositiveFloat = 1.0
    """A fixed factor on the pooled features. A leaf is a tiny share of a map's average, so with
    no gain the regressor's weights take many steps to grow to their size."""
    thresholds: Thresholds = Thresholds()

    def build(self, dtype: DTypeLike = jnp.float32) -> nn.Module:
        return DRN(self, dtype)

    @property
    def heatmap_stride(self) -> int:
        return 2**self.level

    @property
    def needs_dots(self) -> bool:
        return True

    def target(self, batch: Batch, shape: tuple[int, ...], size: int) -> Array:
        draw = functools.partial(gaussian_heatmap, shape=shape, size=size)
        return jax.vmap(draw)(batch.points / self.heatmap_stride, batch.present)

    def losses(self, outputs: Outputs, batch: Batch) -> Losses:
        """Eq. 6, and the L1 loss of the count."""
        stages = list(zip(outputs["stages"].swapaxes(0, 1), self.gaussian_sizes, strict=True))
        inside = at_level(image_mask(batch.extents, batch.images.shape[1:3]), self.level)[..., 0]
        cells = sum(
            heatmap_loss(heatmap, self.target(batch, heatmap.shape[1:], size))
            for heatmap, size in (stages if self.supervise == "all" else stages[-1:])
        )
        return {
            "heatmap": jnp.sum(cells * inside, axis=(1, 2)) * batch.dotted,
            "count": self.count_weight * jnp.abs(outputs["count"] - batch.counts),
        }

    def predict(self, variables: Variables, images: Sequence[Image]) -> list[Prediction]:
        predictions = super().predict(variables, images)
        return [made.without_peaks_below(self.thresholds.least_peak) for made in predictions]

    def calibrate(
        self, variables: Variables, train: Examples, validation: Dataset, seed: int
    ) -> tuple[Model, list[Prediction]]:
        predictions = super().calibrate(variables, train, validation, seed)[1]
        least = best_least_peak(validation, predictions) or self.thresholds.least_peak
        model = Model(self.with_thresholds(least_peak=least), variables)
        return model, [made.without_peaks_below(least) for made in predictions]


class DRN(nn.Module):
    config: DRNCounter
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(
        self, images: UInt8[Array, "batch height width 3"], extents: Extents = None
    ) -> Outputs:
        config = self.config
        mask = image_mask(extents, images.shape[1:3])
        stages = config.backbone.build(self.dtype, "backbone")(images, mask)
        x = FPN((config.level,), config.width, self.dtype, name="fpn")(stages, mask)[config.level]
        mask = at_level(mask, config.level)

        heatmaps = []
        for stage in range(1, len(config.gaussian_sizes) + 1):
            x = Conv(config.width, (3, 3), dtype=self.dtype, name=f"stage{stage}")(x)
            x = nn.relu(x) * mask
            # In float32: the NMS tells values apart that bfloat16 would round together.
            heatmap = nn.Conv(
                1,
                (1, 1),
                kernel_init=nn.initializers.normal(0.01),
                bias_init=nn.initializers.constant(0.05),
                name=f"heatmap{stage}",
            )(x)
            heatmaps.append((straight_through_relu(heatmap) * mask)[..., 0])

        peaks = smooth_nms(heatmaps[-1])
        steepness = _BACKGROUND_LOGIT / config.threshold
        found = smooth_step(peaks, threshold=config.threshold, steepness=steepness)
        detected = jnp.sum(found * mask[..., 0], axis=(1, 2))
        return {
            "count": self._count(config.pooled_gain * masked_mean(x, mask), detected),
            "detected": detected,
            "heatmap": heatmaps[-1],
            "stages": jnp.stack(heatmaps, axis=1),
        }

    def _count(
        self, pooled: Float[Array, "batch width"], detected: Float[Array, " batch"]
    ) -> Float[Array, " batch"]:
        if self.config.count_from == "detections":
            return detected
        if self.config.count_from == "both":
            pooled = jnp.column_stack([pooled, detected])
        start = nn.initializers.constant(_SEEDLING_COUNT)
        dense = nn.Dense(1, kernel_init=nn.initializers.zeros, bias_init=start, name="count")
        return dense(pooled)[:, 0]
