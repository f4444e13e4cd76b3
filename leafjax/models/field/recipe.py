"""The field counter's scale and training, worked out from the labelled photos."""

import logging
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from leafjax.data.dataset import Dataset, Sample
from leafjax.errors import LeafjaxError
from leafjax.models.field.counter import LARGEST_WINDOW, FieldCounter
from leafjax.models.field.examples import whole_side
from leafjax.models.object_scale import object_scale, squared, to_one_resolution, usual_gap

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
_FAST_SCALE, _FAST = 0.72, {"train.backbone_rate_share": 0.7}
"""The fast network's layers see twice as far as they were pretrained to, so they must move more."""
_ZOOMS = (0.1, 0.4)


def field_recipe(
    counter: FieldCounter, train: Dataset, validation: Dataset, *, is_new: bool
) -> dict[str, Any]:
    train, validation = (list(map(squared, part)) for part in (train, validation))
    resolution, factors = to_one_resolution(train)
    scale, dotted = object_scale(train, factors), any(len(s.dots) and s.count for s in train)
    is_fast = counter.finest_level > 2
    scale = round(_FAST_SCALE * scale, 3) if is_fast else scale
    log.info("The objects are counted in tiles, at %.2g times the photos' size", scale)
    counter = counter.override({"scale": scale, "resolution": resolution, "places_points": dotted})
    counter = counter.override({"senses_size": dotted}) if is_new else counter

    undotted = (sample for sample in (*train, *validation) if sample.points is None)
    sides = {sample.name: whole_side(sample, counter) for sample in undotted}
    if (window := max([counter.window, *sides.values()])) > LARGEST_WINDOW:
        raise LeafjaxError(
            f"{max(sides, key=sides.__getitem__)} holds too many objects to learn from its count "
            "alone. Dot it, or leave it out."
        )
    return {
        **_ANY_CROP,
        **(_FAST if is_fast else {}),
        **({} if is_new else _FINE_TUNING),
        **(_WITH_DOTS if dotted else _WITH_COUNTS_ALONE),
        "model": counter.model_dump() | {"window": window},
        "train.batch_size": max(1, _BATCH_SIZE * counter.window**2 // window**2),
        "train.augment.zoom": zoom_range(train, factors),
    }


def zoom_range(samples: Sequence[Sample], factors: Sequence[float]) -> float:
    """As wide as the photos' spacings differ. More would hide that a pair is larger than one."""
    spacings = [
        factor * usual_gap(sample.points)
        for sample, factor in zip(samples, factors, strict=True)
        if sample.points is not None and len(sample.points) > 1
    ]
    return round(float(np.clip(np.std(np.log(spacings or [1])), *_ZOOMS)), 2)
