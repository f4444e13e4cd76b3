"""Flax Linen modules, their configs, and the folder that a trained model is kept in."""

from typing import Annotated

from pydantic import Field

from leafjax.models.baseline import BaselineConfig
from leafjax.models.drn import DRNConfig
from leafjax.models.field import FieldConfig
from leafjax.models.fused import FusedConfig
from leafjax.models.msr import MSRConfig
from leafjax.models.segmenter import AutoCountConfig

ModelConfig = Annotated[
    FusedConfig | FieldConfig | DRNConfig | MSRConfig | BaselineConfig | AutoCountConfig,
    Field(discriminator="name"),
]
"""Every model there is. A new one subclasses `NetworkConfig` and is added here."""
