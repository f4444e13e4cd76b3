"""The weights that a run starts from."""

import dataclasses
import functools
import logging
from collections.abc import Mapping

import jax
import numpy as np

from leafjax.counting.closeups import main_plant
from leafjax.counting.predict import in_threads
from leafjax.data.identity import Fingerprint
from leafjax.data.images import read_image
from leafjax.data.sample import Sample
from leafjax.errors import LeafjaxError
from leafjax.models.folder import load_model
from leafjax.models.fused import FusedConfig
from leafjax.models.network import NetworkConfig, Variables
from leafjax.models.pretrained import read_weights, with_pretrained_backbone
from leafjax.training.checkpoints import Weights
from leafjax.training.config import TrainConfig
from leafjax.training.step import TrainState, make_optimizer

log = logging.getLogger(__name__)


def first_variables(network: NetworkConfig, config: TrainConfig) -> Variables:
    key = jax.random.key(config.seed)
    if config.start is not None:
        variables = load_model(config.start).variables
        if jax.tree.map(np.shape, variables) != jax.tree.map(
            np.shape, jax.eval_shape(network.init, key)
        ):
            raise LeafjaxError(
                f"The model {config.start} has other layers than the config's. "
                "--config.train.start=none starts from ImageNet weights."
            )
        return variables
    if (source := network.backbone.weights) is None:
        log.warning("The backbone starts from random weights, as the config asks")
        return jax.jit(network.init)(key)

    @jax.jit
    def init_all_but_backbone(key: jax.Array) -> Variables:
        # XLA drops what is not returned, and random draws are slow to compile.
        drawn = network.init(key)
        return {kind: {k: v for k, v in drawn[kind].items() if k != "backbone"} for kind in drawn}

    variables = with_pretrained_backbone(jax.eval_shape(network.init, key), read_weights(source))
    return {kind: variables[kind] | drawn for kind, drawn in init_all_but_backbone(key).items()}


def with_plants_located(
    photos: Mapping[Sample, Fingerprint], network: NetworkConfig, config: TrainConfig
) -> Mapping[Sample, Fingerprint]:
    """A close-up needs the plant's place. Where no dots give it, the starting model finds it."""
    undotted = [sample for sample in photos if sample.points is None]
    if not undotted or not isinstance(network, FusedConfig):
        return photos
    if config.start is None:
        raise LeafjaxError(
            f"{undotted[0].name} has a count but no dots, so a trained model has to find its "
            "plant. Pass --config.train.start=rosette."
        )
    model = load_model(config.start)

    def locate(sample: Sample) -> Sample:
        sighting, _ = main_plant(model, read_image(sample.file))
        return dataclasses.replace(sample, circle=sighting.plant)

    located = dict(zip(undotted, in_threads(locate, undotted), strict=True))
    return {located.get(sample, sample): photo for sample, photo in photos.items()}


@functools.partial(jax.jit, static_argnums=1)
def first_weights(variables: Variables, config: TrainConfig) -> Weights:
    params = variables["params"]
    state = TrainState(params, make_optimizer(config).init(params))
    return Weights(state, variables["frozen"], best=jax.tree.map(jax.numpy.copy, params))


def weight_shapes(network: NetworkConfig, config: TrainConfig) -> Weights:
    return jax.eval_shape(lambda key: first_weights(network.init(key), config), jax.random.key(0))
