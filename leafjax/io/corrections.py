"""`corrections.jsonl`: what a user has checked by eye. Lines are added to it, and never changed."""

import json
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
import pydantic

from leafjax.errors import LeafjaxError
from leafjax.io.arrays import Points
from leafjax.iteration import grouped

log = logging.getLogger(__name__)

CORRECTIONS_FILE = "corrections.jsonl"
FORMAT_VERSION = 1
MOST_POINTS, _LONGEST_REASON = 50_000, 500

Corners = tuple[tuple[float, float], ...]


class Place(NamedTuple):
    """What a row is of: a photo, or a pot or plot in it."""

    image: str
    photo: str
    """A short digest of the photo's content."""
    row: int | None = None
    col: int | None = None
    plot: str | None = None
    outline: Corners = ()
    """Of the pot or plot."""


class Edit(pydantic.BaseModel, frozen=True, allow_inf_nan=False):
    state: Literal["checked", "excluded", "unchecked", "part", "drawn"]
    """`part` has only the dots of a rectangle, to learn from. `drawn` puts the row into the random
    sample. Neither changes its count."""
    points: Annotated[Corners, pydantic.Field(max_length=MOST_POINTS)] = ()
    reason: Annotated[str, pydantic.Field(max_length=_LONGEST_REASON)] = ""
    rectangle: tuple[tuple[float, float], tuple[float, float]] | None = None
    """Its top left and bottom right corners."""

    @pydantic.model_validator(mode="after")
    def _has_its_rectangle(self) -> Self:
        if (self.state == "part") != bool(self.rectangle):
            raise ValueError("a part has a rectangle, and nothing else has")
        if self.rectangle and np.diff(self.rectangle, axis=0).min() <= 0:
            raise ValueError("the rectangle is empty")
        return self

    @property
    def dots(self) -> Points:
        return np.reshape(self.points, (-1, 2)).astype(float)

    @property
    def label(self) -> str:
        """For the column `checked`."""
        excluded = f"excluded: {self.reason}" if self.reason else "excluded"
        return {"checked": "yes", "excluded": excluded}.get(self.state, "")


class Correction(Edit, frozen=True):
    version: int = FORMAT_VERSION
    time: str = ""
    image: str
    photo: str
    row: int | None = None
    col: int | None = None
    plot: str | None = None
    outline: Corners = ()
    model: str | None = None
    """With `predicted`, of a drawn row: the model's digest, and its count."""
    predicted: int | None = None

    @property
    def place(self) -> Place:
        return Place(self.image, self.photo, self.row, self.col, self.plot, self.outline)

    def is_of(self, place: Place) -> bool:
        """A pot is known by where it lies, because another grid may number it otherwise."""
        if self.plot is None and self.outline and place.plot is None and place.outline:
            middle = np.mean(self.outline, axis=0)
            return bool(
                np.all((np.min(place.outline, 0) < middle) & (middle < np.max(place.outline, 0)))
            )
        return (self.row, self.col, self.plot) == (place.row, place.col, place.plot)


class Corrections:
    """Those of a results folder, for a run over some photos."""

    def __init__(self, lines: Iterable[Correction], photos: Mapping[str, str]) -> None:
        """`photos` has each one's digest by its name."""
        self.lines, self._photos = list(lines), photos
        self._by_photo = grouped((line.photo, line) for line in self.lines)

    def add(self, line: Correction) -> None:
        self.lines.append(line)
        self._by_photo.setdefault(line.photo, []).append(line)

    def of_photo(self, image: str, photo: str) -> list[Correction]:
        """A photo is known by its content. Only copies of one are told apart by name."""
        own = self._by_photo.get(photo, ())
        return [
            line for line in own if line.image == image or self._photos.get(line.image) != photo
        ]

    def edits(self, place: Place) -> list[Correction]:
        own = self.of_photo(place.image, place.photo)
        return [line for line in own if line.state != "drawn" and line.is_of(place)]

    def standing(self, place: Place) -> Correction | None:
        """The last edit, unless it takes the others back."""
        return next((line for line in self.edits(place)[-1:] if line.state != "unchecked"), None)

    def latest(self, place: Place) -> Correction | None:
        """None if the row's count is the model's."""
        return line if (line := self.standing(place)) and line.label else None

    def set_aside(self, places: Iterable[Place]) -> list[Correction]:
        """Those that are of none of these rows."""
        used = {id(line) for place in places for line in self.edits(place)}
        last = {line.place[:5]: line for line in self.lines if line.state != "drawn"}
        standing = (line for line in last.values() if line.state != "unchecked")
        return [line for line in standing if id(line) not in used]


def read_corrections(folder: Path) -> list[Correction]:
    path, lines = folder / CORRECTIONS_FILE, []
    for number, text in enumerate(path.read_bytes().splitlines() if path.is_file() else (), 1):
        try:
            if text.strip() and (fields := json.loads(text))["version"] > FORMAT_VERSION:
                raise LeafjaxError(f"{path} was written by a newer leafjax. Upgrade to open it.")
            lines += [Correction.model_validate(fields)] if text.strip() else []
        except (ValueError, KeyError, TypeError):
            log.warning("Line %d of %s is broken off or damaged, and is passed over", number, path)
    return lines


def append_corrections(folder: Path, lines: Sequence[Correction]) -> None:
    """They are on the disk when it returns. If it fails, the file is as it was."""
    text = "".join(line.model_dump_json(exclude_none=True) + "\n" for line in lines).encode()
    with (folder / CORRECTIONS_FILE).open("ab+", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - 1, 0))
        rest = memoryview(text if file.read(1) in b"\n" else b"\n" + text)  # after a power cut
        try:
            while rest:
                rest = rest[file.write(rest) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise
