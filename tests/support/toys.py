"""A counter and a backbone as another package would write them. docs/architecture.md shows both."""

from typing import Literal

import flax.linen as nn
import jax.numpy as jnp
from flax.traverse_util import flatten_dict, unflatten_dict

from leafjax.models.counter import COUNTERS
from leafjax.models.whole_image import WholeImage
from leafjax.nn.backbones import BACKBONES, Backbone
from leafjax.nn.inputs import at_level, image_mask, normalise


class Colours(nn.Module):
    width: int

    @nn.compact
    def __call__(self, images, mask):
        x, pyramid = normalise(images) * mask, {}
        for level in (1, 2, 3):
            x = nn.Conv(self.width, (2, 2), strides=2, name=f"mix{level}")(x)
            pyramid[level] = x = nn.gelu(x) * at_level(mask, level)
        return pyramid


@BACKBONES.register
class ToyBackbone(Backbone, frozen=True):
    name: Literal["colours"] = "colours"
    width: int = 8

    def build(self, dtype, name=None):
        return Colours(self.width, name=name)

    def import_weights(self, shapes, tensors):
        return unflatten_dict({k: tensors[k] for k in flatten_dict(shapes, sep=".")}, sep=".")


class Sum(nn.Module):
    encoder: Backbone

    @nn.compact
    def __call__(self, images, extents):
        mask = image_mask(extents, images.shape[1:3])
        features = self.encoder.build(jnp.float32, "backbone")(images, mask)[2]
        density = nn.softplus(nn.Dense(1)(features) - 4) * at_level(mask, 2)
        return {"count": density.sum(axis=(1, 2, 3))}


@COUNTERS.register
class ToyCounter(WholeImage, frozen=True):
    name: Literal["sum"] = "sum"

    def build(self, dtype=jnp.float32):
        return Sum(self.backbone)

    def losses(self, outputs, batch):
        return {"count": jnp.abs(outputs["count"] - batch.counts)}
