"""Counting with a fitted AutoCount model."""

import math

import numpy as np

from leafjax.counting import flags
from leafjax.counting.prediction import Prediction, Segments
from leafjax.data.masks import centres_of_labels
from leafjax.data.sample import Image
from leafjax.models.folder import Model
from leafjax.models.segmenter import AutoCountConfig, ColourClass, PaperClass
from leafjax.unlabelled import organ_scale, paper
from leafjax.unlabelled.splitting import Instances, sizes

_MOST_COVER = 0.45
_SIZE_RATIOS = (0.35, 2.8)
_FEWEST_TO_JUDGE = 8


def count_organs(model: Model, image: Image) -> Prediction:
    config = model.config
    assert isinstance(config, AutoCountConfig)
    organs = config.organs
    # The user's own choice, and the paper's, are counted even where they look wrong.
    insists = config.is_guided or config.procedure == "paper"
    if organs is None or (organs.doubt and not insists):
        return Prediction(0.0, flags=(flags.NO_ORGANS,), withheld=True)
    if isinstance(organs, PaperClass):
        found = paper.segment(model.variables, image, organs, config)
    else:
        found = organ_scale.segment(image, organs)
    prediction = as_prediction(found, image)
    if organs.doubt:
        return prediction.flagged(flags.DOUBTFUL_CLASS)
    if isinstance(organs, ColourClass) and _is_unlike(prediction, organs, image):
        return (
            prediction.flagged(flags.DOUBTFUL_CLASS)
            if insists
            else Prediction(0.0, flags=(flags.NO_ORGANS,), withheld=True)
        )
    return prediction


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
