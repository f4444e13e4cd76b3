"""From photos or an orthomosaic to counts, points and a report, with a trained model."""

import math
import os
from collections.abc import Iterable
from pathlib import Path

from leafjax.errors import LeafjaxError
from leafjax.io.files import PathLike, without_folders
from leafjax.io.geo.ground import require_geo
from leafjax.io.photos import Source, find_photos
from leafjax.jobs.output import counting_into
from leafjax.jobs.photo_counts import count_photos
from leafjax.layouts.trays.regions import read_layout
from leafjax.models.counter import Model
from leafjax.models.folder import DEFAULT_MODEL, load_model
from leafjax.results.rows import CountRow

_SCALES = (0.01, 8)


def count(
    images: Source | Iterable[Source],
    out: PathLike | None = None,
    *,
    model: str | Path | Model = DEFAULT_MODEL,
    tray: bool | str | Path | tuple[int, int] = False,
    plots: PathLike | None = None,
    scale: float | None = None,
    shard: tuple[int, int] | None = None,
) -> list[CountRow]:
    """Count the organs in files, folders and RGB arrays: one row for each photo, in order.

    With `out`, write counts.csv, points.csv, report.html and run.json there. A file that cannot
    be read gets a flagged row with no count.

    `tray` gives a row for each pot. It is True, a grid such as (4, 5), or a file of regions.
    `plots`, a vector file, gives a row for each plot of an orthomosaic.
    `scale` enlarges the images for a field model: 2 if their objects are half the size it knows.
    `shard`, (I, N), counts every Nth photo from the Ith; the same call without it joins the parts.
    """
    photos = find_photos(images)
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
            counting_into(folder, photos) as output,
        ):
            count_plots(output, mosaic, loaded, name, zoom=scale)
        return output.rows
    with counting_into(folder, photos, part=part) as output:
        output.begin(loaded, name, tray=layout and layout._asdict(), scale=scale)
        trays = []
        if layout is None or search is None:
            count_photos(output, loaded, zoom=scale)
        else:
            from leafjax.jobs.tray_counts import count_trays  # SciPy is slow to load

            trays = count_trays(output, loaded, search, layout)
        output.finish({"photos": len(photos)}, fields=is_field, trays=trays)
    return output.rows
