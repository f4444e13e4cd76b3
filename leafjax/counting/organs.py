"""Counting with a fitted AutoCount model."""

import math
from collections.abc import Callable

import numpy as np

from leafjax.counting import flags
from leafjax.counting.prediction import Prediction, Segments
from leafjax.counting.tiles import NO_OBJECTS, Objects
from leafjax.data.masks import centres_of_labels
from leafjax.data.sample import Image
from leafjax.errors import LeafjaxError
from leafjax.models.folder import Model
from leafjax.models.segmenter import AutoCountConfig, ColourClass, PaperClass
from leafjax.unlabelled import organ_scale, paper
from leafjax.unlabelled.colour_probe import respond
from leafjax.unlabelled.splitting import Instances, sizes

_MOST_COVER = 0.45
_SIZE_RATIOS = (0.35, 2.8)
_FEWEST_TO_JUDGE = 8
_TINY_SCALE = 0.25
_DECLINED = Prediction(0.0, flags=(flags.NO_ORGANS,), withheld=True)


def count_organs(model: Model, image: Image) -> Prediction:
    config = model.config
    assert isinstance(config, AutoCountConfig)
    organs = config.organs
    if organs is None or (organs.doubt and not _insists(config)):
        return _DECLINED
    if isinstance(organs, PaperClass):
        found = paper.segment(model.variables, image, organs, config)
    else:
        found = organ_scale.segment(image, organs)
    prediction = as_prediction(found, image)
    is_unlike = isinstance(organs, ColourClass) and _is_unlike(prediction, organs, image)
    return _doubted(prediction, config) if organs.doubt or is_unlike else prediction


def _insists(config: AutoCountConfig) -> bool:
    """The user's own choice, and the paper's, are counted even where they look wrong."""
    return config.is_guided or config.procedure == "paper"


def _doubted(prediction: Prediction, config: AutoCountConfig) -> Prediction:
    return prediction.flagged(flags.DOUBTFUL_CLASS) if _insists(config) else _DECLINED


def organ_finder(model: Model) -> tuple[float, Callable[[Image, np.ndarray], Objects]]:
    """A scale, and what finds the organs in a tile at it. Those of an odd tile weigh nothing."""
    assert isinstance(model.config, AutoCountConfig)
    if isinstance(organs := model.config.organs, PaperClass):
        raise LeafjaxError("The paper's procedure counts whole photos, not plots.")
    if organs is None:
        return _TINY_SCALE, lambda *_: NO_OBJECTS
    scale = organ_scale.working_scale(organs.radius)
    working = organs.override({"radius": organs.radius * scale})

    def find(pixels: Image, valid: np.ndarray) -> Objects:
        response = respond(working.probe, pixels) * valid
        made = as_prediction(
            organ_scale.instances(response, working.radius, working.smoothing), pixels
        )
        assert made.peaks is not None and made.scores is not None
        weight = float(not _is_unlike(made, working, pixels))
        return Objects(made.peaks, made.scores, np.full(made.count, weight))

    return scale, find


def organs_in_plot(model: Model, objects: Objects) -> Prediction:
    config = model.config
    assert isinstance(config, AutoCountConfig)
    if config.organs is None:
        return _DECLINED
    made = Prediction(len(objects.points), objects.points, objects.scores)
    return _doubted(made, config) if config.organs.doubt or not objects.weights.all() else made


def as_prediction(found: Instances, image: Image) -> Prediction:
    scale = np.array([image.shape[1::-1]]) / [found.labels.shape[::-1]]
    inside, pixels = found.labels > 0, sizes(found.labels)
    scores = np.bincount(found.labels[inside], found.activation[inside])[1:] / pixels
    segments = Segments(found.labels, pixels * scale.prod(), found.clump_sizes * scale.prod())
    return Prediction(
        len(pixels), centres_of_labels(found.labels) * scale, scores, segments=segments
    )


def _is_unlike(prediction: Prediction, organs: ColourClass, image: Image) -> bool:
    """Whether this one image's objects are not the folder's organs: bare soil, or another scale."""
    assert prediction.segments is not None
    areas = prediction.segments.areas / (math.pi * organs.radius**2)
    if prediction.segments.areas.sum() > _MOST_COVER * image.shape[0] * image.shape[1]:
        return True
    in_giants = areas[areas > 2 * _SIZE_RATIOS[1]].sum() > 0.4 * areas.sum()
    usual = len(areas) < _FEWEST_TO_JUDGE or _SIZE_RATIOS[0] < np.median(areas) < _SIZE_RATIOS[1]
    return bool(in_giants or not usual)
