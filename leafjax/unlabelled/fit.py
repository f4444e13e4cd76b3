"""From unlabelled images to a model that counts their organs."""

import hashlib
import logging
import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

from leafjax.data.canvas import rescale
from leafjax.data.sample import Image
from leafjax.errors import LeafjaxError
from leafjax.models.folder import Model
from leafjax.models.network import Variables
from leafjax.models.segmenter import AutoCountConfig, ColourClass, PaperClass
from leafjax.unlabelled import choice, paper
from leafjax.unlabelled.choice import Readers, Survey
from leafjax.unlabelled.colour_probe import respond
from leafjax.unlabelled.self_training import FEWEST_LABELS, class_probabilities

log = logging.getLogger(__name__)

OrganClass = ColourClass | PaperClass
AnyClass = TypeVar("AnyClass", ColourClass, PaperClass)

_EXAMPLE_REACH = 3
"""In pixels of the survey: a click is seldom exact."""


class Fit(NamedTuple):
    model: Model
    classes: Sequence[OrganClass]
    """Every candidate, the likeliest first."""


def fit(images: Readers, config: AutoCountConfig, earlier: Model | None = None) -> Fit:
    """The network of `earlier` is used again if it was trained on the same images and seed."""
    first = images[0]()
    height, width = first.shape[:2]
    for x, y in config.examples:
        if not (0 <= x < width and 0 <= y < height):
            raise LeafjaxError(
                f"The example {x:g},{y:g} is outside the first image, {width} x {height}."
            )
    if config.examples and config.label is not None:
        raise LeafjaxError("Give examples or a label, not both.")

    sample = choice.survey(images)
    digest = hashlib.sha256(f"{config.procedure} {config.seed} {len(images)}".encode())
    digest.update(np.stack(sample.tiles).data)
    if earlier is not None and getattr(earlier.config, "trained_on", None) == digest.hexdigest():
        log.info("Using the network that was trained on these images before")
        variables = earlier.variables
    elif config.procedure == "paper":
        variables = paper.train(images, config.seed)
    else:
        variables = choice.train(sample, config.seed)

    organs, classes = (
        _choose_as_the_paper(variables, images, config)
        if config.procedure == "paper"
        else _choose(variables, images, sample, config)
    )
    fitted = config.model_copy(update={"trained_on": digest.hexdigest(), "organs": organs})
    counts = "the separate objects of one class, which it found without labels"
    return Fit(Model(fitted, variables, counts=counts), classes)


def _choose(
    variables: Variables, images: Readers, sample: Survey, config: AutoCountConfig
) -> tuple[OrganClass | None, Sequence[OrganClass]]:
    classes = [candidate.organs for candidate in choice.candidates(variables, sample)]
    if config.label is not None:
        chosen = _labelled(classes, config.label)
    elif config.examples:
        chosen = _under_examples(classes, rescale(images[0](), sample.scale), sample, config)
    elif not classes or classes[0].doubt:
        return (classes[0] if classes else None), classes
    else:
        chosen = classes[0]
    return choice.settle(chosen, images), classes


def _labelled(classes: Sequence[AnyClass], label: int) -> AnyClass:
    for organs in classes:
        if organs.label == label:
            return organs
    raise _no_such_label(label, [organs.label or 0 for organs in classes])


def _no_such_label(label: int, labels: Sequence[int]) -> LeafjaxError:
    return LeafjaxError(
        f"There is no class {label}. The classes are {', '.join(map(str, sorted(labels)))}."
    )


def _under_examples(
    classes: Sequence[ColourClass], first: Image, sample: Survey, config: AutoCountConfig
) -> ColourClass:
    """The most organ-like class that holds the examples, or else one grown from their colours."""
    window = (2 * _EXAMPLE_REACH + 1,) * 2
    patches = [
        cv2.getRectSubPix(first, window, (x * sample.scale - 0.5, y * sample.scale - 0.5))
        for x, y in config.examples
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
    variables: Variables, images: Readers, config: AutoCountConfig
) -> tuple[OrganClass, Sequence[OrganClass]]:
    probabilities = class_probabilities(variables, images[0](), own_statistics=True)
    pixels = np.bincount(probabilities.argmax(axis=-1).ravel())
    labels = [label for label in np.argsort(-pixels)[:FEWEST_LABELS].tolist() if pixels[label]]
    if config.examples:
        columns, rows = np.array(config.examples, int).T
        labels = [int(probabilities[rows, columns].mean(axis=0).argmax())]
    elif config.label is not None:
        if config.label not in labels:
            raise _no_such_label(config.label, labels)
        labels = [config.label]
    del probabilities
    losses = dict(paper.fit_class(variables, images, label, config) for label in labels)
    classes = sorted(losses, key=losses.__getitem__)
    if config.is_guided and math.isfinite(losses[classes[0]]):
        return classes[0], classes
    doubt = "the lowest Eq. 2 favours specks, and nothing else was checked"
    return classes[0].model_copy(update={"doubt": doubt}), classes
