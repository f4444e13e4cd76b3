"""Training the heads on cached features."""

import collections
import functools
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int
from tqdm import tqdm

from leafjax.data.dataset import Dataset
from leafjax.io.images import read_image
from leafjax.iteration import in_threads
from leafjax.models.counter import Model
from leafjax.models.features import features_of
from leafjax.models.frozen.calibration import calibrated
from leafjax.models.frozen.counter import FrozenCounter
from leafjax.models.frozen.examples import (
    CELLS,
    UNLABELLED,
    ZOOM,
    Folds,
    Window,
    draw_window,
)
from leafjax.models.frozen.module import SUBCELLS, Head
from leafjax.models.object_scale import squared
from leafjax.models.prediction import Prediction
from leafjax.nn.backbones import Variables
from leafjax.ops.losses import poisson_loss

_BATCH, _SIDE = 6, 12
"""Squares of so many cells."""
_RATE, _WEIGHT_DECAY, _SIZE_WEIGHT = 4e-3, 0.5, 2.0
_MASKS = 512
"""Of dropout. Drawing one for each square would take longer than the step."""
_STEPS_A_CALL = 50
"""On a CPU, each step holds on to about a megabyte until its call ends."""

State = tuple[Variables, optax.OptState]


class Windows(NamedTuple):
    features: Float[Array, "windows cells cells channels"]
    heat: Float[Array, "windows height width"]
    folds: Int[Array, "windows height width"]
    log_zooms: Float[Array, " windows"]


