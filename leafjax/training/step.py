"""The pure training step, run on all local devices."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import optax
from jax.typing import DTypeLike

from leafjax.data.batch import Batch
from leafjax.models.supervised import Supervised
from leafjax.nn.backbones import Variables
from leafjax.nn.convolution import WITH_EIGEN
from leafjax.training.schedule import TrainConfig

Metrics = dict[str, jax.Array]
LossFunction = Callable[[Variables, Batch], tuple[jax.Array, Metrics]]
"""The mean loss of a batch, and named figures to watch."""


class TrainState(NamedTuple):
    params: Any
    optimizer: optax.OptState


def make_optimizer(config: TrainConfig) -> optax.GradientTransformation:
    """Updates for a rate of 1."""

    def is_backbone(params: Variables) -> dict[str, bool]:
        return {name: name == "backbone" for name in params}

    return optax.chain(
        optax.clip_by_global_norm(config.gradient_clip),
        optax.adam(1.0, eps=1e-7) if config.optimizer == "adam" else _muon(),
        optax.masked(optax.scale(config.backbone_rate_share), is_backbone),
    )


def _muon() -> optax.GradientTransformation:
    """Scaled so that its updates are about as large as Adam's."""

    def as_matrix(weight: jax.Array) -> optax.contrib.MuonDimensionNumbers | None:
        is_hidden = weight.shape[:2] == (3, 3) and weight.shape[2] > 3
        return optax.contrib.MuonDimensionNumbers((0, 1, 2), 3) if is_hidden else None

    return optax.contrib.muon(
        1.0,
        ns_steps=3,  # on a CPU, more cost more than they gain
        beta=0.9,
        preconditioning="aol",
        muon_weight_dimension_numbers=lambda params: jax.tree.map(as_matrix, params),
        consistent_rms=0.2,
    )


def make_loss(counter: Supervised, dtype: DTypeLike) -> LossFunction:
    def loss(variables: Variables, batch: Batch) -> tuple[jax.Array, Metrics]:
        outputs: Any = counter.build(dtype).apply(variables, *counter.inputs(batch))
        losses = counter.losses(outputs, batch)
        # A term of another shape would be averaged all the same, and quietly weigh otherwise.
        chex.assert_shape([outputs["count"], *losses.values()], batch.counts.shape)
        chex.assert_type([outputs["count"], *losses.values()], jnp.float32)
        terms = {f"{name}_loss": x.mean() for name, x in losses.items()}
        total = jnp.stack(list(terms.values())).sum()
        error = jnp.abs(outputs["count"] - batch.counts).mean()
        return total, terms | {"loss": total, "count_error": error}

    return loss


def make_step(
    loss: LossFunction, optimizer: optax.GradientTransformation
) -> Callable[[TrainState, Any, Batch, float], tuple[TrainState, Metrics]]:
    """A step on (state, frozen variables, `shard`ed batch, rate), which consumes the state."""

    def step(
        state: TrainState, frozen: Any, batch: Batch, rate: float
    ) -> tuple[TrainState, Metrics]:
        gradient = jax.grad(lambda p: loss({"params": p, "frozen": frozen}, batch), has_aux=True)
        gradients, metrics = jax.lax.pmean(gradient(state.params), "devices")
        updates, optimizer_state = optimizer.update(gradients, state.optimizer, state.params)
        params = optax.apply_updates(state.params, optax.tree.scale(rate, updates))
        chex.assert_trees_all_equal_shapes_and_dtypes(params, state.params)
        metrics |= {"gradient_norm": optax.tree.norm(gradients)}
        return TrainState(params, optimizer_state), metrics

    on_all = functools.partial(
        jax.pmap, step, "devices", in_axes=(None, None, 0, None), out_axes=None
    )
    if jax.default_backend() == "cpu" and jax.process_count() == 1:
        return jax.jit(on_all(), donate_argnums=0, compiler_options=WITH_EIGEN)  # pmap takes none
    return on_all(donate_argnums=0)


def replicate(tree: Any) -> Any:
    """Place a tree as the step returns it, which saves a second compilation."""
    mesh = jax.sharding.Mesh(jax.local_devices(), "devices")
    return jax.device_put(tree, jax.NamedSharding(mesh, jax.sharding.PartitionSpec()))


def shard(batch: Batch, devices: int) -> Batch:
    return jax.tree.map(lambda array: array.reshape(devices, -1, *array.shape[1:]), batch)
