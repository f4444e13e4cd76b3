"""Counting with the fused model: find the plant, zoom to it, and count."""

import dataclasses
import functools
import math
from typing import NamedTuple

import jax
import numpy as np

from leafjax.counting import flags
from leafjax.counting.peaks import find_peaks
from leafjax.counting.prediction import Prediction
from leafjax.data.canvas import resize
from leafjax.data.sample import Image
from leafjax.data.views import (
    Plant,
    close_up,
    from_closeup,
    plant_around,
    surroundings,
    transformed,
)
from leafjax.models import finder
from leafjax.models.folder import Model
from leafjax.models.fused import FusedConfig
from leafjax.models.inputs import OUTSIDE, InputConfig, Outputs
from leafjax.models.network import Variables

LIKELY_PLANT, _SURE_PLANT = 0.2, 0.35
_MOST_RIVALS_CHECKED = 3
LEAST_EVIDENCE, STRONG_EVIDENCE = 0.9, 1.0
"""A search of many places needs the stronger. Both were set on generated scenes."""
_CLOSER_LOOK = 2.5
_CORNER_REACH = 1.4
_WORST_AIM = 0.2
"""A close-up is taken again if its centre or size is off by more than this share of the radius."""
_WANTED = {
    "find": ("plant_logits", "log_radius"),
    "count": ("count", "deviation", "heatmap", "novelty", "features"),
}


class Sighting(NamedTuple):
    plant: Plant
    score: float


@functools.partial(jax.jit, static_argnums=(0, 1))
def _apply(config: FusedConfig, method: str, variables: Variables, image: jax.Array) -> Outputs:
    # Full float32 on accelerators too, so that a count does not depend on the hardware.
    with jax.default_matmul_precision("highest"):
        outputs = config.build().apply(variables, image[None], method=method)
    assert isinstance(outputs, dict)
    return {name: outputs[name][0] for name in _WANTED[method]}


def apply(model: Model, method: str, image: Image) -> dict[str, np.ndarray]:
    return jax.device_get(_apply(model.config, method, model.variables, image))


def find_plants(model: Model, image: Image, side: int) -> list[Sighting]:
    """What may be a plant in a thumbnail with this side, surest first."""
    thumbnail = resize(image, InputConfig(short_side=side, long_side=side))
    height, width = thumbnail.shape[:2]
    canvas = np.full((side, side, 3), OUTSIDE, np.uint8)
    top, left = (side - height) // 2, (side - width) // 2
    canvas[top : top + height, left : left + width] = thumbnail
    outputs = apply(model, "find", canvas)
    peaks, scores = find_peaks(np.exp(-np.logaddexp(0, -outputs["plant_logits"])))
    scale = max(image.shape[:2]) / side
    sightings: list[Sighting] = []
    for (x, y), score in zip(peaks.tolist(), scores.tolist(), strict=True):
        radius = math.exp(outputs["log_radius"][int(y), int(x)])
        x, y = x * finder.STRIDE - left, y * finder.STRIDE - top
        plant = Plant(x * scale, y * scale, radius * scale)
        if all(math.dist(plant[:2], other[:2]) > 0.7 * other.radius for other, _ in sightings):
            sightings.append(Sighting(plant, score))
    return sightings


def count_plant(model: Model, image: Image, plant: Plant) -> Prediction:
    """The leaves of the plant in this circle, which need only be roughly right."""
    prediction = _look(model, image, plant)
    assert prediction.points is not None
    better = plant_around(prediction.points) if prediction.count > 2 else None
    if better is None:
        return prediction
    off_centre = math.dist(better[:2], plant[:2]) / better.radius
    if max(off_centre, abs(math.log(better.radius / plant.radius))) < _WORST_AIM:
        return prediction
    return _look(model, image, better)


def _look(model: Model, image: Image, plant: Plant) -> Prediction:
    config = model.config
    assert isinstance(config, FusedConfig)
    near, affine = surroundings(image, plant, config.closeup, reach=_CORNER_REACH)
    closeup = close_up(near, transformed(plant, affine).placing(), config.closeup)
    outputs = apply(model, "count", closeup)
    peaks, scores = find_peaks(outputs["heatmap"])
    peaks = from_closeup(peaks * config.heatmap_stride, plant.placing(), config.closeup)
    return Prediction(
        estimate=float(outputs["count"]),
        peaks=np.clip(peaks, 0, [image.shape[1::-1]]),
        scores=scores,
        heatmap=outputs["heatmap"],
        deviation=float(outputs["deviation"]),
        novelty=float(outputs["novelty"]),
        placing=plant.placing(),
    )


def main_plant(
    model: Model, image: Image, enlargement: float = 1
) -> tuple[Sighting, list[Sighting]]:
    """The plant that the photo is of, and the others that may be there."""
    height, width = image.shape[:2]
    assert isinstance(model.config, FusedConfig)
    sightings = find_plants(model, image, round(enlargement * model.config.input.long_side))
    sure = [sighting for sighting in sightings if sighting.score >= _SURE_PLANT]

    def prominence(sighting: Sighting) -> float:
        off_centre = math.dist(sighting.plant[:2], (width / 2, height / 2)) / max(height, width)
        return sighting.score * sighting.plant.radius**0.5 * math.exp(-8 * off_centre**2)

    middle = Sighting(Plant(width / 2, height / 2, min(height, width) / 3), 0.0)
    main = max(sure or sightings, key=prominence, default=middle)
    return main, [s for s in sightings if s is not main and s.score > LIKELY_PLANT]


def evidence(sighting: Sighting, prediction: Prediction) -> float:
    """Moss or a label may fool the finder or give a leaf or two, but seldom both."""
    assert prediction.scores is not None
    return (sighting.score + float(prediction.scores[:2].sum()) / 2) * (prediction.count > 0)


def count_closeup(model: Model, image: Image) -> Prediction:
    looks = []
    # A seedling can be too small for the first thumbnail.
    for enlargement, least in (1, LEAST_EVIDENCE), (_CLOSER_LOOK, STRONG_EVIDENCE):
        main, others = main_plant(model, image, enlargement)
        looks.append(made := count_plant(model, image, main.plant))
        if evidence(main, made) >= least:
            rivals = [other for other in others if flags.is_rival(other.plant, main.plant)]
            checked = (
                evidence(rival, _look(model, image, rival.plant)) >= STRONG_EVIDENCE
                for rival in rivals[:_MOST_RIVALS_CHECKED]
            )
            return flags.of_plant(made, main.plant, image.shape, has_rival=any(checked))
    # The interval reaches up to what the counter thought it saw.
    return dataclasses.replace(looks[0], estimate=0.0, deviation=max(looks[0].estimate, 0.0))
