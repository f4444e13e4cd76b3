"""From photos of a field to counts of its organs, with no labels."""

import contextlib
import functools
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from leafjax.counting.predict import in_threads
from leafjax.counting.prediction import Prediction
from leafjax.counting.rows import Counted
from leafjax.data.photos import Photo, Source, find_photos
from leafjax.data.sample import Sample
from leafjax.data.truth import find_truth
from leafjax.errors import LeafjaxError
from leafjax.files import write_json
from leafjax.models.folder import Model, load_model, save_model
from leafjax.models.segmenter import AutoCountConfig
from leafjax.report.classes import class_views, size_chart
from leafjax.scoring.results import Result, score
from leafjax.tasks.output import METRICS_FILE, Output, claim, pixels_of
from leafjax.unlabelled.choice import SMALLEST_SIDE
from leafjax.unlabelled.fit import fit

log = logging.getLogger(__name__)

MODEL_FOLDER = "model"


class AutoCounted(NamedTuple):
    rows: list[Counted]
    model: Model
    """Counts further images, through `leafjax.count`."""
    metrics: dict[str, Any] | None
    """Where true counts are given."""


def autocount(
    images: Source | Iterable[Source],
    out: str | os.PathLike[str] | None = None,
    *,
    examples: Sequence[tuple[float, float]] = (),
    label: int | None = None,
    seed: int = 0,
    paper: bool = False,
    truth: str | os.PathLike[str] | None = None,
) -> AutoCounted:
    """Find the organs in photos of one field, and count them.

    `examples` (points on organs in the first image) or `label` (a class in the report) replace the
    automatic choice. `paper` runs the published procedure. `truth` is a table of true counts.
    """
    changes = {
        "examples": examples,
        "label": label,
        "seed": seed,
        "procedure": "paper" if paper else "default",
    }
    config = AutoCountConfig().override(changes)
    photos = find_photos(images)
    known = find_truth(photos, None if truth is None else Path(truth))
    usable = [
        photo
        for photo, fine in zip(
            photos.values(), in_threads(_is_usable, photos.values()), strict=True
        )
        if fine
    ]
    if not usable or (examples and usable[0] is not next(iter(photos.values()))):
        which = "The first image, which the examples are in, is" if usable else "Every image is"
        raise LeafjaxError(f"{which} unreadable or under {SMALLEST_SIDE} pixels on a side.")
    folder = None if out is None else claim(Path(out), MODEL_FOLDER)

    readers = [functools.partial(pixels_of, photo) for photo in usable]
    model, classes = fit(readers, config, _earlier_model(folder))
    with contextlib.closing(Output(folder)) as output:
        output.count(photos, model)
        metrics = _metrics(output.rows, known)
        if folder is not None:
            save_model(model, output.staging / MODEL_FOLDER)
            if metrics is not None:
                write_json(output.staging / METRICS_FILE, metrics)
            views, chart = class_views(model, classes, readers[0]()), size_chart(output.rows)
            output.finish(model, "AutoCount", classes=views, size_chart=chart, metrics=metrics)
    return AutoCounted(output.rows, model, metrics)


def _is_usable(photo: Photo) -> bool:
    try:
        return min(pixels_of(photo).shape[:2]) >= SMALLEST_SIDE
    except LeafjaxError:
        return False  # reported when it is counted


def _earlier_model(folder: Path | None) -> Model | None:
    try:
        return None if folder is None else load_model(folder / MODEL_FOLDER)
    except LeafjaxError:
        return None


def _metrics(rows: Sequence[Counted], known: Mapping[str, Sample]) -> dict[str, Any] | None:
    """A row with no count scores as 0."""
    scored = [row for row in rows if row.image in known]
    if not scored:
        return None
    guess = round(np.mean([known[row.image].count or 0 for row in scored]).item())

    def result(row: Counted) -> Result:
        made = Prediction(
            row.count or 0, row.points, row.scores, flags=row.flags, withheld=row.count is None
        )
        return Result(known[row.image], made, image_side=0, guess=guess, in_field=True)

    return score([result(row) for row in scored])
