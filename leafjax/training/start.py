"""The weights that a run starts from."""

import functools
import logging

import jax
from flax.traverse_util import flatten_dict, unflatten_dict

from leafjax.errors import LeafjaxError
from leafjax.models.folder import load_model, start_folder
from leafjax.models.supervised import Supervised
from leafjax.nn.backbones import Variables
from leafjax.nn.backbones.weights import pretrained
from leafjax.training.checkpoints import Weights
from leafjax.training.schedule import TrainConfig
from leafjax.training.step import TrainState, make_optimizer

log = logging.getLogger(__name__)

Flat = dict[tuple[str, ...], jax.Array]


def first_variables(counter: Supervised, config: TrainConfig) -> Variables:
    key = jax.random.key(config.seed)
    known = _backbone(counter) if config.start is None else _from_model(counter, config.start, key)
    return _completed(counter, known, key)


def _backbone(counter: Supervised) -> Flat:
    if counter.backbone.weights is None:
        log.warning("The backbone starts from random weights, as the config asks")
        return {}
    imported = flatten_dict(pretrained(counter.backbone))
    return {(k[0], "backbone", *k[1:]): v for k, v in imported.items()}


def _from_model(counter: Supervised, start: str, key: jax.Array) -> Flat:
    """The layers that both have, which must be the whole backbone if it is of the same kind."""
    model = load_model(start_folder(start))
    given, wanted = flatten_dict(model.variables), flatten_dict(jax.eval_shape(counter.init, key))
    shared = {k: given[k] for k in wanted if k in given and given[k].shape == wanted[k].shape}
    own = model.counter
    if isinstance(own, Supervised) and own.backbone.name != counter.backbone.name:
        # A teacher on a ViT need not learn again how to find plants.
        return {k: v for k, v in shared.items() if "backbone" not in k} | _backbone(counter)
    lacking = wanted.keys() - shared.keys()
    if any("backbone" in path or (own.name == counter.name and path in given) for path in lacking):
        raise LeafjaxError(
            f"The model {start} has other layers than the config's. "
            "--config.train.start=none starts from ImageNet weights."
        )
    return shared


def _completed(counter: Supervised, known: Flat, key: jax.Array) -> Variables:
    @jax.jit
    def draw_the_rest(key: jax.Array) -> Flat:
        # XLA drops what is not returned, and random draws are slow to compile.
        return {k: v for k, v in flatten_dict(counter.init(key)).items() if k not in known}

    return unflatten_dict(known | draw_the_rest(key))


@functools.partial(jax.jit, static_argnums=1)
def first_weights(variables: Variables, config: TrainConfig) -> Weights:
    params = variables["params"]
    state = TrainState(params, make_optimizer(config).init(params))
    return Weights(state, variables.get("frozen", {}), best=jax.tree.map(jax.numpy.copy, params))


def weight_shapes(counter: Supervised, config: TrainConfig) -> Weights:
    return jax.eval_shape(lambda key: first_weights(counter.init(key), config), jax.random.key(0))
