"""From photos to counts, points and a report, with a trained model."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from leafjax.counting.rows import Counted
from leafjax.data.photos import Source, find_photos
from leafjax.models.folder import Model, load_model
from leafjax.tasks.output import Output, claim


def count(
    images: Source | Iterable[Source],
    out: str | os.PathLike[str] | None = None,
    *,
    model: str | Path | Model = "rosette",
) -> list[Counted]:
    """Count the leaves in files, folders and RGB arrays: one row for each photo, in order.

    With `out`, write counts.csv, points.csv, report.html and run.json there. A file that cannot
    be read gets a flagged row with no count.
    """
    photos = find_photos(images)
    counter = model if isinstance(model, Model) else load_model(model)
    with contextlib.closing(Output(None if out is None else claim(Path(out)))) as output:
        output.count(photos, counter)
        output.finish(counter, "given in Python" if isinstance(model, Model) else str(model))
    return output.rows