def fit_heads(
    counter: FrozenCounter, given: Dataset, validation: Dataset, start: Variables
) -> tuple[Model, list[Prediction]]:
    square = {sample: squared(sample) for sample in given}
    folds = Folds(dataset := list(square.values()), counter.folds)
    cache = _cached(counter, start, dataset, folds)
    if (head := start["params"].get("head")) is None:
        some = np.asarray(cache.features[:: 1 + len(cache.features) // 24, ::2, ::2], np.float32)
        head = {"mean": some.mean(axis=(0, 1, 2)), "spread": some.std(axis=(0, 1, 2)) + 1e-3}

    def trained(fold: int) -> Variables:
        own = head | {"heads": jax.tree.map(lambda x: x[fold], head.get("heads"))}
        settings, key = (counter.head, counter.steps), jax.random.key(counter.seed)
        state = _first_state(*settings, own, fold, key)
        for first in range(0, counter.steps, _STEPS_A_CALL):
            state = _train(*settings, counter.dropout, own, cache, fold, key, state, first)
            jax.block_until_ready(state)
        return jax.device_get(state[0])

    heads = jax.tree.map(
        lambda *each: np.stack(each), *in_threads(trained, range(counter.folds), 2)
    )
    variables = jax.device_put({"params": start["params"] | {"head": head | {"heads": heads}}})
    counter, predictions = calibrated(counter, variables, [square[s] for s in validation], folds)
    stretches = (np.divide([square[s].shape[::-1]], [s.shape[::-1]]) for s in validation)
    return Model(counter, variables), list(map(Prediction.shrunk, predictions, stretches))


def _cached(
    counter: FrozenCounter, variables: Variables, dataset: Dataset, folds: Folds
) -> Windows:
    order = np.random.default_rng(counter.seed).permutation(len(dataset)).tolist()
    numbers = collections.Counter(order[number % len(order)] for number in range(counter.windows))

    def windows() -> Iterator[Window]:
        for index, own in numbers.items():
            sample, image = dataset[index], read_image(dataset[index].file)
            # By the photo, so that it has the same windows when more photos are added.
            seeds = counter.seed, zlib.crc32(sample.fingerprint.digest.encode())
            for rng in (np.random.default_rng([*seeds, number]) for number in range(own)):
                yield draw_window(sample, image, counter.scale_for(sample.resolution), folds, rng)

    def seen(window: Window) -> list[Any]:
        features = features_of(counter.backbone, variables, window.pixels)[..., counter.channels]
        return [features.astype(np.float16), window.heat, window.folds, np.float32(window.log_zoom)]

    each = in_threads(seen, windows(), 2)
    rows = tqdm(each, "Looking", counter.windows, leave=False, unit="window", disable=None)
    return Windows._make(jnp.asarray(np.stack(column)) for column in zip(*rows, strict=True))


def head_loss(outputs: Any, batch: Windows, fold: Array) -> Float[Array, ""]:
    """Over the cells that are on a photo and not in this head's fold."""
    logits, log_size = outputs
    # A window holds fewer dots the more it is zoomed, which would bias the sizes downwards.
    zooms = batch.log_zooms[:, None, None]
    heat = poisson_loss(jax.nn.softplus(logits), batch.heat) * (jnp.abs(zooms) <= ZOOM)
    size = batch.heat * jnp.exp(2 * zooms) * optax.l2_loss(log_size - zooms)
    return jnp.mean(
        (heat + _SIZE_WEIGHT * size) * ((batch.folds != fold) & (batch.folds != UNLABELLED))
    )


def _optimizer(steps: int) -> optax.GradientTransformation:
    schedule = optax.warmup_cosine_decay_schedule(0, _RATE, steps // 10, steps)
    return optax.adamw(schedule, weight_decay=_WEIGHT_DECAY)


@functools.partial(jax.jit, static_argnums=(0, 1))
def _first_state(head: Head, steps: int, start: Variables, fold: Array, key: Array) -> State:
    key = jax.random.split(jax.random.fold_in(key, fold), 4)[0]
    params = start["heads"] or head.init(key, jnp.ones((1, 1, 1, len(start["mean"]))))["params"]
    return params, _optimizer(steps).init(params)


@functools.partial(jax.jit, static_argnums=(0, 1, 2))
def _train(
    head: Head,
    steps: int,
    dropout: float,
    start: Variables,
    cache: Windows,
    fold: Array,
    key: Array,
    state: State,
    first: Array,
) -> State:
    """The next `_STEPS_A_CALL` of all `steps`, from the `first`."""
    _, picks, places, drops = jax.random.split(jax.random.fold_in(key, fold), 4)
    usable = jnp.mean((cache.folds != fold) & (cache.folds != UNLABELLED), axis=(1, 2)) + 1e-9
    windows = jax.random.choice(picks, len(usable), (steps, _BATCH), p=usable / usable.sum())
    # Past the edge and back, so that the edge is seen as often as the middle.
    corners = jax.random.randint(
        places, (steps, _BATCH, 2), -_SIDE // 3, CELLS - 2 * _SIDE // 3 + 1
    )
    kept = jax.random.bernoulli(drops, 1 - dropout, (_MASKS, len(start["mean"]))) / (1 - dropout)
    masks = jax.random.randint(drops, (steps, _BATCH), 0, _MASKS)

    drawn = windows, corners.clip(0, CELLS - _SIDE), masks

    def step(number: Array, state: State) -> State:
        (params, moments), (windows, corners, masks) = state, (each[number] for each in drawn)

        def squares(maps: Array, fineness: int) -> Array:
            size, rest = (
                (1, _SIDE * fineness, _SIDE * fineness, *maps.shape[3:]),
                [0] * (maps.ndim - 3),
            )
            starts = (
                (n, *(fineness * corner), *rest) for n, corner in zip(windows, corners, strict=True)
            )
            return jnp.concatenate([jax.lax.dynamic_slice(maps, start, size) for start in starts])

        heat, folds = (squares(each, SUBCELLS) for each in (cache.heat, cache.folds))
        batch = Windows(squares(cache.features, 1), heat, folds, cache.log_zooms[windows])
        x = batch.features.astype(jnp.float32) - start["mean"].reshape(1, 1, 1, -1)
        x *= (kept[masks] / start["spread"][None])[:, None, None]
        gradients = jax.grad(lambda p: head_loss(head.apply({"params": p}, x), batch, fold))(params)
        updates, moments = _optimizer(steps).update(gradients, moments, params)
        return optax.apply_updates(params, updates), moments

    return jax.lax.fori_loop(first, jnp.minimum(first + _STEPS_A_CALL, steps), step, state)
