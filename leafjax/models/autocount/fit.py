"""From unlabelled images to a model that counts their organs."""

import dataclasses
import functools
import hashlib
import logging
import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from tqdm import tqdm

from leafjax.data.geometry import rescale
from leafjax.errors import LeafjaxError
from leafjax.io.arrays import Image
from leafjax.iteration import in_threads
from leafjax.models.autocount import choice, colour_classes, feature_classes, paper
from leafjax.models.autocount.choice import Candidate
from leafjax.models.autocount.colour_probe import respond
from leafjax.models.autocount.counter import AutoCount
from leafjax.models.autocount.feature_classes import FeatureCandidate
from leafjax.models.autocount.previews import ClassPreview, class_previews, preview_scale
from leafjax.models.autocount.sampling import TileSample, sample_scales
from leafjax.models.autocount.self_training import FEWEST_LABELS, class_probabilities
from leafjax.models.autocount.settling import settle, with_class, without_features
from leafjax.models.autocount.thresholds import ColourClass, OrganClass
from leafjax.models.counter import Model, Readers
from leafjax.models.features import frozen_weights_if_any
from leafjax.nn.backbones import Variables

log = logging.getLogger(__name__)

_EXAMPLE_REACH = 3
"""In pixels of the sampled tiles: a click is seldom exact."""
_COUNTS = "the separate objects of one class, which it found without labels"


class Fit(NamedTuple):
    model: Model
    previews: Iterable[ClassPreview]
    """Of every candidate, the counted or likeliest one first. They are drawn on demand."""
    with_label: Callable[[int], Model] | None = None
    """The model of another candidate, with no new search. The paper's procedure has none."""


def fit_autocount(images: Readers, counter: AutoCount, earlier: Model | None = None) -> Fit:
    """The network of `earlier` is used again if it was trained on the same images and seed."""
    first = images[0]()
    height, width = first.shape[:2]
    for x, y in counter.examples:
        if not (0 <= x < width and 0 <= y < height):
            raise LeafjaxError(
                f"The example {x:g},{y:g} is outside the first image, {width} x {height}."
            )
    if counter.examples and counter.label is not None:
        raise LeafjaxError("Give examples or a label, not both.")

    sample = colour_classes.sample_tiles(images)
    digest = hashlib.sha256(f"{counter.procedure} {counter.seed} {len(images)}".encode())
    digest.update(np.stack(sample.tiles).data)
    if earlier is not None and getattr(earlier.counter, "trained_on", None) == digest.hexdigest():
        log.info("Using the network that was trained on these images before")
        variables = without_features(earlier.variables)
    elif counter.procedure == "paper":
        variables = paper.train(images, counter.seed)
    else:
        variables = colour_classes.train(sample, counter.seed)
    counter = counter.model_copy(update={"trained_on": digest.hexdigest()})
    if counter.procedure == "default":
        return _fit_by_default(Model(counter, variables, counts=_COUNTS), images, sample)
    organs, previews = _choose_as_the_paper(variables, images, counter)
    fitted = counter.model_copy(update={"organs": organs, "backbone": None})
    return Fit(Model(fitted, variables, counts=_COUNTS), previews)


def _fit_by_default(model: Model, images: Readers, sample: TileSample) -> Fit:
    counter = model.counter
    assert isinstance(counter, AutoCount)
    frozen = frozen_weights_if_any(counter.backbone, "only organs of their own colour can be found")
    counter = counter if frozen else counter.model_copy(update={"backbone": None})
    order = all_candidates(counter, model.variables, frozen, images, sample)

    def chosen(own: AutoCount) -> Fit:
        return _choose(model, own, order, frozen, images, sample)

    return chosen(counter)._replace(
        with_label=lambda label: chosen(counter.override({"label": label})).model
    )


