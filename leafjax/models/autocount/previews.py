"""Each candidate class, drawn on the first photo."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from leafjax.data.geometry import rescale
from leafjax.io.arrays import Image, Labels
from leafjax.models.autocount.choice import Candidate
from leafjax.models.autocount.colour_probe import respond
from leafjax.models.autocount.counter import AutoCount
from leafjax.models.autocount.feature_classes import FeatureCandidate
from leafjax.models.autocount.feature_probe import guided
from leafjax.models.autocount.prediction import instances
from leafjax.models.autocount.thresholds import ColourClass, OrganClass
from leafjax.models.features import Features, features_of
from leafjax.nn.backbones import Variables
from leafjax.nn.backbones.vit import STRIDE

_PIXELS, _COLOUR_SIDE, _FEATURE_SIDE = 400_000, 1000, 640
_LARGEST_RADIUS = 40
"""More would only be slow."""


class ClassPreview(NamedTuple):
    organs: OrganClass
    image: Image
    """A small copy of the first image, or of its middle if it is very large."""
    labels: Labels


def preview_scale(image: Image) -> float:
    return min(1.0, max(0.4, math.sqrt(_PIXELS / (image.shape[0] * image.shape[1]))))


def class_previews(
    shown: Sequence[Candidate],
    read: Callable[[], Image],
    counter: AutoCount,
    frozen: Variables | None,
) -> Iterator[ClassPreview]:
    image = read()

    @functools.cache
    def seen_at(scale: float) -> tuple[Image, Features]:
        assert counter.backbone and frozen
        view = _middle(image, scale, _FEATURE_SIDE)
        return view, features_of(counter.backbone, frozen, view)

    for organs, _, source in shown:
        if isinstance(source, FeatureCandidate):
            view, features = seen_at(scale := source.level.sample.scale)
            response = guided(source.probe(features)[..., 0], rescale(view, 0.5), STRIDE / 2)
            scale /= 2
        else:
            assert isinstance(organs, ColourClass)
            view = _middle(image, scale := preview_scale(image), _COLOUR_SIDE)
            response = respond(organs.probe, view)
        radius = min(organs.radius * scale, _LARGEST_RADIUS)
        found = instances(response, radius, organs.smoothing, counter.thresholds)
        yield ClassPreview(organs, view, found.labels)


def _middle(image: Image, scale: float, side: int) -> Image:
    reach = round(side / scale)
    top, left = (max(0, length - reach) // 2 for length in image.shape[:2])
    return rescale(image[top : top + reach, left : left + reach], scale)
