"""Counting a set of photos into an output folder."""

import dataclasses
import importlib.metadata
import json
import logging
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from leafjax.counting import flags
from leafjax.counting.predict import in_threads, predict_image
from leafjax.counting.prediction import Prediction
from leafjax.counting.rows import Counted, counted, unreadable
from leafjax.counting.trays import count_tray
from leafjax.data.images import as_rgb, read_image
from leafjax.data.masks import write_labels
from leafjax.data.photos import MASKS_FOLDER, PICTURES_FOLDER, Photo
from leafjax.data.regions import Layout, Region
from leafjax.data.sample import Image
from leafjax.errors import LeafjaxError
from leafjax.files import write_json
from leafjax.models.folder import Model, digest
from leafjax.report.counts import FILES, write_counts
from leafjax.report.pictures import Picture, picture

log = logging.getLogger(__name__)

RUN_FILE = "run.json"
METRICS_FILE = "metrics.json"
_FOLDERS = (PICTURES_FOLDER, MASKS_FOLDER)
_MOST_PICTURES_IN_THE_PAGE = 500
_LARGE_PICTURE_WEIGHT = 10


def pixels_of(photo: Photo) -> Image:
    return read_image(photo) if isinstance(photo, Path) else as_rgb(photo)


def claim(out: Path, *others: str) -> Path:
    """Refuse to write over what no count wrote, such as a user's own counts.csv."""
    if out.exists() and not out.is_dir():
        raise LeafjaxError(f"{out} is a file. The output needs a folder.")
    names = (*FILES, RUN_FILE, METRICS_FILE, *_FOLDERS, *others)
    for name in names:
        if (out / name).exists() and name not in _written(out):
            raise LeafjaxError(
                f"{out} holds a {name} that leafjax did not write. Choose another output folder."
            )
    out.mkdir(parents=True, exist_ok=True)
    return out


def _written(out: Path) -> list[str]:
    """What earlier runs left in this folder."""
    try:
        run = json.loads((out / RUN_FILE).read_bytes())
        return list(run["files"]) if run["program"] == "leafjax" else []
    except (OSError, ValueError, KeyError, TypeError):
        return []


def _predict(
    model: Model, image: Image, tray: Layout | None
) -> Sequence[tuple[Region | None, Prediction]]:
    if tray is None:
        return [(None, predict_image(model, image))]
    return count_tray(model, image, tray) or [(None, Prediction(0.0, flags=(flags.NO_PLANT,)))]


class Output:
    """A count in progress. An earlier run's files stay whole until `finish` replaces them."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._waiting = tempfile.TemporaryDirectory(prefix=".leafjax-", dir=folder)
        self._pictures: list[Picture | None] = []
        self._layout: Layout | None = None
        self.rows: list[Counted] = []
        self.staging = Path(self._waiting.name)
        """What is put here is moved into the folder at the end."""

    def close(self) -> None:
        self._waiting.cleanup()

    def count(self, photos: Mapping[str, Photo], model: Model, tray: Layout | None = None) -> None:
        self._layout, field = tray, model.config.counts_fields
        weight = _LARGE_PICTURE_WEIGHT if field or tray else 1
        in_page = weight * len(photos) <= _MOST_PICTURES_IN_THE_PAGE

        def count_one(job: tuple[int, str]) -> list[tuple[Counted, Picture | None]]:
            position, name = job
            try:
                image = pixels_of(photos[name])
            except LeafjaxError as error:
                if not isinstance(photos[name], Path):
                    raise
                log.warning("%s", error)
                return [(unreadable(name, error), None)]
            cards: list[tuple[Counted, Picture | None]] = []
            for pot, prediction in _predict(model, image, tray):
                row = counted(name, prediction)
                row = row if pot is None else dataclasses.replace(row, row=pot.row, col=pot.col)
                if self._folder is None:
                    cards.append((row, None))
                    continue
                file = self.staging / PICTURES_FOLDER / f"{position}-{len(cards)}.jpg"
                cards.append(
                    (row, picture(image, row, None if in_page else file, field=field, pot=pot))
                )
                if prediction.segments is not None:
                    write_labels(
                        self.staging / MASKS_FOLDER / name, prediction.segments.labels, image.shape
                    )
            return cards

        done = in_threads(count_one, enumerate(photos))
        for cards in tqdm(done, total=len(photos), unit="photo", disable=None, leave=False):
            self.rows += [row for row, _ in cards]
            self._pictures += [shown for _, shown in cards]

    def finish(self, model: Model, name: str, **sections: Any) -> None:
        """`sections` go to the report."""
        if self._folder is None:
            return
        run = {
            "program": "leafjax",
            "version": importlib.metadata.version("leafjax"),
            "photos": len({row.image for row in self.rows}),
            "tray": self._layout and self._layout._asdict(),
            "model": {"name": name, "sha256": digest(model), **model.description()},
        }
        write_counts(
            self.staging,
            self.rows,
            self._pictures,
            run,
            fields=model.config.counts_fields,
            **sections,
        )
        new, old = [path.name for path in self.staging.iterdir()], _written(self._folder)
        # A fitted model outlives a later count into its folder; scores and pictures do not.
        stale = {*new, *({METRICS_FILE, *_FOLDERS} & {*old})}
        write_json(
            self._folder / RUN_FILE, run | {"files": sorted({RUN_FILE, *new, *({*old} - stale)})}
        )
        for path in map(self._folder.joinpath, stale):
            if path.is_dir():
                shutil.rmtree(path)
            elif path.name not in new:
                path.unlink(missing_ok=True)
        for path in self.staging.iterdir():
            path.replace(self._folder / path.name)
