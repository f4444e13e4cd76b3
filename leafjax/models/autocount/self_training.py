"""The network learns to give each superpixel the label that most of its pixels already have."""

import functools
import itertools
from collections.abc import Iterable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, UInt8
from skimage.segmentation import slic

from leafjax.io.arrays import Image
from leafjax.models.autocount.module import BORDER, CLASSES, Segmenter, init_segmenter
from leafjax.nn.backbones import Variables
from leafjax.nn.convolution import WITH_EIGEN

FEWEST_LABELS = 8
_MOST_STEPS = 1000
_COMPACTNESS = 100
_OPTIMIZER = optax.sgd(0.1, momentum=0.9)


class SuperpixelBatch(NamedTuple):
    images: UInt8[np.ndarray, "batch height+4 width+4 3"]
    superpixels: Int[np.ndarray, "batch height width"]
    """Numbered through the whole batch."""


def superpixel_batch(images: Iterable[Image], segments: int) -> SuperpixelBatch:
    """From images of one shape, each cut into about so many superpixels."""
    framed, numbered, first = [], [], 0
    for image in images:
        framed.append(_framed(image))
        numbered.append(slic(image, segments, _COMPACTNESS, start_label=0).astype(np.int32) + first)
        first = int(numbered[-1].max()) + 1
    return SuperpixelBatch(np.stack(framed), np.stack(numbered))


def vote(
    labels: Int[Array, " pixels"], superpixels: Int[Array, " pixels"], *, most: int
) -> Int[Array, " pixels"]:
    """Each pixel gets the commonest label of its superpixel."""
    tally = jnp.zeros((most, CLASSES), jnp.int32).at[superpixels, labels].add(1)
    return tally.argmax(axis=-1)[superpixels]


@functools.partial(jax.jit, static_argnames="most", compiler_options=WITH_EIGEN)
def _step(
    variables: Variables, state: optax.OptState, batch: SuperpixelBatch, *, most: int
) -> tuple[Variables, optax.OptState, Int[Array, " classes"]]:
    def loss(params: Variables) -> tuple[Array, tuple[Variables, Array]]:
        logits, seen = Segmenter().apply(
            {**variables, "params": params},
            batch.images,
            own_statistics=True,
            mutable="batch_stats",
        )
        logits = logits.reshape(-1, CLASSES)
        labels = logits.argmax(axis=-1)
        targets = vote(labels, jnp.ravel(batch.superpixels), most=most)
        # With integer labels, XLA would spend seconds on folding the gradient's indices.
        value = optax.softmax_cross_entropy(logits, jax.nn.one_hot(targets, CLASSES)).mean()
        return value, (dict(seen), jnp.bincount(labels, length=CLASSES))

    gradients, (seen, pixels) = jax.grad(loss, has_aux=True)(variables["params"])
    updates, state = _OPTIMIZER.update(gradients, state)
    return seen | {"params": optax.apply_updates(variables["params"], updates)}, state, pixels


def self_train(batches: Iterable[SuperpixelBatch], seed: int, *, least_share: float) -> Variables:
    """Until only a few labels each hold more than `least_share` of a batch's pixels."""
    variables = jax.jit(init_segmenter)(jax.random.key(seed))
    state = _OPTIMIZER.init(variables["params"])
    for batch in itertools.islice(batches, _MOST_STEPS):
        most = 2 ** int(batch.superpixels.max()).bit_length()  # few sizes, so few compilations
        variables, state, pixels = _step(variables, state, batch, most=most)
        if np.sum(np.asarray(pixels) > least_share * batch.superpixels.size) <= FEWEST_LABELS:
            break
    return jax.device_get(variables)


@functools.partial(jax.jit, static_argnames="own_statistics")
def _probabilities(variables: Variables, image: jax.Array, *, own_statistics: bool) -> jax.Array:
    # Full float32 on accelerators too, so that a count does not depend on the hardware.
    with jax.default_matmul_precision("highest"):
        logits, _ = Segmenter().apply(
            variables, image[None], own_statistics=own_statistics, mutable="batch_stats"
        )
    return jax.nn.softmax(logits[0])


def class_probabilities(
    variables: Variables, image: Image, *, own_statistics: bool
) -> Float[np.ndarray, "height width classes"]:
    return np.asarray(_probabilities(variables, _framed(image), own_statistics=own_statistics))


def _framed(image: Image) -> Image:
    return np.pad(image, [(BORDER, BORDER), (BORDER, BORDER), (0, 0)], "edge")
