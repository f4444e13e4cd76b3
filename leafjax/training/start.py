"""The weights that a run starts from."""

import functools
import logging

import jax

from leafjax.models.network import NetworkConfig, Variables
from leafjax.models.pretrained import read_weights, with_pretrained_backbone
from leafjax.training.checkpoints import Weights
from leafjax.training.config import TrainConfig
from leafjax.training.step import TrainState, make_optimizer

log = logging.getLogger(__name__)


def first_variables(network: NetworkConfig, seed: int) -> Variables:
    key = jax.random.key(seed)
    if (source := network.backbone.weights) is None:
        log.warning("The backbone starts from random weights, as the config asks")
        return jax.jit(network.init)(key)

    @jax.jit
    def init_all_but_backbone(key: jax.Array) -> Variables:
        # XLA drops what is not returned, and random draws are slow to compile.
        return {k: v for k, v in network.init(key)["params"].items() if k != "backbone"}

    variables = with_pretrained_backbone(jax.eval_shape(network.init, key), read_weights(source))
    variables["params"] |= init_all_but_backbone(key)
    return variables


@functools.partial(jax.jit, static_argnums=1)
def first_weights(variables: Variables, config: TrainConfig) -> Weights:
    params = variables["params"]
    state = TrainState(params, make_optimizer(config).init(params))
    return Weights(state, variables["frozen"], best=jax.tree.map(jax.numpy.copy, params))


def weight_shapes(network: NetworkConfig, config: TrainConfig) -> Weights:
    return jax.eval_shape(lambda key: first_weights(network.init(key), config), jax.random.key(0))
