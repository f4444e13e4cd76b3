"""A results folder under review: its rows as they are now, and the saving of edits."""

import datetime
import hashlib
import math
import random
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from leafjax.errors import LeafjaxError
from leafjax.io.corrections import (
    Correction,
    Corrections,
    Edit,
    Place,
    append_corrections,
    read_corrections,
)
from leafjax.io.photos import Photo, digest_of, short, short_digests
from leafjax.io.results_tables import key_of, read_lines, read_places
from leafjax.io.run_record import COUNTS, POINTS, RUN_FILE, TRAITS, read_json
from leafjax.iteration import grouped
from leafjax.models.flags import MEANINGS, UNREADABLE, gravity
from leafjax.results.checks import Audit, draws_of, model_identity
from leafjax.version import __version__

_PAIR_GAP = 2.0


class ConflictError(LeafjaxError):
    pass


class Row(NamedTuple):
    place: Place
    cells: Mapping[str, str]
    """Of counts.csv."""
    points: list[tuple[float, float]]
    """Of points.csv, with a dot for each object."""


class Session:
    """Threads may share one."""

    def __init__(self, folder: Path, photos: Mapping[str, Photo]) -> None:
        self.folder, self._photos, self._lock = folder, photos, threading.RLock()
        self.generation = 0
        """How often the tables have been read."""
        self.reload()

    def reload(self) -> None:
        run, cells = read_json(self.folder / RUN_FILE), list(read_lines(self.folder, COUNTS))
        names = {line["image"] for line in cells}
        is_known = "sources" in run and names <= self._photos.keys()
        digests = {} if is_known else short_digests(self._photos)
        places = read_places(self.folder, digests)
        by_content = {digest: self._photos[name] for name, digest in digests.items()}
        files = {p.image: by_content.get(p.photo) or self._photos.get(p.image) for p in places}
        if lost := [name for name, photo in files.items() if photo is None]:
            raise LeafjaxError(f"{lost[0]} is not among the photos. Give --images DIR.")
        dots = grouped(
            (key_of(p), dot) for p in read_lines(self.folder, POINTS) for dot in _dots(p)
        )
        rows = (
            Row(p, line, dots.get(key_of(line), [])) for p, line in zip(places, cells, strict=True)
        )
        with self._lock:
            self.run, self._files = run, {name: photo for name, photo in files.items() if photo}
            self.rows = {_identity(row.place): row for row in sorted(rows, key=_doubt)}
            known = {place.image: place.photo for place in places}
            self._corrections = Corrections(read_corrections(self.folder), known)
            self.generation += 1

    @property
    def is_behind(self) -> bool:
        """Whether the tables lack a correction."""
        return len(self._corrections.lines) != self.run.get("corrections", 0)

    @property
    def unit(self) -> str:
        return "pot" if self.run.get("tray") else "plot" if self.run.get("plots") else "photo"

    def photo_of(self, row: Row) -> Photo:
        return self._files[row.place.image]

    def summary(self) -> dict[str, Any]:
        """The rows come most doubtful first."""
        with self._lock:
            model = model_identity(self.run)
            draws = draws_of(self._corrections, model)
            drawn = {_identity(line.place): number for number, line in enumerate(draws, 1)}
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
                "rows": [self._facts(name) | {"drawn": drawn.get(name)} for name in self.rows],
            }

    def sentence(self) -> str | None:
        with self._lock:
            audit = Audit.of(self._corrections, model_identity(self.run))
        return audit.sentence(self.unit, __version__)

    def details(self, name: str) -> dict[str, Any]:
        with self._lock:
            row = self.rows[name]
            edits = self._corrections.edits(row.place)
            check = self._corrections.latest(row.place)
            points = check.points if check else row.points
            return self._facts(name) | {
                "points": points,
                "reason": check.reason if check else "",
                "revision": len(edits),
                "outline": row.place.outline,
            }

    def _facts(self, name: str) -> dict[str, Any]:
        place, cells, _ = self.rows[name]
        check = self._corrections.latest(place)
        where = f", row {place.row}, column {place.col}" if place.row is not None else ""
        return {
            "id": name,
            "title": f"Plot {place.plot}" if place.plot else place.image + where,
            "state": check.state if check else "unchecked",
            "count": len(check.points)
            if check
            else int(cells["count"])
            if cells["count"]
            else None,
            "flags": [*filter(None, cells["flag"].split("; "))],
            "interval": [cells["low"], cells["high"]] if cells["low"] and not check else None,
        }

    def save(self, name: str, edit: Edit, revision: int) -> dict[str, Any]:
        """`revision` is that which the edit was made to."""
        with self._lock:
            row = self.rows[name]
            if short(digest_of(self.photo_of(row))) != row.place.photo:
                raise LeafjaxError("The photo has changed since it was counted. Count it again.")
            if revision != len(self._corrections.edits(row.place)):
                raise ConflictError("It was changed in another tab, whose dots are now shown.")
            self._append([_line(row.place, **edit.model_dump())])
            return self.details(name)

    def draw(self, number: int) -> None:
        """Adds to the sample, from the rows that have a count and that no one has checked."""
        with self._lock:
            model = model_identity(self.run)
            drawn = {_identity(line.place) for line in draws_of(self._corrections, model)}
            rest = [
                row
                for name, row in self.rows.items()
                if row.cells["count"] and not row.cells.get("checked")
                if name not in drawn and not self._corrections.latest(row.place)
            ]
            self._append(
                _line(row.place, state="drawn", model=model, predicted=int(row.cells["count"]))
                for row in random.sample(rest, min(number, len(rest)))
            )

    def _append(self, lines: Iterable[Correction]) -> None:
        append_corrections(self.folder, new := list(lines))
        for line in new:
            self._corrections.add(line)


def _line(place: Place, **fields: Any) -> Correction:
    now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    return Correction(**place._asdict(), **fields, time=now)


def row_id(image: str, pot: tuple[int | None, int | None] | None, plot: str | None) -> str:
    return short(hashlib.sha256(repr((image, pot or (None, None), plot)).encode()).digest())


def _identity(place: Place) -> str:
    return row_id(place.image, (place.row, place.col), place.plot)


def _dots(line: Mapping[str, str]) -> list[tuple[float, float]]:
    x, y = float(line["x"]), float(line["y"])
    return [(x + _PAIR_GAP * n, y) for n in range(int(line.get("objects") or 1))]


def _doubt(row: Row) -> tuple[float, float]:
    """By the gravest flag, and then by the interval's width for its count."""
    count, low, high = (int(row.cells[name] or 0) for name in ("count", "low", "high"))
    raised = row.cells["flag"].split("; ")
    gravest = math.inf if UNREADABLE in raised else min(map(gravity, raised))
    return gravest, (low - high) / (count + 1) ** 0.5
