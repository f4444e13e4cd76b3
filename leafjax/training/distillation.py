"""A fast student learns from a teacher's dots, and replaces it if it validates nearly as well."""

import dataclasses
import json
import logging
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from leafjax.data.dataset import CheckedSample, Dataset
from leafjax.data.fingerprints import Photos
from leafjax.data.matching import point_f1
from leafjax.evaluation.metrics import Result, point_matches
from leafjax.models import flags
from leafjax.models.counter import Model
from leafjax.models.predict import predict_samples

log = logging.getLogger(__name__)

_F1_LOSS, _ERROR_RATIO, _ERROR_MARGIN = 0.01, 1.1, 0.25
"""How much worse a student may be."""
_CLEAR_F1_GAIN = 0.03
_ENOUGH_FOR_INTERVALS = 19

Dots = dict[str, list[list[float]]]
"""By the digest of a photo's pixels."""


def teachers_dots(teacher: Model, photos: Dataset, labelled: Dataset, seconds: float) -> Dots:
    """Of as many unlabelled photos as the time allows, less those that it finds unfamiliar."""
    end, dots, known = time.monotonic() + seconds, {}, Photos(s.fingerprint for s in labelled)
    order = np.random.default_rng(0).permutation(len(photos)).tolist()
    new = [photos[index] for index in order if not known.original_of(photos[index].fingerprint)]
    for sample, made in zip(new, predict_samples(teacher, new), strict=True):
        if flags.UNFAMILIAR not in made.flags and made.points is not None:
            dots[sample.fingerprint.digest] = made.points.round(1).tolist()
        if time.monotonic() > end:
            break
    return dots


def model_labelled(photos: Dataset, dots: Dots) -> list[CheckedSample]:
    def with_dots(sample: CheckedSample) -> CheckedSample:
        points = np.reshape(dots[sample.fingerprint.digest], (-1, 2))
        return dataclasses.replace(sample, points=points, count=len(points), split="train")

    return [with_dots(sample) for sample in photos if sample.fingerprint.digest in dots]


def read_dots(file: Path) -> Dots:
    return json.loads(file.read_bytes()) if file.is_file() else {}


def is_nearly_as_good(student: Sequence[Result], teacher: Sequence[Result]) -> bool:
    """On the photos that both held out. A few counts are much left to chance, but dots are not."""
    by_name = {result.sample.name: result for result in teacher}
    student = [result for result in student if result.sample.name in by_name]
    both = student, [by_name[result.sample.name] for result in student]
    if not all(matches := [point_matches(each) for each in both]):
        return True
    f1s, errors = (
        list(map(point_f1, matches)),
        [np.mean([abs(r.error) for r in each]) for each in both],
    )
    log.info(
        "On %d held-out photo(s) the network has MAE %.2f and F1 %.3f, and the head %.2f and %.3f",
        *(len(student), errors[0], f1s[0], errors[1], f1s[1]),
    )
    return f1s[0] > f1s[1] + _CLEAR_F1_GAIN or bool(
        f1s[0] >= f1s[1] - _F1_LOSS and errors[0] <= _ERROR_RATIO * errors[1] + _ERROR_MARGIN
    )


def with_best_intervals(student: Model, teacher: Model) -> Model:
    """Where few photos validated a student that is as good, it takes the teacher's intervals."""
    if student.calibration and student.calibration.images >= _ENOUGH_FOR_INTERVALS:
        return student
    spread = teacher.counter.thresholds.model_dump(include={"shared_error", "object_variance"})
    counter = student.counter.with_thresholds(**spread)
    return dataclasses.replace(student, counter=counter, calibration=teacher.calibration)
