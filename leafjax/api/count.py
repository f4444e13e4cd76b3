"""From photos or an orthomosaic to counts, points and a report, with a trained model."""

import contextlib
import logging
import math
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from leafjax.errors import LeafjaxError
from leafjax.io.files import PathLike, without_folders
from leafjax.io.geo.ground import read_ground, require_geo
from leafjax.io.origins import note_origins
from leafjax.io.photos import Photo, Source, each_source, find_photos
from leafjax.jobs.measuring import Measuring
from leafjax.jobs.output import Progress, counting_into
from leafjax.jobs.photo_counts import count_photos
from leafjax.layouts.trays.regions import Layout, read_layout
from leafjax.models.counter import Counter, LabelFree, Model
from leafjax.models.folder import DEFAULT_MODEL, load_model
from leafjax.report.notebook import Counts

log = logging.getLogger(__name__)

_SCALES = (0.01, 8)
_MILLIMETRES = (1e-6, 1e6)


def count(
    images: Source | Iterable[Source],
    out: PathLike | None = None,
    *,
    model: str | Path | Model = DEFAULT_MODEL,
    tray: bool | str | Path | tuple[int, int] | Layout = False,
    plots: PathLike | None = None,
    masks: bool = False,
    resolution: float | None = None,
    min_leaf: float | None = None,
    scale: float | None = None,
    shard: tuple[int, int] | None = None,
    progress: Progress | None = None,
) -> Counts:
    """Count the organs in files, folders, arrays and PIL images: one row for each photo, in order.

    With `out`, write counts.csv, points.csv, report.html and run.json there. A model that outlines
    leaves adds traits.csv, and each row's `traits`. A file that cannot be read gets a flagged row
    with no count.

    `tray` gives a row for each pot. It is True, a grid such as (4, 5), or a file of regions.
    `plots`, a vector file, gives a row for each plot of an orthomosaic.
    `masks` writes each photo's leaves to `out`, as an image of labels.
    `resolution` is the photos' millimetres to a pixel, and overrules what a GeoTIFF states.
    `min_leaf` counts only the leaves of so many millimetres or more.
    `scale` enlarges the images for a field model: 2 if their objects are half the size it knows.
    `shard`, (I, N), counts every Nth photo from the Ith; the same call without it joins the parts.
    `progress` is called now and then with the number of rows so far. What it raises ends the count.
    """
    if not (sources := list(each_source(images))) and out is None:
        return Counts()
    photos = find_photos(sources)
    loaded = model if isinstance(model, Model) else load_model(model)
    name = "given in Python" if isinstance(model, Model) else without_folders(os.fspath(model))
    layout = None if tray is False else read_layout(tray)
    is_field, search = loaded.counter.counts_fields, loaded.counter.plant_search(loaded.variables)
    if layout is not None and search is None:
        raise LeafjaxError("Trays need a model that finds plants, such as the bundled rosette.")
    if not is_field and (plots is not None or scale is not None):
        raise LeafjaxError(
            f"The model {name} counts one plant's leaves. Plots and scales need a field model: "
            "give --model one from leafjax train or leafjax autocount."
        )
    if scale is not None and not (math.isfinite(scale) and _SCALES[0] <= scale <= _SCALES[1]):
        raise LeafjaxError(f"The scale must be from {_SCALES[0]} to {_SCALES[1]}, not {scale}.")
    if plots is not None and (masks or resolution is not None):
        raise LeafjaxError("Plots have no masks, and their raster states its own resolution.")
    measuring = Measuring(masks, resolution, min_leaf)
    _check_measuring(measuring, loaded.counter, name, photos, is_zoomed=scale is not None)
    if masks and out is None:
        raise LeafjaxError("Masks are written to files, so they need `out`.")
    folder, part = None if out is None else Path(out), None
    if shard is not None:
        if plots is not None or not 1 <= shard[0] <= shard[1]:
            raise LeafjaxError("A shard is I/N with I from 1 to N, and splits photos, not plots.")
        photos = dict(list(photos.items())[shard[0] - 1 :: shard[1]])
        part = f"part{shard[0]}of{shard[1]}"

    if plots is not None:
        require_geo()
        from leafjax.jobs.plot_counts import count_plots, open_orthomosaic

        with (
            open_orthomosaic(photos, Path(plots)) as mosaic,
            counting_into(folder, photos, progress=progress) as output,
        ):
            count_plots(output, mosaic, loaded, name, zoom=scale)
        if folder is not None:
            note_origins(folder, sources, model, plots)
        return Counts(output.rows)
    with counting_into(folder, photos, part=part, progress=progress) as output:
        output.begin(
            loaded, name, tray=layout and layout._asdict(), scale=scale, **measuring._asdict()
        )
        trays = []
        if layout is None or search is None:
            count_photos(output, loaded, measuring, zoom=scale)
        else:
            from leafjax.jobs.tray_counts import count_trays  # SciPy is slow to load

            trays = count_trays(output, loaded, search, layout, measuring)
        output.finish({"photos": len(photos)}, fields=is_field, trays=trays)
    if folder is not None and part is None:
        note_origins(folder, sources, model, None)
    return Counts(output.rows, photos, fields=is_field)


def _check_measuring(
    measuring: Measuring,
    counter: Counter,
    name: str,
    photos: Mapping[str, Photo],
    *,
    is_zoomed: bool,
) -> None:
    masks, resolution, min_leaf = measuring
    for option, value in {"--resolution": resolution, "--min-leaf": min_leaf}.items():
        if value is not None and not _MILLIMETRES[0] <= value <= _MILLIMETRES[1]:
            raise LeafjaxError(f"{option} takes millimetres, more than 0, and not {value}.")
    if not counter.gives_outlines:
        # A counter that reads no labels segments its organs, and their masks are always written.
        needs_outlines = masks and not isinstance(counter, LabelFree)
        if needs_outlines or min_leaf is not None:
            raise LeafjaxError(
                f"The model {name} gives no outlines of leaves, which "
                f"{'--masks' if needs_outlines else '--min-leaf'} needs. The bundled rosette does."
            )
        if resolution is not None and (is_zoomed or not counter.ground_resolution):
            why = "--scale overrules it" if is_zoomed else f"the model {name} has no use for it"
            log.warning("--resolution changes nothing: %s", why)
    if min_leaf is not None and resolution is None:
        for photo_name, photo in photos.items():
            if _lacks_resolution(photo):
                raise LeafjaxError(
                    f"--min-leaf is in millimetres, and the size of a pixel in {photo_name} is "
                    "unknown. Give --resolution, the millimetres to a pixel."
                )


def _lacks_resolution(photo: Photo) -> bool:
    with contextlib.suppress(LeafjaxError):  # reported when it is counted
        return read_ground(photo) is None
    return False
