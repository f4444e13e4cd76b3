"""From photos to counts, points and a report, with a trained model."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from leafjax.counting.rows import Counted
from leafjax.data.photos import Source, find_photos
from leafjax.data.regions import read_layout
from leafjax.errors import LeafjaxError
from leafjax.models.folder import Model, load_model
from leafjax.models.fused import FusedConfig
from leafjax.tasks.output import Output, claim


def count(
    images: Source | Iterable[Source],
    out: str | os.PathLike[str] | None = None,
    *,
    model: str | Path | Model = "rosette",
    tray: bool | str | Path | tuple[int, int] = False,
) -> list[Counted]:
    """Count the leaves in files, folders and RGB arrays: one row for each photo, in order.

    With `out`, write counts.csv, points.csv, report.html and run.json there. A file that cannot
    be read gets a flagged row with no count.

    `tray` gives a row for each pot. It is True, a grid such as (4, 5), or a file of regions.
    """
    photos = find_photos(images)
    counter = model if isinstance(model, Model) else load_model(model)
    layout = None if tray is False else read_layout(tray)
    if layout is not None and not isinstance(counter.config, FusedConfig):
        raise LeafjaxError("Trays need a model that finds plants, such as the bundled rosette.")
    with contextlib.closing(Output(None if out is None else claim(Path(out)))) as output:
        output.count(photos, counter, layout)
        output.finish(counter, "given in Python" if isinstance(model, Model) else str(model))
    return output.rows
