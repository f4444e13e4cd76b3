"""The field counter's scale and training, worked out from the labelled photos."""

import logging
import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from leafjax.data.dataset import Dataset, Sample, median_resolution
from leafjax.data.matching import neighbour_gaps
from leafjax.errors import LeafjaxError
from leafjax.io.arrays import Image, Points
from leafjax.io.images import read_image
from leafjax.models.field.counter import LARGEST_WINDOW, FieldCounter
from leafjax.models.field.examples import squared, whole_side

log = logging.getLogger(__name__)

_BATCH_SIZE, _LOW_RATE = 8, 6e-4
_ANY_CROP = {
    "train.optimizer": "muon",
    "train.learning_rate": 2e-3,
    "train.backbone_rate_share": 0.35,
    "train.warmup_steps": 40,
    "train.decay": True,
    "train.gradient_clip": 50.0,
    "train.validate_every": 500,
    "train.augment.rotation": math.pi,
    "train.augment.quarter_turns": True,
    "train.augment.warped_share": 0.6,
    "train.augment.camera": 0.3,
    "train.augment.copy_paste_share": 0.15,
}
# A few validation photos tend to favour early and timid weights.
_WITH_DOTS = {"train.checkpoint": "last", "train.patience": None, "train.plateau": None}
_WITH_COUNTS_ALONE = {"train.learning_rate": _LOW_RATE}
_FINE_TUNING = {"train.learning_rate": _LOW_RATE, "train.validate_start": True}
_WORKING_SPACING = 34.0
"""Pixels between neighbours: enough to tell them apart, and no more time than that needs."""
_LEAST_RADIUS = 18.0
"""Objects that stand far apart must keep the texture that tells them from look-alikes."""
_ZOOMS = (0.1, 0.4)
_SCALES = (0.02, 2.0)
_RINGS = np.geomspace(0.01, 1, 25)
"""In units of the spacing."""
_MOST_PHOTOS, _MOST_DOTS = 24, 200


def field_recipe(
    counter: FieldCounter, train: Dataset, validation: Dataset, *, is_new: bool
) -> dict[str, Any]:
    train, validation = (list(map(squared, part)) for part in (train, validation))
    resolution = median_resolution(train)
    factors = [s.resolution / resolution if s.resolution and resolution else 1 for s in train]
    scale, dotted = object_scale(train, factors), any(len(s.dots) and s.count for s in train)
    log.info("The objects are counted in tiles, at %.2g times the photos' size", scale)
    counter = counter.override({"scale": scale, "resolution": resolution, "places_points": dotted})

    undotted = (sample for sample in (*train, *validation) if sample.points is None)
    sides = {sample.name: whole_side(sample, counter) for sample in undotted}
    if (window := max([counter.window, *sides.values()])) > LARGEST_WINDOW:
        raise LeafjaxError(
            f"{max(sides, key=sides.__getitem__)} holds too many objects to learn from its count "
            "alone. Dot it, or leave it out."
        )
    return {
        **_ANY_CROP,
        **({} if is_new else _FINE_TUNING),
        **(_WITH_DOTS if dotted else _WITH_COUNTS_ALONE),
        "model": counter.model_dump() | {"window": window},
        "train.batch_size": max(1, _BATCH_SIZE * counter.window**2 // window**2),
        "train.augment.zoom": zoom_range(train, factors),
    }


def object_scale(samples: Sequence[Sample], factors: Sequence[float]) -> float:
    """For photos that `factors` have first brought to one ground resolution."""
    step = math.ceil(len(samples) / _MOST_PHOTOS)
    spacings, profiles = [], []
    for sample, factor in list(zip(samples, factors, strict=True))[::step]:
        image = read_image(sample.file)
        spacings.append(factor * _spacing(image, sample))
    spacing = float(np.median(spacings))
    for sample, factor in list(zip(samples, factors, strict=True))[::step]:
        if sample.points is not None and len(sample.points):
            rings = _RINGS * spacing / factor
            profiles.append(_contrast(read_image(sample.file), sample.points, rings))
    scale = _WORKING_SPACING / spacing
    if profiles:
        contrast = np.mean(profiles, axis=0)
        radius = spacing * _RINGS[np.flatnonzero(contrast >= contrast.max() / 2)[-1]]
        scale = max(scale, min(_LEAST_RADIUS / radius, 1.0))
    if abs(scale - 1) < 0.1:  # not worth the blur of resizing
        return 1.0
    return float(f"{np.clip(scale, *_SCALES):.2g}")


def zoom_range(samples: Sequence[Sample], factors: Sequence[float]) -> float:
    """As wide as the photos' spacings differ. More would hide that a pair is larger than one."""
    spacings = [
        factor * _usual_gap(sample.points)
        for sample, factor in zip(samples, factors, strict=True)
        if sample.points is not None and len(sample.points) > 1
    ]
    return round(float(np.clip(np.std(np.log(spacings or [1])), *_ZOOMS)), 2)


def _usual_gap(points: Points) -> float:
    return max(1.0, float(np.median(neighbour_gaps(points))))


def _spacing(image: Image, sample: Sample) -> float:
    """The usual distance to the nearest neighbour; from a count, that of a loose scatter."""
    if sample.points is not None and len(sample.points) > 1:
        return _usual_gap(sample.points)
    return 0.5 * math.sqrt(image.shape[0] * image.shape[1] / max(sample.count or 0, 1))


def _contrast(image: Image, points: Points, rings: np.ndarray) -> np.ndarray:
    """How far the mean colour at each distance from the dots is from that at the last."""
    points = points[:: math.ceil(len(points) / _MOST_DOTS)]
    turns = np.exp(2j * np.pi * np.arange(12) / 12)
    spots = (points @ [1, 1j])[None, :, None] + rings[:, None, None] * turns[None, None]
    x, y = (
        np.clip(along, 0, side - 1).astype(int).reshape(len(rings), -1)
        for along, side in zip((spots.real, spots.imag), image.shape[1::-1], strict=True)
    )
    colours = cv2.cvtColor(image[y, x], cv2.COLOR_RGB2Lab).mean(axis=1)
    return np.linalg.norm(colours - colours[-1:], axis=1)
