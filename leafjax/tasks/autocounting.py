"""From photos of a field to counts of its organs, with no labels."""

import functools
import itertools
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from leafjax.counting.prediction import Prediction
from leafjax.counting.rows import Counted
from leafjax.data.geo import require_geo, with_square_pixels
from leafjax.data.photos import Photo, Source, find_photos, pixels_of
from leafjax.data.sample import Image, Sample
from leafjax.data.truth import find_truth
from leafjax.errors import LeafjaxError
from leafjax.files import as_json
from leafjax.models.folder import Model, load_model, save_model
from leafjax.models.segmenter import AutoCountConfig
from leafjax.report.classes import ClassView, class_views, size_chart
from leafjax.scoring.results import Result, score
from leafjax.tasks.folder import MODEL_FOLDER
from leafjax.tasks.output import METRICS_FILE, Output, counting_into
from leafjax.tasks.photo_counts import count_photos
from leafjax.tasks.sources import claim_sources
from leafjax.threads import in_threads
from leafjax.unlabelled.choice import SMALLEST_SIDE, Readers
from leafjax.unlabelled.fit import fit
from leafjax.unlabelled.paper import MOST_PIXELS

_NAME = "AutoCount"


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
    plots: str | os.PathLike[str] | None = None,
) -> AutoCounted:
    """Find the organs in photos of one field, and count them.

    `examples` (points on organs in the first image) or `label` (a class in the report) replace the
    automatic choice. `paper` runs the published procedure. `truth` is a table of true counts.
    `plots`, a vector file, gives a row for each plot of an orthomosaic.
    """
    changes = {
        "examples": examples,
        "label": label,
        "seed": seed,
        "procedure": "paper" if paper else "default",
    }
    config = AutoCountConfig().override(changes)
    photos, folder = find_photos(images), None if out is None else Path(out)
    if plots is not None:
        if paper or truth is not None:
            raise LeafjaxError("Plots are counted by the default procedure, and are not scored.")
        return _in_plots(photos, Path(plots), config, folder)
    known = find_truth(photos, None if truth is None else Path(truth))
    fine = in_threads(functools.partial(_is_usable, paper=paper), photos.values())
    usable = list(itertools.compress(photos.values(), fine))
    if not usable or (examples and usable[0] is not next(iter(photos.values()))):
        which = "The first image, which the examples are in, is" if usable else "Every image is"
        large = f", or over the paper's {MOST_PIXELS:,} pixels" if paper else ""
        raise LeafjaxError(f"{which} unreadable or under {SMALLEST_SIDE} pixels on a side{large}.")

    with counting_into(folder, MODEL_FOLDER) as output:
        claim_sources(output.folder, photos)
        if examples:
            factors = with_square_pixels(usable[0], pixels_of(usable[0]))[1]
            config = config.override({"examples": (np.array(examples) * factors).tolist()})
        model, views = _fit(output, [functools.partial(_square, each) for each in usable], config)
        output.begin(model, _NAME)
        count_photos(output, photos, model)
        if (metrics := _metrics(output.rows, known)) is not None:
            output.stage(METRICS_FILE, as_json(metrics))
        chart = None if folder is None else size_chart(output.rows)
        sections = {"classes": views, "size_chart": chart, "metrics": metrics}
        output.finish({"photos": len(photos)}, fields=True, **sections)
    return AutoCounted(output.rows, model, metrics)


def _in_plots(
    photos: Mapping[str, Photo], plots: Path, config: AutoCountConfig, folder: Path | None
) -> AutoCounted:
    require_geo()
    from leafjax.tasks.plot_counts import count_plots, open_field, views_of_plots

    with open_field(photos, plots) as field, counting_into(folder, MODEL_FOLDER) as output:
        claim_sources(output.folder, photos)
        images, examples = views_of_plots(field, config.examples)
        config = config.override({"examples": examples, "resolution": field.raster.resolution})
        model, views = _fit(output, [image.copy for image in images], config)
        count_plots(output, field, model, _NAME, zoom=None, classes=views, size_chart=None)
    return AutoCounted(output.rows, model, None)


def _fit(
    output: Output, readers: Readers, config: AutoCountConfig
) -> tuple[Model, list[ClassView]]:
    if output.folder is None:
        return fit(readers, config).model, []
    model, classes = fit(readers, config, _earlier_model(output.folder.path))
    save_model(model, output.folder.staging / MODEL_FOLDER)
    return model, class_views(model, classes, readers[0]())


def _square(photo: Photo) -> Image:
    return with_square_pixels(photo, pixels_of(photo))[0]


def _is_usable(photo: Photo, *, paper: bool) -> bool:
    try:
        height, width, _ = _square(photo).shape
    except LeafjaxError:
        return False  # reported when it is counted
    return min(height, width) >= SMALLEST_SIDE and not (paper and height * width > MOST_PIXELS)


def _earlier_model(folder: Path) -> Model | None:
    try:
        return load_model(folder / MODEL_FOLDER)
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
