"""From photos or an orthomosaic to counts, points and a report, with a trained model."""

import math
import os
from collections.abc import Iterable
from pathlib import Path

from leafjax.counting.rows import Counted
from leafjax.data.geo import require_geo
from leafjax.data.photos import Source, find_photos
from leafjax.data.regions import read_layout
from leafjax.errors import LeafjaxError
from leafjax.files import without_folders
from leafjax.models.folder import DEFAULT_MODEL, Model, load_model
from leafjax.models.fused import FusedConfig
from leafjax.tasks.output import counting_into
from leafjax.tasks.photo_counts import count_photos
from leafjax.tasks.sources import claim_sources

_SCALES = (0.01, 8)


def count(
    images: Source | Iterable[Source],
    out: str | os.PathLike[str] | None = None,
    *,
    model: str | Path | Model = DEFAULT_MODEL,
    tray: bool | str | Path | tuple[int, int] = False,
    plots: str | os.PathLike[str] | None = None,
    scale: float | None = None,
    shard: tuple[int, int] | None = None,
) -> list[Counted]:
    """Count the organs in files, folders and RGB arrays: one row for each photo, in order.

    With `out`, write counts.csv, points.csv, report.html and run.json there. A file that cannot
    be read gets a flagged row with no count.

    `tray` gives a row for each pot. It is True, a grid such as (4, 5), or a file of regions.
    `plots`, a vector file, gives a row for each plot of an orthomosaic.
    `scale` enlarges the images for a field model: 2 if their objects are half the size it knows.
    `shard`, (I, N), counts every Nth photo from the Ith; the same call without it joins the parts.
    """
    photos = find_photos(images)
    counter = model if isinstance(model, Model) else load_model(model)
    name = "given in Python" if isinstance(model, Model) else without_folders(os.fspath(model))
    layout = None if tray is False else read_layout(tray)
    is_field = counter.config.counts_fields
    if layout is not None and not isinstance(counter.config, FusedConfig):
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
        from leafjax.tasks.plot_counts import count_plots, open_field

        with open_field(photos, Path(plots)) as field, counting_into(folder) as output:
            claim_sources(output.folder, photos)
            count_plots(output, field, counter, name, zoom=scale)
        return output.rows
    with counting_into(folder, part=part) as output:
        if part is None:
            claim_sources(output.folder, photos)
        output.begin(counter, name, tray=layout and layout._asdict(), scale=scale)
        sections = {}
        if layout is None:
            count_photos(output, photos, counter, zoom=scale)
        else:
            from leafjax.tasks.tray_counts import count_trays  # SciPy is slow to load

            sections = count_trays(output, photos, counter, layout)
        output.finish({"photos": len(photos)}, fields=is_field, **sections)
    return output.rows
