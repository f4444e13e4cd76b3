"""Counting photos, several at a time."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

from leafjax.counting import flags
from leafjax.counting.predict import predict_photo
from leafjax.counting.rows import Counted, counted
from leafjax.data.masks import encode_labels
from leafjax.data.photos import MASKS_FOLDER, Photo, digest_of, pixels_of
from leafjax.data.sample import Image
from leafjax.errors import LeafjaxError
from leafjax.models.folder import Model
from leafjax.report.pictures import Picture, picture
from leafjax.tasks.output import Output
from leafjax.threads import in_threads

log = logging.getLogger(__name__)

T = TypeVar("T")

Piece = dict[str, Any]
"""A row's values, its picture and its mask, in types that the journal can keep."""


def count_photos(
    output: Output, photos: Mapping[str, Photo], model: Model, *, zoom: float | None = None
) -> None:
    def work(name: str, image: Image) -> Piece:
        made = predict_photo(model, photos[name], image, zoom)
        row = counted("", made)
        if output.folder is None:
            return {"row": vars(row), "picture": None, "mask": None}
        return {
            "row": vars(row),
            "picture": picture(image, row, field=model.config.counts_fields),
            "mask": made.segments and encode_labels(made.segments.labels, image.shape),
        }

    for name, outcome in each_photo(output, photos, work):
        if isinstance(outcome, Counted):
            output.add(outcome, None)
        else:
            add_piece(output, name, outcome)


def add_piece(output: Output, name: str, piece: Piece) -> Counted:
    row = Counted(**piece["row"] | {"image": name, "flags": tuple(piece["row"]["flags"])})
    output.add(row, piece["picture"] and Picture(*piece["picture"]))
    if piece["mask"]:
        suffix, content = piece["mask"]
        output.stage(f"{MASKS_FOLDER}/{name}.{suffix}", content)
    return row


def each_photo(
    output: Output,
    photos: Mapping[str, Photo],
    work: Callable[[str, Image], T],
    given: Callable[[str], bytes] = lambda _: b"",
) -> Iterator[tuple[str, T | Counted]]:
    """What `work` gives, or gave in an earlier run. A photo that fails gives its flagged row.

    `given` is whatever else the work on a photo depends on.
    """

    def attempt(name: str) -> T | Counted:
        photo, flag = photos[name], flags.UNREADABLE

        def read_and_work() -> T:
            nonlocal flag
            image = pixels_of(photo)
            flag = flags.UNSUITABLE
            return work(name, image)

        try:
            return output.once(lambda: digest_of(photo) + given(name), read_and_work)
        except (LeafjaxError, MemoryError) as error:
            if isinstance(photo, np.ndarray) and flag == flags.UNREADABLE:
                raise
            reason = str(error) if isinstance(error, LeafjaxError) else "it needs too much memory"
            if isinstance(photo, os.PathLike):  # reports are passed on, and name no one's folders
                reason = reason.replace(os.fspath(photo), name)
            return Counted(name, flags=(flag,), error=reason)

    done = zip(photos, in_threads(attempt, photos), strict=True)
    for name, outcome in tqdm(done, total=len(photos), unit="photo", disable=None, leave=False):
        if isinstance(outcome, Counted):
            reason = outcome.error or ""
            log.warning("%s", reason if name in reason else f"{name}: {reason}")
        yield name, outcome
