"""The pure training step, run on all local devices."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.typing import DTypeLike

from leafjax.models.inputs import Batch
from leafjax.models.network import NetworkConfig, Variables
from leafjax.training.config import TrainConfig

Metrics = dict[str, jax.Array]
LossFunction = Callable[[Variables, Batch], Metrics]
"""The named terms of the loss, each a mean over the batch."""


class TrainState(NamedTuple):
    params: Any
    average: Any
    """The weights that are validated and exported."""
    optimizer: optax.OptState
    step: jax.Array


def make_optimizer(config: TrainConfig) -> optax.GradientTransformation:
    def rate(step: Any) -> jax.Array:
        return config.learning_rate * jnp.minimum(1, (step + 1) / (config.warmup_steps + 1))

    def is_backbone(params: Variables) -> dict[str, bool]:
        return {name: name == "backbone" for name in params}

    return optax.chain(
        optax.clip_by_global_norm(config.gradient_clip),
        optax.adam(rate, eps=1e-7),
        optax.masked(optax.scale(config.backbone_rate_share), is_backbone),
    )


def make_loss(network: NetworkConfig, dtype: DTypeLike) -> LossFunction:
    def loss(variables: Variables, batch: Batch) -> Metrics:
        outputs = network.build(dtype).apply(variables, batch.images, batch.extents)
        assert isinstance(outputs, dict)
        return jax.tree.map(jnp.mean, network.losses(outputs, batch))

    return loss


def first_state(params: Any, config: TrainConfig) -> TrainState:
    average = jax.tree.map(jnp.copy, params)
    return TrainState(params, average, make_optimizer(config).init(params), jnp.zeros((), int))


def make_step(
    loss: LossFunction, config: TrainConfig
) -> Callable[[TrainState, Any, Batch, float], tuple[TrainState, Metrics]]:
    """A step on (state, frozen variables, `shard`ed batch, factor on the rate).

    It consumes the state that it is given.
    """
    optimizer = make_optimizer(config)

    def step(
        state: TrainState, frozen: Any, batch: Batch, rate_factor: float
    ) -> tuple[TrainState, Metrics]:
        def total(params: Any) -> tuple[jax.Array, Metrics]:
            terms = loss({"params": params, "frozen": frozen}, batch)
            return jnp.stack(list(terms.values())).sum(), terms

        gradients, terms = jax.lax.pmean(jax.grad(total, has_aux=True)(state.params), "devices")
        updates, optimizer_state = optimizer.update(gradients, state.optimizer)
        params = optax.apply_updates(state.params, optax.tree.scale(rate_factor, updates))
        average = optax.incremental_update(
            params, state.average, 1 / (1 + config.averaged_share * state.step)
        )
        metrics = {f"{name}_loss": value for name, value in terms.items()}
        metrics["gradient_norm"] = optax.tree.norm(gradients)
        return TrainState(params, average, optimizer_state, state.step + 1), metrics

    return jax.pmap(step, "devices", in_axes=(None, None, 0, None), out_axes=None, donate_argnums=0)


def shard(batch: Batch, devices: int) -> Batch:
    return jax.tree.map(lambda array: array.reshape(devices, -1, *array.shape[1:]), batch)
