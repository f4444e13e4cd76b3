"""The Flax modules and their variables, for research."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike

from leafjax.errors import LeafjaxError
from leafjax.models.counter import COUNTERS, Model
from leafjax.models.supervised import Supervised
from leafjax.nn.backbones import Variables


class Network(NamedTuple):
    module: nn.Module
    """`module.apply(variables, images)` takes a batch in 8-bit RGB, and names its outputs."""
    variables: Variables
    """`params` are trained, and `frozen` are not."""


def network(
    model: str | Model,
    settings: Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
    dtype: DTypeLike = jnp.float32,
) -> Network:
    """A loaded model's network, or a new one of the kind drn, msr, baseline, fused or field.

    `settings` are named as after `--config.model.`. A new network's backbone is pretrained, unless
    `backbone.weights` is None. `dtype` is that of the arithmetic; the weights stay float32.
    """
    counter = model.counter if isinstance(model, Model) else COUNTERS.parse({"name": model})
    if not isinstance(counter := counter.override(settings or {}), Supervised):
        raise LeafjaxError(
            f"The counter {counter.name} is several steps, not one network. Use leafjax.predict."
        )
    if isinstance(model, Model):
        return Network(counter.build(dtype), model.variables)
    from leafjax.training.schedule import TrainConfig
    from leafjax.training.start import first_variables  # Optax and Orbax are slow to import

    return Network(counter.build(dtype), first_variables(counter, TrainConfig(seed=seed)))
