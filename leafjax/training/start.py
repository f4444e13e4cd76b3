"""The weights that a run starts from."""

import dataclasses
import functools
import logging
from collections.abc import Mapping

import jax
from flax.traverse_util import flatten_dict, unflatten_dict

from leafjax.counting.closeups import main_plant
from leafjax.data.identity import Fingerprint
from leafjax.data.images import read_image
from leafjax.data.sample import Sample
from leafjax.errors import LeafjaxError
from leafjax.models.folder import load_model, start_folder
from leafjax.models.fused import FusedConfig
from leafjax.models.network import NetworkConfig, Variables
from leafjax.models.pretrained import read_weights, with_pretrained_backbone
from leafjax.threads import in_threads
from leafjax.training.checkpoints import Weights
from leafjax.training.config import TrainConfig
from leafjax.training.step import TrainState, make_optimizer

log = logging.getLogger(__name__)

Flat = dict[tuple[str, ...], jax.Array]


def first_variables(network: NetworkConfig, config: TrainConfig) -> Variables:
    key = jax.random.key(config.seed)
    if config.start is not None:
        return _from_model(network, config.start, key)
    if (source := network.backbone.weights) is None:
        log.warning("The backbone starts from random weights, as the config asks")
        return jax.jit(network.init)(key)
    variables = with_pretrained_backbone(jax.eval_shape(network.init, key), read_weights(source))
    backbone = {k: v for k, v in flatten_dict(variables).items() if "backbone" in k}
    return _completed(network, backbone, key)


def _from_model(network: NetworkConfig, start: str, key: jax.Array) -> Variables:
    """All of a model of this kind. From another kind, the layers that both have."""
    model = load_model(start_folder(start))
    given, wanted = flatten_dict(model.variables), flatten_dict(jax.eval_shape(network.init, key))
    shared = {k: given[k] for k in wanted if k in given and given[k].shape == wanted[k].shape}
    same_kind = type(model.config) is type(network)
    if any(same_kind or "backbone" in path for path in wanted.keys() - shared.keys()):
        raise LeafjaxError(
            f"The model {start} has other layers than the config's. "
            "--config.train.start=none starts from ImageNet weights."
        )
    return _completed(network, shared, key)


def _completed(network: NetworkConfig, known: Flat, key: jax.Array) -> Variables:
    @jax.jit
    def draw_the_rest(key: jax.Array) -> Flat:
        # XLA drops what is not returned, and random draws are slow to compile.
        return {k: v for k, v in flatten_dict(network.init(key)).items() if k not in known}

    return unflatten_dict(known | draw_the_rest(key))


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
    model = load_model(start_folder(config.start))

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
