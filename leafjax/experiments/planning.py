"""An experiment for any labelled photos, worked out from the photos themselves."""

import logging
import math
import statistics
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from leafjax.counting import flags
from leafjax.counting.predict import predict
from leafjax.counting.prediction import Prediction
from leafjax.data.object_scale import object_scale, zoom_range
from leafjax.data.sample import Sample
from leafjax.errors import LeafjaxError
from leafjax.experiments.config import Experiment, preset
from leafjax.experiments.dataset import Dataset
from leafjax.models.field import CROP_STEP, LARGEST_CROP, FieldConfig
from leafjax.models.folder import Model, load_model, start_folder
from leafjax.models.fused import FusedConfig
from leafjax.scoring.points import match_points, neighbour_radius

log = logging.getLogger(__name__)

Kind = Literal["plant", "field"]

_PHOTOS_TRIED = 12
_MOST_LEAVES = 60
_MOST_STEPS_A_PHOTO = {"plant": 30, "field": 120}
"""More would only learn a few photos by heart."""
_LOW_RATE = 6e-4
_WITH_COUNTS_ALONE: dict[str, Any] = {"train.learning_rate": _LOW_RATE, "train.keep_last": False}
_WITH_FEW_PLANTS: dict[str, Any] = {
    # Generated scenes keep up what a few photos cannot teach: empty pots, trays and moss.
    "train.augment.generated_share": 0.2,
    "train.learning_rate": _LOW_RATE,
    "train.validate_every": 150,
}


def plan(train: Dataset, start: str | None, kind: Kind | None) -> Experiment:
    """`start` is a model to fine-tune, which also settles the kind."""
    model = None if start is None else load_model(start_folder(start))
    if model is not None and not isinstance(model.config, FusedConfig | FieldConfig):
        raise LeafjaxError(
            f"{start} is not a model of leafjax train, so it cannot be fine-tuned here. "
            "Its points.csv can be corrected and trained on."
        )
    if kind is None and model is not None:
        kind = "field" if model.config.counts_fields else "plant"
    kind = kind or ("plant" if _shows_rosettes(list(train)) else "field")
    experiment = _for_plants(model) if kind == "plant" else _for_fields(train, model)
    changes: dict[str, Any] = {"train.steps": _MOST_STEPS_A_PHOTO[kind] * max(len(train), 6)}
    if start is not None:
        changes["train.start"] = start
    return experiment.override(changes)


def _for_plants(model: Model | None) -> Experiment:
    if model is not None and model.config.counts_fields:
        raise LeafjaxError("A field model cannot be fine-tuned to count one plant's leaves.")
    log.info("Each photo shows one rosette, so each is counted whole")
    experiment = preset("fused", "cpu").override(_WITH_FEW_PLANTS | {"train.start": "rosette"})
    changes = {"train.validate_start": True}
    if model is None:
        return experiment.override(changes)
    return experiment.override(changes | {"model": model.config.model_dump()})


def _for_fields(train: Dataset, model: Model | None) -> Experiment:
    experiment, samples = preset("field", "cpu"), list(train)
    if model is not None and isinstance(model.config, FieldConfig):
        gently = {"train.learning_rate": _LOW_RATE, "train.validate_start": True}
        experiment = experiment.override(gently | {"model": model.config.model_dump()})
    known = [sample.resolution for sample in samples if sample.resolution]
    resolution = statistics.median(known) if known else None
    factors = [s.resolution / resolution if s.resolution and resolution else 1 for s in samples]
    scale = object_scale(samples, factors)
    log.info("The objects are counted in tiles, at %.2g times the photos' size", scale)
    dotted = any(sample.points is not None and sample.count for sample in samples)
    changes = {
        "model.scale": scale,
        "model.resolution": resolution,
        "model.places_points": dotted,
        "model.firm": True,  # also where the starting model was not
        "train.augment.zoom": zoom_range(samples, factors),
    }
    return experiment.override(changes | ({} if dotted else _WITH_COUNTS_ALONE))


def fitted_to_counts(experiment: Experiment, dataset: Dataset) -> Experiment:
    """A field photo with a count and no dots has to be seen whole."""
    config = experiment.model
    if not isinstance(config, FieldConfig):
        return experiment
    sides = {
        sample: max(photo.height, photo.width) * config.scale_for(sample.resolution)
        for sample, photo in dataset.items()
        if sample.points is None
    }
    if not sides:
        return experiment
    largest = max(sides, key=sides.__getitem__)
    if sides[largest] > LARGEST_CROP:
        raise LeafjaxError(
            f"{largest.name} holds too many objects to learn from its count alone. "
            "Dot it, or leave it out."
        )
    crop = max(config.crop, CROP_STEP * math.ceil(sides[largest] / CROP_STEP))
    batch_size = max(1, experiment.train.batch_size * config.crop**2 // crop**2)
    return experiment.override({"model.crop": crop, "train.batch_size": batch_size})


def _shows_rosettes(samples: Sequence[Sample]) -> bool:
    """Whether the bundled model already sees, roughly, the leaves that were labelled."""
    tried = [sample for sample in samples if sample.count]
    tried = tried[:: math.ceil(len(tried) / _PHOTOS_TRIED)]
    if statistics.median(sample.count or 0 for sample in tried) > _MOST_LEAVES:
        return False
    predictions = predict(load_model(), [sample.file for sample in tried])
    return statistics.fmean(map(_agrees, tried, predictions)) > 0.5


def _agrees(sample: Sample, made: Prediction) -> bool:
    assert sample.count and made.placing is not None
    assert made.points is not None and made.point_scores is not None
    if not sample.count / 2 <= made.count <= 2 * sample.count + 1:
        return False
    if sample.points is None:
        return {flags.UNFAMILIAR, flags.UNCERTAIN}.isdisjoint(made.flags)
    radius, centre = made.placing[0, 0], made.placing[None, :, 2]
    on_the_plant = np.linalg.norm(sample.points - centre, axis=1) < 1.25 * radius
    reach = neighbour_radius(sample.points) or radius
    hits = match_points(made.points, made.point_scores, sample.points, reach).hits.sum()
    return bool(on_the_plant.mean() > 0.85 and hits >= 0.4 * sample.count)
