"""An experiment for any labelled photos, worked out from the photos themselves."""

import logging
import math
import statistics
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from leafjax.data.dataset import Dataset, Sample, median_resolution
from leafjax.data.matching import match_points, neighbour_radius
from leafjax.data.splits import Split
from leafjax.errors import LeafjaxError
from leafjax.models import flags
from leafjax.models.counter import COUNTERS, Counter
from leafjax.models.folder import load_model
from leafjax.models.predict import predict
from leafjax.models.prediction import Prediction
from leafjax.training.experiment import Experiment

log = logging.getLogger(__name__)

Kind = Literal["plant", "field"]

_PHOTOS_TRIED = 12
_MOST_LEAVES = 60


class _Usual(NamedTuple):
    counter: str
    start: str
    most_steps_a_photo: int
    """More would only learn a few photos by heart."""


_USUAL = {"plant": _Usual("fused", "rosette", 30), "field": _Usual("field", "generated", 120)}
_STUDENT = {
    "backbone.stem_level": 2,
    "backbone.frozen_level": 0,
    "finest_level": 3,
    "window": 192,
}
"""The field counter at a fifth of its cost."""


def kind_of_photos(
    dataset: Dataset, parent: Counter | None, kind: Kind | None, begun: Experiment | None
) -> Kind:
    """As stated; or that of the model to fine-tune, or of a run that has begun; or as seen."""
    if kind is None and (known := parent or (begun and begun.model)):
        kind = _kind_of(known)
    kind = kind or ("plant" if _shows_rosettes(dataset) else "field")
    if kind == "plant" and parent is not None and parent.counts_fields:
        raise LeafjaxError("A field model cannot be fine-tuned to count one plant's leaves.")
    return kind


def plan(
    split: Split,
    kind: Kind,
    start: str | None,
    parent: Counter | None,
    begun: Experiment | None,
    *,
    is_student: bool = False,
) -> Experiment:
    """`parent` is the counter of the model `start`. A run that has `begun` is planned only once."""
    stated: dict[str, Any] = {
        "train.start": start or _USUAL[kind].start,
        "train.steps": _USUAL[kind].most_steps_a_photo * max(len(split.train), 6),
    }
    if kind == "field":
        stated["model.resolution"] = median_resolution(split.train)
    else:
        log.info("Each photo shows one rosette, so each is counted whole")
    if begun is not None and _kind_of(begun.model) == kind:
        return begun.override(stated)
    own = parent.uncalibrated() if parent and _kind_of(parent) == kind else None
    counter = own or COUNTERS.parse({"name": _USUAL[kind].counter})
    counter = counter.override(_STUDENT) if is_student else counter
    if (recipe := counter.recipe(split.train, split.validation, is_new=own is None)) is None:
        raise LeafjaxError(
            f"{start} is not a model of leafjax train, so it cannot be fine-tuned here. "
            "Its points.csv can be corrected and trained on."
        )
    return Experiment(model=counter).override(recipe | stated)


def _kind_of(counter: Counter) -> Kind:
    return "field" if counter.counts_fields else "plant"


def _shows_rosettes(samples: Sequence[Sample]) -> bool:
    """Whether the bundled model already sees, roughly, the leaves that were labelled."""
    tried = [sample for sample in samples if sample.count]
    tried = tried[:: math.ceil(len(tried) / _PHOTOS_TRIED)]
    if statistics.median(sample.count or 0 for sample in tried) > _MOST_LEAVES:
        return False
    predictions = predict(load_model(), [sample.file for sample in tried])
    return statistics.fmean(map(_agrees, tried, predictions)) > 0.5


def _agrees(sample: Sample, made: Prediction) -> bool:
    assert sample.count and made.plant is not None
    assert made.points is not None and made.point_scores is not None
    if not sample.count / 2 <= made.count <= 2 * sample.count + 1:
        return False
    if sample.points is None:
        return {flags.UNFAMILIAR, flags.UNCERTAIN}.isdisjoint(made.flags)
    radius, centre = made.plant.radius, made.plant.centre[None]
    on_the_plant = np.linalg.norm(sample.points - centre, axis=1) < 1.25 * radius
    reach = neighbour_radius(sample.points) or radius
    hits = match_points(made.points, made.point_scores, sample.points, reach).hits.sum()
    return bool(on_the_plant.mean() > 0.85 and hits >= 0.4 * sample.count)
