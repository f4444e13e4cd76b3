"""The paper's procedure, whole: full-size images, the (1+1) search, and Eq. 2."""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from leafjax.errors import LeafjaxError
from leafjax.io.arrays import Image, Labels
from leafjax.models.autocount import splitting
from leafjax.models.autocount.mask_search import Activation, Mask, evolve_settings, make_mask
from leafjax.models.autocount.self_training import class_probabilities, self_train, superpixel_batch
from leafjax.models.autocount.splitting import Instances, Sizes, sizes
from leafjax.models.autocount.thresholds import PaperClass
from leafjax.models.counter import Readers
from leafjax.nn.backbones import Variables

MOST_PIXELS = 4_000_000
LEAST_AREAS = range(10)
PEAK_DISTANCES = range(1, 20)
_SEGMENTS = 10_000


class MaskSearch(NamedTuple):
    evaluations: int
    seed: int


class FittedClass(NamedTuple):
    organs: PaperClass
    loss: float
    first: Instances
    """The first image's objects."""


def train(images: Readers, seed: int) -> Variables:
    """One image a step."""
    batch_of = functools.lru_cache(8)(
        lambda index: superpixel_batch([_checked(images[index]())], _SEGMENTS)
    )
    order = np.random.default_rng(seed).permutation(len(images)).tolist()
    return self_train(map(batch_of, itertools.cycle(order)), seed, least_share=0)


def activation(variables: Variables, image: Image, label: int) -> Activation:
    return class_probabilities(variables, _checked(image), own_statistics=True)[..., label].copy()


def _checked(image: Image) -> Image:
    if image.shape[0] * image.shape[1] > MOST_PIXELS:
        raise LeafjaxError(f"The paper's procedure takes images of up to {MOST_PIXELS:,} pixels.")
    return image


def search_mask(activation: Activation, search: MaskSearch) -> Mask:
    return make_mask(activation, evolve_settings(activation, *search))


def split_by_distance(mask: Mask, peak_distance: int) -> Labels:
    window = np.ones((2 * peak_distance + 1,) * 2, np.uint8)
    return splitting.split(mask, splitting.depth(mask), window)


def grid_losses(mask: Mask) -> np.ndarray:
    """One image's share of Eq. 2, by least area (rows) and peak distance (columns)."""
    from leafjax.ops.wasserstein import size_losses  # OTT takes seconds to import

    clumps, before = splitting.objects(mask)
    afters: dict[tuple[int, int], Sizes] = {}
    for distance in PEAK_DISTANCES:
        labels = split_by_distance(mask, distance)
        # Dropping an object before the watershed is dropping its parts after it.
        whole = np.zeros(labels.max() + 1, int)
        whole[labels[mask]] = before[clumps[mask] - 1]
        parts = sizes(labels)
        afters |= {(area, distance): parts[whole[1:] >= area] for area in LEAST_AREAS}
    length = 2 ** max(8, max(map(len, afters.values())).bit_length())

    def padded(values: Sizes) -> np.ndarray:
        return np.pad(values, (0, length - len(values))).astype(np.float32)

    losses = size_losses(padded(before), np.stack([padded(afters[key]) for key in sorted(afters)]))
    return np.asarray(losses).reshape(len(LEAST_AREAS), len(PEAK_DISTANCES))


def fit_class(variables: Variables, images: Readers, label: int, search: MaskSearch) -> FittedClass:
    """The class's best a and b over all images, and its loss there."""
    probability = activation(variables, images[0](), label)
    first = search_mask(probability, search)
    others = (search_mask(activation(variables, read(), label), search) for read in images[1:])
    each = list(map(grid_losses, itertools.chain([first], others)))
    usable = [losses for losses in each if np.isfinite(losses).any()]
    total = np.mean(usable or each, axis=0)
    area, distance = np.unravel_index(np.argmin(total), total.shape)
    found = PaperClass(
        label=label, least_area=LEAST_AREAS[area], peak_distance=PEAK_DISTANCES[distance]
    )
    return FittedClass(found, float(total.min()), _instances(first, probability, found))


def segment(
    variables: Variables, image: Image, organs: PaperClass, search: MaskSearch
) -> Instances:
    probability = activation(variables, image, organs.label)
    return _instances(search_mask(probability, search), probability, organs)


def _instances(mask: Mask, probability: Activation, organs: PaperClass) -> Instances:
    clumps, before = splitting.objects(mask)
    mask = splitting.without_small(clumps, organs.least_area) > 0
    return Instances(split_by_distance(mask, organs.peak_distance), probability, before)
