"""What held-out photos show of a trained model: its intervals, and whether it can count."""

import dataclasses
import logging
import math
import statistics
from collections.abc import Sequence

from leafjax.data.dataset import Dataset
from leafjax.evaluation.metrics import Result
from leafjax.evaluation.skill import doubt_of
from leafjax.io.images import read_image
from leafjax.iteration import in_threads
from leafjax.models.calibration import Calibration, conformal_deviations
from leafjax.models.counter import Model
from leafjax.models.familiarity import Familiarity, sparse_density
from leafjax.models.prediction import Prediction

log = logging.getLogger(__name__)

_MOST_PHOTOS_READ = 60


def judged(
    model: Model,
    predictions: Sequence[Prediction],
    train: Dataset,
    validation: Dataset,
    prior: int = 0,
) -> tuple[Model, list[Result]]:
    """With its intervals, and its doubt if it has not shown skill. Also the photos' results.

    `prior` is that of `conformal_deviations`.
    """
    guess, in_field = (
        round(statistics.fmean(sample.count or 0 for sample in train)),
        model.counter.counts_fields,
    )

    def results(made: Sequence[Prediction]) -> list[Result]:
        pairs = zip(validation, made, strict=True)
        return [Result(sample, each, max(sample.shape), guess, in_field) for sample, each in pairs]

    model = dataclasses.replace(model, doubt=doubt_of(results(predictions)))
    if in_field:
        some = [sample.file for sample in train[:: math.ceil(len(train) / _MOST_PHOTOS_READ)]]
        own = Familiarity.of(in_threads(read_image, some), sparse_density(train))
        model = dataclasses.replace(model, familiarity=own)
    counts = [sample.count or 0 for sample in validation]
    if (deviations := conformal_deviations(predictions, counts, prior)) is None:
        log.warning("One validation image is too few for 90% intervals")
    else:
        model = dataclasses.replace(
            model, calibration=Calibration(images=len(counts), deviations=deviations)
        )
    return model, results(list(map(model.calibrated, predictions)))
