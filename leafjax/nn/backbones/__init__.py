"""The interface of a backbone, and the table of all."""

import abc
from collections.abc import Mapping
from typing import Annotated, Any

import flax.linen as nn
import numpy as np
import pydantic
from jax.typing import DTypeLike

from leafjax.errors import LeafjaxError
from leafjax.settings import Registry, Settings

Variables = dict[str, Any]
"""Flax collections: `params` is trained and `frozen` is not."""


class Backbone(Settings, frozen=True):
    """The settings of a network that turns images into a pyramid of features."""

    name: str
    weights: str | None = None
    """A huggingface.co name, a safetensors file, or None for a random start."""

    @abc.abstractmethod
    def build(self, dtype: DTypeLike, name: str | None = None) -> nn.Module:
        """A module from uint8 images and their `Mask` to a `Pyramid` that is 0 off the mask."""

    def import_weights(self, shapes: Variables, tensors: Mapping[str, np.ndarray]) -> Variables:
        """The module's variables, which have these `shapes`, from the tensors of `weights`."""
        raise LeafjaxError(f"The backbone {self.name} takes no pretrained weights.")


BACKBONES = Registry[Backbone](
    "backbone",
    {
        "resnet": "leafjax.nn.backbones.resnet:ResNetBackbone",
        "vit": "leafjax.nn.backbones.vit:ViTBackbone",
    },
)
AnyBackbone = Annotated[
    pydantic.SerializeAsAny[Backbone], pydantic.BeforeValidator(BACKBONES.parse)
]
