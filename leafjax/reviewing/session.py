"""A results folder under review: its rows as they are now, and the saving of edits."""

import datetime
import random
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from leafjax.errors import LeafjaxError
from leafjax.io.corrections import (
    Correction,
    Corrections,
    Edit,
    Place,
    append_corrections,
    read_corrections,
)
from leafjax.io.origins import Origins, photos_of
from leafjax.io.photos import Photo, digest_of, short, short_digests
from leafjax.io.results_tables import key_of, read_lines, read_marked_points, read_places
from leafjax.io.run_record import COUNTS, RUN_FILE, TRAITS, read_json, unit_of
from leafjax.models.flags import MEANINGS
from leafjax.results.checks import Audit, draws_of, model_identity
from leafjax.reviewing.rows import Row, id_of
from leafjax.version import __version__


class ConflictError(LeafjaxError):
    pass


class Session:
    """Threads may share one."""

    def __init__(self, folder: Path, origins: Origins) -> None:
        self.folder, self.origins, self._lock = folder, origins, threading.RLock()
        self.generation = 0
        """Grows whenever the page has to ask for the rows again."""
        self.reload()

    def reload(self) -> None:
        run, cells = read_json(self.folder / RUN_FILE), list(read_lines(self.folder, COUNTS))
        names = {line["image"] for line in cells}
        photos = photos_of(self.origins, names)
        digests = {} if "sources" in run and names <= photos.keys() else short_digests(photos)
        places = read_places(self.folder, digests)
        by_content = {digest: photos[name] for name, digest in digests.items()}
        files = {p.image: by_content.get(p.photo) or photos.get(p.image) for p in places}
        if lost := [name for name, photo in files.items() if photo is None]:
            raise LeafjaxError(f"{lost[0]} is not among the photos. Give --images DIR.")
        marks, pairs = read_marked_points(self.folder), zip(places, cells, strict=True)
        rows = [Row.of_line(place, line, marks.get(key_of(line), ())) for place, line in pairs]
        rows.sort(key=lambda row: row.doubt)
        with self._lock:
            self.run, self._files = run, {name: photo for name, photo in files.items() if photo}
            self.rows = {id_of(row.place): row for row in rows}
            known = {place.image: place.photo for place in places}
            self._corrections = Corrections(read_corrections(self.folder), known)
            self.generation += 1

    @property
    def is_behind(self) -> bool:
        """Whether the tables lack a correction."""
        return len(self._corrections.lines) != self.run.get("corrections", 0)

    @property
    def unit(self) -> str:
        return unit_of(self.run)

    def photo_of(self, place: Place) -> Photo:
        return self._files[place.image]

    def summary(self) -> dict[str, Any]:
        """The rows come most doubtful first."""
        with self._lock:
            model = model_identity(self.run)
            draws = draws_of(self._corrections, model)
            drawn = {id_of(line.place): number for number, line in enumerate(draws, 1)}
            aside = self._corrections.set_aside(row.place for row in self.rows.values())
            return {
                "generation": self.generation,
                "name": self.folder.resolve().name,
                "unit": self.unit,
                "model": self.run["model"]["name"],
                "resolution": self.run.get("resolution"),
                "plants": not self.run.get("fields", True),
                "outlines": TRAITS in self.run["files"],
                "meanings": MEANINGS,
                "aside": list(dict.fromkeys(line.image for line in aside)),
                "rows": [
                    self._facts(name, row) | {"drawn": drawn.get(name)}
                    for name, row in self.rows.items()
                ],
            }

    def sentence(self) -> str | None:
        with self._lock:
            audit = Audit.of(self._corrections, model_identity(self.run))
        return audit.sentence(self.unit, __version__)

    def dots_checked(self) -> int:
        with self._lock:
            edits = filter(None, (self._corrections.standing(r.place) for r in self.rows.values()))
            return sum(len(edit.points) for edit in edits if edit.state != "excluded")

    def has_model_count(self, name: str) -> bool:
        return self._corrections.latest(self.rows[name].place) is None

    def details(self, name: str, newer: Row | None = None) -> dict[str, Any]:
        """`newer` is a count that the tables do not have yet."""
        with self._lock:
            row = newer or self.rows[name]
            edit = self._corrections.standing(row.place)
            return self._facts(name, row) | {
                "points": edit.points if edit else row.points,
                "predicted": row.points if edit and edit.rectangle else None,
                "rectangle": edit and edit.rectangle,
                "reason": edit.reason if edit else "",
                "revision": len(self._corrections.edits(row.place)),
                "outline": row.place.outline,
            }

    def _facts(self, name: str, row: Row) -> dict[str, Any]:
        edit = self._corrections.standing(row.place)
        check = edit if edit and edit.label else None
        return {
            "id": name,
            "title": row.title,
            "state": edit.state if edit else "unchecked",
            "count": len(check.points) if check else row.count,
            "flags": row.flags,
            "interval": None if check else row.interval,
        }

    def save(self, name: str, edit: Edit, revision: int) -> dict[str, Any]:
        """`revision` is that which the edit was made to."""
        with self._lock:
            row = self.rows[name]
            if short(digest_of(self.photo_of(row.place))) != row.place.photo:
                raise LeafjaxError("The photo has changed since it was counted. Count it again.")
            if revision != len(self._corrections.edits(row.place)):
                raise ConflictError("It was changed in another tab, whose dots are now shown.")
            self._append([_line(row.place, **edit.model_dump())])
            return self.details(name)

    def draw(self, number: int) -> None:
        """Adds to the sample, from the rows that have a count and that no one has checked."""
        with self._lock:
            model = model_identity(self.run)
            drawn = {id_of(line.place) for line in draws_of(self._corrections, model)}
            rest = [
                row
                for name, row in self.rows.items()
                if row.count is not None and not row.is_checked
                if name not in drawn and not self._corrections.standing(row.place)
            ]
            self._append(
                _line(row.place, state="drawn", model=model, predicted=row.count)
                for row in random.sample(rest, min(number, len(rest)))
            )

    def _append(self, lines: Iterable[Correction]) -> None:
        append_corrections(self.folder, new := list(lines))
        for line in new:
            self._corrections.add(line)


def _line(place: Place, **fields: Any) -> Correction:
    now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    return Correction(**place._asdict(), **fields, time=now)
