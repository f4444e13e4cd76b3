"""From photos of a field to counts of its organs, with no labels."""

import functools
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from leafjax.data.dataset import Sample
from leafjax.data.folders.truth import find_truth
from leafjax.errors import LeafjaxError
from leafjax.evaluation.metrics import Result, score
from leafjax.io.arrays import Image
from leafjax.io.files import PathLike, as_json
from leafjax.io.geo.ground import require_geo, with_square_pixels
from leafjax.io.origins import note_origins
from leafjax.io.photos import Photo, Source, each_source, find_photos
from leafjax.iteration import in_threads
from leafjax.jobs.measuring import Measuring
from leafjax.jobs.output import METRICS_FILE, Output, counting_into
from leafjax.jobs.photo_counts import count_photos
from leafjax.models.autocount.colour_classes import SMALLEST_SIDE
from leafjax.models.autocount.counter import AutoCount
from leafjax.models.autocount.fit import fit_autocount
from leafjax.models.autocount.paper import MOST_PIXELS
from leafjax.models.autocount.thresholds import OrganClass
from leafjax.models.counter import Model, Readers
from leafjax.models.features import chosen_backbone
from leafjax.models.folder import MODEL_FOLDER, load_model, save_model
from leafjax.models.predict import decode
from leafjax.report.class_previews import preview_jpeg, size_chart
from leafjax.report.notebook import Counts
from leafjax.report.pictures import data_address
from leafjax.results.rows import CountRow

_NAME = "AutoCount"


class AutoCounted(NamedTuple):
    rows: Counts
    model: Model
    """Counts further images, through `leafjax.count`."""
    metrics: dict[str, Any] | None
    """Where true counts are given."""


def autocount(
    images: Source | Iterable[Source],
    out: PathLike | None = None,
    *,
    examples: Sequence[tuple[float, float]] = (),
    label: int | None = None,
    seed: int = 0,
    paper: bool = False,
    truth: PathLike | None = None,
    plots: PathLike | None = None,
    weights: PathLike | None = None,
) -> AutoCounted:
    """Find the organs in photos of one field, and count them.

    `examples` (points on organs in the first image) or `label` (a class in the report) replace the
    automatic choice. `paper` runs the published procedure. `truth` is a table of true counts.
    `plots`, a vector file, gives a row for each plot of an orthomosaic. `weights` is a file or
    huggingface.co name of DINOv2-small, or "none" to go by colour alone.
    """
    changes = {
        "examples": examples,
        "label": label,
        "seed": seed,
        "backbone": chosen_backbone(weights),
        "procedure": "paper" if paper else "default",
    }
    counter = AutoCount().override(changes)
    sources = list(each_source(images))
    photos, folder = find_photos(sources), None if out is None else Path(out)
    if plots is not None:
        if paper or truth is not None:
            raise LeafjaxError("Plots are counted by the default procedure, and are not scored.")
        counted = _in_plots(photos, Path(plots), counter, folder)
    else:
        counted = _in_photos(photos, truth, counter, folder)
    if folder is not None:
        note_origins(folder, sources, folder / MODEL_FOLDER, plots)
    return counted


def _in_photos(
    photos: Mapping[str, Photo], truth: PathLike | None, counter: AutoCount, folder: Path | None
) -> AutoCounted:
    examples, paper = counter.examples, counter.procedure == "paper"
    known = find_truth(photos, None if truth is None else Path(truth))
    fine = in_threads(functools.partial(_is_usable, paper=paper), photos.values())
    usable = list(itertools.compress(photos.values(), fine))
    if not usable or (examples and usable[0] is not next(iter(photos.values()))):
        which = "The first image, which the examples are in, is" if usable else "Every image is"
        large = f", or over the paper's {MOST_PIXELS:,} pixels" if paper else ""
        raise LeafjaxError(f"{which} unreadable or under {SMALLEST_SIDE} pixels on a side{large}.")

    with counting_into(folder, photos, MODEL_FOLDER) as output:
        if examples:
            factors = with_square_pixels(*decode(usable[0]))[1]
            counter = counter.override({"examples": (np.array(examples) * factors).tolist()})
        model, views = _fit(output, [functools.partial(_square, each) for each in usable], counter)
        output.begin(model, _NAME)
        count_photos(output, model, Measuring())
        if (metrics := _metrics(output.rows, known)) is not None:
            output.stage(METRICS_FILE, as_json(metrics))
        chart = None if folder is None else size_chart([row.prediction for row in output.rows])
        sections = {"classes": views, "size_chart": chart, "metrics": metrics}
        output.finish({"photos": len(photos)}, fields=True, **sections)
    return AutoCounted(Counts(output.rows, photos, fields=True), model, metrics)


def _in_plots(
    photos: Mapping[str, Photo], plots: Path, counter: AutoCount, folder: Path | None
) -> AutoCounted:
    require_geo()
    from leafjax.jobs.plot_counts import count_plots, open_orthomosaic, views_of_plots

    with (
        open_orthomosaic(photos, plots) as mosaic,
        counting_into(folder, photos, MODEL_FOLDER) as output,
    ):
        images, examples = views_of_plots(mosaic, counter.examples)
        counter = counter.override({"examples": examples, "resolution": mosaic.raster.resolution})
        model, views = _fit(output, [image.copy for image in images], counter)
        count_plots(output, mosaic, model, _NAME, zoom=None, classes=views, size_chart=None)
    return AutoCounted(Counts(output.rows), model, None)


def _fit(
    output: Output, readers: Readers, counter: AutoCount
) -> tuple[Model, list[tuple[OrganClass, str]]]:
    """Also each class with its picture for the report."""
    if output.folder is None:
        return counter.fit(readers), []
    model, previews, _ = fit_autocount(readers, counter, _earlier_model(output.folder.path))
    save_model(model, output.folder.staging / MODEL_FOLDER)
    return model, [(own, data_address(preview_jpeg(a, b), "jpeg")) for own, a, b in previews]


class Candidates(NamedTuple):
    pictures: list[tuple[OrganClass, bytes]]
    """Each class drawn on the first image, as a JPEG. The likeliest comes first."""
    model_of: Callable[[int], Model]
    """From a class's label."""


def candidates(images: Sequence[Image]) -> Candidates:
    """The classes that AutoCount would choose among, for the user to choose."""
    if not (usable := [image for image in images if min(image.shape[:2]) >= SMALLEST_SIDE]):
        raise LeafjaxError(f"Every image is under {SMALLEST_SIDE} pixels on a side.")
    _, previews, with_label = fit_autocount([image.copy for image in usable], AutoCount())
    if not (with_label and (pictures := [(own, preview_jpeg(a, b)) for own, a, b in previews])):
        raise LeafjaxError("The photos hold no class that stands apart from the rest.")
    return Candidates(pictures, with_label)


def _square(photo: Photo) -> Image:
    return with_square_pixels(*decode(photo))[0]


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


def _metrics(rows: Sequence[CountRow], known: Mapping[str, Sample]) -> dict[str, Any] | None:
    """A row with no count scores as 0."""
    scored = [row for row in rows if row.image in known and not row.checked]
    if not scored:
        return None
    guess = round(np.mean([known[row.image].count or 0 for row in scored]).item())
    results = [Result(known[r.image], r.prediction, 0, guess, in_field=True) for r in scored]
    return score(results)
