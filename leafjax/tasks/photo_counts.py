"""Counting photos, several at a time."""

import dataclasses
import hashlib
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from leafjax.counting import flags
from leafjax.counting.predict import predict_image
from leafjax.counting.prediction import Prediction
from leafjax.counting.rows import Counted, counted, unreadable
from leafjax.counting.trays import count_tray
from leafjax.data.geo import ground_resolution
from leafjax.data.images import as_rgb, read_image
from leafjax.data.masks import encode_labels
from leafjax.data.photos import MASKS_FOLDER, Photo
from leafjax.data.regions import Layout, Region
from leafjax.data.sample import Image
from leafjax.errors import LeafjaxError
from leafjax.models.folder import Model
from leafjax.report.pictures import Picture, picture
from leafjax.tasks.output import Output
from leafjax.threads import in_threads

log = logging.getLogger(__name__)

Piece = dict[str, Any]
"""A row's values, its picture and its mask, in types that the journal can keep."""


def pixels_of(photo: Photo) -> Image:
    return read_image(photo) if isinstance(photo, Path) else as_rgb(photo)


def count_photos(
    output: Output,
    photos: Mapping[str, Photo],
    model: Model,
    *,
    tray: Layout | None = None,
    zoom: float | None = None,
) -> None:
    def count_one(name: str) -> list[Piece] | Exception:
        photo = photos[name]
        try:
            return output.once(lambda: _digest(photo), lambda: pieces(photo))
        except _UnreadableError as error:
            return error

    def pieces(photo: Photo) -> list[Piece]:
        image, fitted = _read(photo), model
        if zoom is not None:
            fitted = model.zoomed(zoom)
        elif model.config.resolution_known and isinstance(photo, Path):
            fitted = model.at_resolution(ground_resolution(photo))
        shown = None if output.folder is None else image
        return [_piece(*made, shown, model) for made in _predict(fitted, image, tray)]

    done = zip(photos, in_threads(count_one, photos), strict=True)
    for name, outcome in tqdm(done, total=len(photos), unit="photo", disable=None, leave=False):
        if isinstance(outcome, Exception):
            log.warning("%s", outcome)
            output.add(unreadable(name, outcome), None)
            continue
        for piece in outcome:
            row = Counted(**piece["row"] | {"image": name, "flags": tuple(piece["row"]["flags"])})
            output.add(row, piece["picture"] and Picture(*piece["picture"]))
            if piece["mask"]:
                suffix, content = piece["mask"]
                output.stage(f"{MASKS_FOLDER}/{name}.{suffix}", content)


class _UnreadableError(Exception):
    """The fault of one file, which does not stop the others."""


def _read(photo: Photo) -> Image:
    try:
        return pixels_of(photo)
    except LeafjaxError as error:
        if isinstance(photo, Path):
            raise _UnreadableError(error) from error
        raise


def _digest(photo: Photo) -> bytes:
    if not isinstance(photo, Path):
        return hashlib.sha256(repr((photo.shape, photo.dtype)).encode() + photo.tobytes()).digest()
    try:
        with photo.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise _UnreadableError(f"cannot read {photo}: {error.strerror}") from error


def _predict(
    model: Model, image: Image, tray: Layout | None
) -> Sequence[tuple[Region | None, Prediction]]:
    if tray is None:
        return [(None, predict_image(model, image))]
    return count_tray(model, image, tray) or [(None, Prediction(0.0, flags=(flags.NO_PLANT,)))]


def _piece(pot: Region | None, made: Prediction, image: Image | None, model: Model) -> Piece:
    row = counted("", made)
    row = row if pot is None else dataclasses.replace(row, row=pot.row, col=pot.col)
    if image is None:
        return {"row": vars(row), "picture": None, "mask": None}
    return {
        "row": vars(row),
        "picture": picture(image, row, field=model.config.counts_fields, pot=pot),
        "mask": made.segments and encode_labels(made.segments.labels, image.shape),
    }
