"""Multiple-scale regression (Farjon et al. 2021, Section 3.2)."""

from typing import Annotated, Literal

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float, UInt8
from pydantic import Field, PositiveInt

from leafjax.data.batch import Batch
from leafjax.models.counter import Outputs
from leafjax.models.supervised import TYPICAL_COUNT, Losses
from leafjax.models.whole_image import WholeImage
from leafjax.nn.convolution import Conv
from leafjax.nn.fpn import FPN
from leafjax.nn.inputs import Extents, FeatureMap, Mask, at_level, image_mask, masked_mean
from leafjax.ops.fusion import FUSIONS
from leafjax.ops.losses import gaussian_nll

LOG_VARIANCE_BOUND = 6.0
"""Standard deviations stay between 0.05 and 20 leaves, so that Eq. 1 cannot run away."""
_FIRST_LOG_VARIANCE = 2.0

Level = Annotated[int, Field(ge=1, le=7)]


class MSRCounter(WholeImage, frozen=True):
    name: Literal["msr"] = "msr"
    levels: tuple[Level, ...] = Field(default=(3, 4, 5, 6, 7), min_length=1)
    width: PositiveInt = 256
    fusion: Literal["likelihood", "least_variance", "mean"] = "likelihood"

    def build(self, dtype: DTypeLike = jnp.float32) -> nn.Module:
        return MSR(self, dtype)

    def losses(self, outputs: Outputs, batch: Batch) -> Losses:
        """Eq. 1, summed over the scales. The fusion is not trained."""
        terms = gaussian_nll(outputs["means"], outputs["log_variances"], batch.counts[:, None])
        return {"count": terms.sum(axis=-1)}


class Regressor(nn.Module):
    """The mean and log variance of the count, from one pyramid level."""

    width: int
    dtype: DTypeLike

    @nn.compact
    def __call__(
        self, x: FeatureMap, mask: Mask
    ) -> tuple[Float[Array, " batch"], Float[Array, " batch"]]:
        for _ in range(2):
            x = nn.relu(Conv(self.width, (3, 3), dtype=self.dtype)(x)) * mask
        x = masked_mean(x, mask)
        for width in (128, 64):
            x = nn.relu(nn.Dense(width)(x))
        mean, spread = nn.Dense(2, kernel_init=nn.initializers.zeros)(x).T
        bounded = jnp.tanh((spread + _FIRST_LOG_VARIANCE) / LOG_VARIANCE_BOUND)
        return TYPICAL_COUNT * (1 + mean), LOG_VARIANCE_BOUND * bounded


class MSR(nn.Module):
    config: MSRCounter
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(
        self, images: UInt8[Array, "batch height width 3"], extents: Extents = None
    ) -> Outputs:
        config = self.config
        mask = image_mask(extents, images.shape[1:3])
        stages = config.backbone.build(self.dtype, "backbone")(images, mask)
        pyramid = FPN(config.levels, config.width, self.dtype, name="fpn")(stages, mask)
        regressor = Regressor(config.width, self.dtype, name="regressor")
        estimates = [regressor(x, at_level(mask, level)) for level, x in pyramid.items()]
        means, log_variances = (jnp.stack(each, axis=-1) for each in zip(*estimates, strict=True))
        return {
            "count": FUSIONS[config.fusion](means, log_variances),
            "means": means,
            "log_variances": log_variances,
        }
