"""From photos to counts, points and a report."""

import importlib.metadata
import json
import logging
import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from tqdm import tqdm

from leafjax.counting.predict import in_threads, predict_image
from leafjax.counting.rows import Counted, counted, unreadable
from leafjax.data.images import as_rgb, read_image
from leafjax.data.photos import PICTURES_FOLDER, Source, find_photos
from leafjax.errors import LeafjaxError
from leafjax.files import write_json
from leafjax.models.folder import Model, digest, load_model
from leafjax.report.counts import FILES, write_counts
from leafjax.report.pictures import Picture, picture

log = logging.getLogger(__name__)

_RUN_FILE = "run.json"
_MOST_PICTURES_IN_THE_PAGE = 500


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
    folder = None if out is None else _claim(Path(out))

    # Pictures wait in a hidden folder, so that an earlier report stays whole until this one is.
    with tempfile.TemporaryDirectory(prefix=".leafjax-", dir=folder) as waiting:
        pictures = Path(waiting) / PICTURES_FOLDER
        pictures.mkdir()
        in_page = len(photos) <= _MOST_PICTURES_IN_THE_PAGE

        def count_one(job: tuple[int, str]) -> tuple[Counted, Picture | None]:
            position, name = job
            try:
                photo = photos[name]
                image = read_image(photo) if isinstance(photo, Path) else as_rgb(photo)
            except LeafjaxError as error:
                if not isinstance(photo, Path):
                    raise
                log.warning("%s", error)
                return unreadable(name, error), None
            row = counted(name, predict_image(counter, image))
            file = None if in_page else pictures / f"{position}.jpg"
            return row, None if folder is None else picture(image, row, file)

        progress = tqdm(
            in_threads(count_one, enumerate(photos)),
            total=len(photos),
            unit="photo",
            disable=None,
            leave=False,
        )
        done = list(progress)
        rows = [row for row, _ in done]
        if folder is not None:
            run = _describe(model, counter, len(rows))
            write_json(folder / _RUN_FILE, run)
            shutil.rmtree(folder / PICTURES_FOLDER, ignore_errors=True)
            if not in_page:
                pictures.rename(folder / PICTURES_FOLDER)
            write_counts(folder, rows, {row.image: shown for row, shown in done if shown}, run)
    return rows


def _claim(out: Path) -> Path:
    """Refuse to write over files that no count wrote, such as a user's own counts.csv."""
    if out.exists() and not out.is_dir():
        raise LeafjaxError(f"{out} is a file. The output needs a folder.")
    out.mkdir(parents=True, exist_ok=True)
    taken = [name for name in (*FILES, _RUN_FILE, PICTURES_FOLDER) if (out / name).exists()]
    try:
        is_ours = json.loads((out / _RUN_FILE).read_bytes())["program"] == "leafjax"
    except (OSError, ValueError, KeyError, TypeError):
        is_ours = False
    if taken and not is_ours:
        raise LeafjaxError(
            f"{out} holds a {taken[0]} that leafjax did not write. Choose another output folder."
        )
    return out


def _describe(given: str | Path | Model, model: Model, photos: int) -> dict[str, object]:
    return {
        "program": "leafjax",
        "version": importlib.metadata.version("leafjax"),
        "photos": photos,
        "model": {
            "name": "given in Python" if isinstance(given, Model) else str(given),
            "sha256": digest(model),
            **model.description(),
        },
    }
