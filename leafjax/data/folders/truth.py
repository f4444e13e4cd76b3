"""True counts for photos, from a table or from the labelled folder that they lie in."""

import logging
from collections.abc import Mapping
from pathlib import Path

from leafjax.data.dataset import Sample
from leafjax.data.folders import table_folder
from leafjax.errors import LeafjaxError
from leafjax.io.names import PhotoTree, row_by_image
from leafjax.io.photos import Photo, roots_of
from leafjax.io.tables import read_table

log = logging.getLogger(__name__)


def find_truth(photos: Mapping[str, Photo], table: Path | None) -> dict[str, Sample]:
    """By the photos' names. Photos with no known count are left out."""
    names = {photo: name for name, photo in photos.items() if isinstance(photo, Path)}
    roots = roots_of([file.parent for file in names])
    if len(roots) != 1:
        if table is not None:
            raise LeafjaxError("A table of true counts needs single image files, all on one drive.")
        return {}
    ((root, _),) = roots.values()
    home = Path(root)
    samples = _beside(home) if table is None else _listed(table, list(names), home)
    return {
        names[s.file]: s
        for s in samples
        if isinstance(s.file, Path) and s.file in names and s.count is not None
    }


def _listed(table: Path, files: list[Path], home: Path) -> list[Sample]:
    rows = row_by_image(
        {table.absolute(): read_table(table, ["image", "count"])}, PhotoTree(home, files)
    )
    return [
        Sample(file.name, file, home.name, row.whole_number("count")) for file, row in rows.items()
    ]


def _beside(home: Path) -> list[Sample]:
    images = next((f for f in (home, *home.parents) if f.name.lower() == "images"), None)
    if images is None:
        return []
    try:
        return table_folder.read_set(images.parent, images.parent)
    except LeafjaxError as error:
        log.warning("The counts are not scored. %s", error)
        return []
