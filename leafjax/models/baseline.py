"""Direct regression from the backbone's last stage (Farjon et al. 2021, Section 4.5)."""

from typing import Literal

import flax.linen as nn
import jax.numpy as jnp
import optax
from jax.typing import DTypeLike
from jaxtyping import Array, UInt8
from pydantic import PositiveInt

from leafjax.data.batch import Batch
from leafjax.models.counter import Outputs
from leafjax.models.supervised import TYPICAL_COUNT, Losses
from leafjax.models.whole_image import WholeImage
from leafjax.nn.inputs import Extents, at_level, image_mask, masked_mean


class BaselineCounter(WholeImage, frozen=True):
    name: Literal["baseline"] = "baseline"
    widths: tuple[PositiveInt, ...] = (1024, 512)

    def build(self, dtype: DTypeLike = jnp.float32) -> nn.Module:
        return Baseline(self, dtype)

    def losses(self, outputs: Outputs, batch: Batch) -> Losses:
        return {"count": optax.squared_error(outputs["count"], batch.counts)}


class Baseline(nn.Module):
    config: BaselineCounter
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(
        self, images: UInt8[Array, "batch height width 3"], extents: Extents = None
    ) -> Outputs:
        mask = image_mask(extents, images.shape[1:3])
        stages = self.config.backbone.build(self.dtype, "backbone")(images, mask)
        x = masked_mean(stages[max(stages)], at_level(mask, max(stages)))
        for width in self.config.widths:
            x = nn.relu(nn.Dense(width)(x))
        x = nn.Dense(1, kernel_init=nn.initializers.zeros)(x)
        return {"count": TYPICAL_COUNT * (1 + x[:, 0])}