def _choose(
    model: Model,
    counter: AutoCount,
    order: list[Candidate],
    frozen: Variables | None,
    images: Readers,
    sample: TileSample,
) -> Fit:
    if counter.label is not None:
        by_label = {each.organs.label or 0: each for each in order}
        if counter.label not in by_label:
            raise _no_such_label(
                counter.label, (c.organs.label or 0 for c in choice.distinct(order))
            )
        order = [by_label[counter.label], *order]
    elif counter.examples:
        order = [_under_examples(order, images[0](), sample, counter), *order]
    shown = choice.distinct(order)
    if order and (counter.is_guided or not order[0].organs.doubt):
        doubt = None if counter.is_guided else choice.doubt_of_choice(order)
        counter = counter.model_copy(update={"doubt": doubt})
        model, shown[0] = settle(
            dataclasses.replace(model, counter=counter), order[0], frozen, images
        )
    else:
        likeliest = order[0].organs if order else None
        model = with_class(
            model, counter.model_copy(update={"organs": likeliest}), order[:1], frozen
        )
    return Fit(model, class_previews(shown, images[0], counter, frozen))


def all_candidates(
    counter: AutoCount,
    network: Variables,
    frozen: Variables | None,
    images: Readers,
    sample: TileSample,
) -> list[Candidate]:
    """Of both kinds, the most organ-like first."""
    found = [
        choice.of_colour(each.organs, sample) for each in colour_classes.candidates(network, sample)
    ]
    if counter.backbone and frozen:
        samples = sample_scales(
            images, feature_classes.SCALES, feature_classes.TILES, counter.examples
        )
        bar = tqdm(samples, "Looking for organs", unit="scale", disable=None, leave=False)
        levels = (feature_classes.level_of(counter.backbone, frozen, each) for each in bar)
        found += choice.of_features(
            c for level in levels for c in feature_classes.candidates(level, counter.seed)
        )
    return choice.ranked(found)


def _no_such_label(label: int, labels: Iterable[int]) -> LeafjaxError:
    return LeafjaxError(
        f"There is no class {label}. The classes are {', '.join(map(str, sorted(labels)))}."
    )


def _under_examples(
    order: Sequence[Candidate], first: Image, sample: TileSample, counter: AutoCount
) -> Candidate:
    """The most organ-like class that holds the examples. One is grown from their colours too."""
    window, first = (2 * _EXAMPLE_REACH + 1,) * 2, rescale(first, sample.scale)
    patches = [
        cv2.getRectSubPix(first, window, (x * sample.scale - 0.5, y * sample.scale - 0.5))
        for x, y in counter.examples
    ]

    def holds_them(each: Candidate) -> bool:
        if isinstance(each.source, FeatureCandidate):
            return each.source.holds_examples()
        assert isinstance(each.organs, ColourClass)
        return (
            np.mean([np.quantile(respond(each.organs.probe, p), 0.8) for p in patches]).item() > 0.5
        )

    colours = np.array([np.median(patch[2:-2, 2:-2], axis=(0, 1)) for patch in patches])
    own = colour_classes.candidate_like(colours, sample)
    grown = [choice.of_colour(own.organs, sample)] if own else []
    if not (holding := choice.ranked(filter(holds_them, [*order, *grown]))):
        raise LeafjaxError("No class holds the examples. Check that they are X,Y on organs.")
    return holding[0]


def _choose_as_the_paper(
    variables: Variables, images: Readers, counter: AutoCount
) -> tuple[OrganClass | None, Iterable[ClassPreview]]:
    probabilities = class_probabilities(variables, first := images[0](), own_statistics=True)
    pixels = np.bincount(probabilities.argmax(axis=-1).ravel())
    labels = [label for label in np.argsort(-pixels)[:FEWEST_LABELS].tolist() if pixels[label]]
    if counter.examples:
        columns, rows = np.array(counter.examples, int).T
        labels = [int(probabilities[rows, columns].mean(axis=0).argmax())]
    elif counter.label is not None:
        if counter.label not in labels:
            raise _no_such_label(counter.label, labels)
        labels = [counter.label]
    del probabilities
    fit_class = functools.partial(paper.fit_class, variables, images, search=counter.search)
    fitted = list(in_threads(fit_class, labels, 2))
    fitted.sort(key=lambda each: each.loss)
    if not (counter.is_guided and math.isfinite(fitted[0].loss)):
        doubt = "the lowest Eq. 2 favours specks, and nothing else was checked"
        fitted[0] = fitted[0]._replace(organs=fitted[0].organs.override({"doubt": doubt}))
    small = rescale(first, preview_scale(first))
    previews = [ClassPreview(each.organs, small, each.first.labels) for each in fitted]
    return fitted[0].organs, previews
