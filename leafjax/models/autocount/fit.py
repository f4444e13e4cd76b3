"""From unlabelled images to a model that counts their organs."""

import hashlib
import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from leafjax.data.geometry import rescale
from leafjax.errors import LeafjaxError
from leafjax.io.arrays import Image, Labels
from leafjax.models.autocount import choice, paper
from leafjax.models.autocount.choice import TileSample
from leafjax.models.autocount.colour_probe import respond
from leafjax.models.autocount.counter import AutoCount
from leafjax.models.autocount.prediction import instances
from leafjax.models.autocount.self_training import FEWEST_LABELS, class_probabilities
from leafjax.models.autocount.thresholds import ColourClass, OrganClass
from leafjax.models.counter import Model, Readers
from leafjax.nn.backbones import Variables

log = logging.getLogger(__name__)

_EXAMPLE_REACH = 3
"""In pixels of the sampled tiles: a click is seldom exact."""
_PREVIEW_PIXELS, _PREVIEW_SIDE = 400_000, 1000


class ClassPreview(NamedTuple):
    organs: OrganClass
    image: Image
    """A small copy of the first image, or of its middle if it is very large."""
    labels: Labels


class Fit(NamedTuple):
    model: Model
    previews: Iterable[ClassPreview]
    """Of every candidate, the counted or likeliest one first. They are drawn on demand."""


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

    sample = choice.sample_tiles(images)
    digest = hashlib.sha256(f"{counter.procedure} {counter.seed} {len(images)}".encode())
    digest.update(np.stack(sample.tiles).data)
    if earlier is not None and getattr(earlier.counter, "trained_on", None) == digest.hexdigest():
        log.info("Using the network that was trained on these images before")
        variables = earlier.variables
    elif counter.procedure == "paper":
        variables = paper.train(images, counter.seed)
    else:
        variables = choice.train(sample, counter.seed)

    if counter.procedure == "paper":
        organs, previews = _choose_as_the_paper(variables, images, counter)
    else:
        organs, classes = _choose(variables, images, sample, counter)
        previews = _previews(classes, first, counter)
    fitted = counter.model_copy(update={"trained_on": digest.hexdigest(), "organs": organs})
    counts = "the separate objects of one class, which it found without labels"
    return Fit(Model(fitted, variables, counts=counts), previews)


def _choose(
    variables: Variables, images: Readers, sample: TileSample, counter: AutoCount
) -> tuple[OrganClass | None, list[ColourClass]]:
    """The chosen class, and all with that one first."""
    classes = [candidate.organs for candidate in choice.candidates(variables, sample)]
    by_label = {organs.label or 0: organs for organs in classes}
    if counter.label is not None:
        if counter.label not in by_label:
            raise _no_such_label(counter.label, by_label)
        chosen = by_label[counter.label]
    elif counter.examples:
        chosen = _under_examples(classes, rescale(images[0](), sample.scale), sample, counter)
    elif not classes or classes[0].doubt:
        return (classes[0] if classes else None), classes
    else:
        chosen = classes[0]
    chosen = choice.settle(chosen, images, counter.thresholds)
    return chosen, [chosen, *(organs for organs in classes if organs.label != chosen.label)]


def _preview_scale(image: Image) -> float:
    return min(1.0, max(0.4, math.sqrt(_PREVIEW_PIXELS / (image.shape[0] * image.shape[1]))))


def _previews(
    classes: Sequence[ColourClass], image: Image, counter: AutoCount
) -> Iterator[ClassPreview]:
    small = rescale(image, scale := _preview_scale(image))
    top, left = (max(0, side - _PREVIEW_SIDE) // 2 for side in small.shape[:2])
    view = small[top : top + _PREVIEW_SIDE, left : left + _PREVIEW_SIDE]
    for organs in classes:
        radius = min(organs.radius * scale, 40)  # more would only be slow
        found = instances(respond(organs.probe, view), radius, organs.smoothing, counter.thresholds)
        yield ClassPreview(organs, view, found.labels)


def _no_such_label(label: int, labels: Iterable[int]) -> LeafjaxError:
    return LeafjaxError(
        f"There is no class {label}. The classes are {', '.join(map(str, sorted(labels)))}."
    )


def _under_examples(
    classes: Sequence[ColourClass], first: Image, sample: TileSample, counter: AutoCount
) -> ColourClass:
    """The most organ-like class that holds the examples, or else one grown from their colours."""
    window = (2 * _EXAMPLE_REACH + 1,) * 2
    patches = [
        cv2.getRectSubPix(first, window, (x * sample.scale - 0.5, y * sample.scale - 0.5))
        for x, y in counter.examples
    ]

    def holds_them(organs: ColourClass) -> bool:
        return np.mean([np.quantile(respond(organs.probe, p), 0.8) for p in patches]).item() > 0.5

    holding = list(filter(holds_them, classes))
    if not holding or holding[0].doubt:
        colours = np.array([np.median(patch[2:-2, 2:-2], axis=(0, 1)) for patch in patches])
        own = choice.candidate_like(colours, sample)
        if own and holds_them(own.organs) and not (holding and own.organs.doubt):
            return own.organs
    if not holding:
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
    fitted = [paper.fit_class(variables, images, label, counter.search) for label in labels]
    fitted.sort(key=lambda each: each.loss)
    if not (counter.is_guided and math.isfinite(fitted[0].loss)):
        doubt = "the lowest Eq. 2 favours specks, and nothing else was checked"
        fitted[0] = fitted[0]._replace(organs=fitted[0].organs.override({"doubt": doubt}))
    small = rescale(first, _preview_scale(first))
    previews = [ClassPreview(each.organs, small, each.first.labels) for each in fitted]
    return fitted[0].organs, previews
