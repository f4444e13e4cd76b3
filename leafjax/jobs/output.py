"""A count in progress: its rows and pictures, and the files that they become."""

import contextlib
import dataclasses
import hashlib
import logging
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from leafjax.errors import listed
from leafjax.io.corrections import Corners, Correction, Corrections, Place, read_corrections
from leafjax.io.files import write_whole
from leafjax.io.photos import MASKS_FOLDER, PICTURES_FOLDER, Photo, content_digests, short
from leafjax.io.run_record import COUNTS, POINTS, REGIONS, TRAITS, record_of, unit_of
from leafjax.jobs.measuring import Mask
from leafjax.models.calibration import Calibration
from leafjax.models.counter import Model
from leafjax.models.folder import describe, digest
from leafjax.report.counts_page import Card, counts_page
from leafjax.report.pictures import Picture, data_address
from leafjax.results.checks import Audit, as_checked, model_identity, recalibrated
from leafjax.results.journal import WHOLE, Journal
from leafjax.results.output_folder import OutputFolder, open_output
from leafjax.results.rows import CountRow, write_tables
from leafjax.results.sources import claim_sources
from leafjax.version import __version__

log = logging.getLogger(__name__)

METRICS_FILE = "metrics.json"
GEOJSON_FILE = "points.geojson"
_REPORT_FILE = "report.html"
_TABLES = (COUNTS, POINTS, TRAITS, REGIONS, METRICS_FILE, GEOJSON_FILE)
_NAMES = (*_TABLES, _REPORT_FILE, PICTURES_FOLDER, MASKS_FOLDER)
_MEDIA_TYPES = {"jpg": "jpeg", "svg": "svg+xml"}
_MOST_BYTES_IN_THE_PAGE = 20_000_000

Progress = Callable[[int], object]
"""Is told how many rows are done."""


class Output:
    """With no folder, it only gathers the rows."""

    def __init__(
        self,
        folder: OutputFolder | None,
        photos: Mapping[str, Photo],
        part: str | None,
        progress: Progress | None,
    ) -> None:
        self.folder, self.photos, self._part, self._progress = folder, photos, part, progress
        self.digests = dict.fromkeys(photos, b"")
        """Of each photo's content. Empty if it is unreadable, or if there is no journal."""
        if folder is not None:
            self.digests = content_digests(photos)
            if part is None:
                claim_sources(folder, photos, self.digests)
        self._corrections = Corrections(
            read_corrections(folder.path) if folder else (),
            {name: short(digest) for name, digest in self.digests.items()},
        )
        self._audit = Audit((), ())
        self._calibration: Calibration | None = None
        self._cards: list[Card] = []
        self._bytes_in_page = 0
        self._run: dict[str, Any] = {}
        self._journal: Journal | None = None
        self._is_outlined = False

    @property
    def rows(self) -> list[CountRow]:
        return [card.row for card in self._cards]

    def begin(self, model: Model, name: str, **settings: Any) -> None:
        if self.folder is None:
            return
        self._is_outlined = model.counter.gives_outlines
        identity = {"sha256": digest(model), **describe(model)}
        self._run = settings | {"model": {"name": name, **identity}}
        self._audit = Audit.of(self._corrections, model_identity(self._run))
        self._calibration = self._audit.calibration()
        context = __version__, identity, settings
        self._journal = Journal(self.folder.work, self._part or WHOLE, context)

    def check_of(
        self,
        name: str,
        row: int | None = None,
        col: int | None = None,
        plot: str | None = None,
        outline: Corners = (),
    ) -> Correction | None:
        return self._corrections.latest(
            Place(name, short(self.digests[name]), row, col, plot, outline)
        )

    def digest_as_checked(self, name: str) -> bytes:
        """Changes with the photo's corrections too."""
        own = self._corrections.of_photo(name, short(self.digests[name]))
        edits = "".join(line.model_dump_json() for line in own if line.state != "drawn")
        return self.digests[name] + (hashlib.sha256(edits.encode()).digest() if edits else b"")

    def recall[T](self, kind: type[T], digest: bytes) -> T | None:
        """What an earlier run gave for the input with this digest."""
        return self._journal.get(kind, digest) if self._journal and digest else None

    def keep[T](self, digest: bytes, value: T) -> T:
        if self._journal and digest:
            self._journal.put(digest, value)
        return value

    def close(self) -> None:
        if self._journal:
            self._journal.close()

    def tell_progress(self) -> None:
        if self._progress:
            self._progress(len(self._cards))

    def add(self, row: CountRow, picture: Picture | None) -> None:
        if check := self._corrections.latest(self._place_of(row)):
            # The user's dots hold even where the model gave up.
            made = as_checked(row.prediction, check, None) if row.error else row.prediction
            row = dataclasses.replace(row, prediction=made, error=None, checked=check.label)
        elif self._calibration and row.count is not None:
            row = dataclasses.replace(
                row, prediction=recalibrated(row.prediction, self._calibration)
            )
        name = str(len(self._cards))
        if picture and (source := self.source_of(picture.jpeg, name)):
            drawing = self.source_of(picture.drawing, name, "svg")
            self._cards.append(Card(row, source, picture.box, picture.outline, drawing))
        else:
            self._cards.append(Card(row))

    def add_mask(self, photo: str, mask: Mask | None) -> None:
        if mask:
            self.stage(f"{MASKS_FOLDER}/{photo}.{mask[0]}", mask[1])

    def source_of(self, picture: bytes | None, name: str, suffix: str = "jpg") -> str | None:
        """The report's address for a picture: in the page, or beside it once the page is full."""
        if picture is None or self.folder is None or self._part:
            return None
        self._bytes_in_page += len(picture)
        if self._bytes_in_page <= _MOST_BYTES_IN_THE_PAGE:
            return data_address(picture, _MEDIA_TYPES[suffix])
        source = f"{PICTURES_FOLDER}/{name}.{suffix}"
        self.stage(source, picture)
        return source

    def stage(self, name: str, content: bytes | str) -> None:
        if self.folder is not None and not self._part:
            write_whole(self.folder.staging / name, content)

    def finish(self, facts: Mapping[str, Any], *, fields: bool, **sections: Any) -> None:
        """`facts` go to run.json and `sections` to the report."""
        if self.folder is None or self._part:
            return
        unset = dict.fromkeys(("tray", "plots", "resolution", "min_leaf"))
        run = {"version": __version__, **unset, **facts, **self._run}
        place = ("row", "col") if run["tray"] else ("plot",) if run["plots"] else ()
        write_tables(
            self.folder.staging, self.rows, place, fields=fields, outlined=self._is_outlined
        )
        sections |= {
            "unit": unit_of(run),
            "set_aside": self._set_aside(),
            "audit": self._audit.sentence(unit_of(run), __version__),
        }
        self.stage(_REPORT_FILE, counts_page(self._cards, run=run, fields=fields, **sections))
        run |= {"fields": fields, "corrections": len(self._corrections.lines)}
        # After the next correction, only that photo is counted again.
        kept = self._journal.pruned() if self._journal and self._corrections.lines else None
        self.close()  # Windows deletes no file that is open
        self.folder.publish(run | {"predicted": record_of(self.folder.staging)}, keeps=kept)

    def _place_of(self, row: CountRow) -> Place:
        photo = short(self.digests[row.image])
        return Place(row.image, photo, row.row, row.col, row.plot, row.outline)

    def _set_aside(self) -> list[str]:
        places = map(self._place_of, self.rows)
        if names := list(dict.fromkeys(line.image for line in self._corrections.set_aside(places))):
            log.warning(
                "The corrections of %s are kept but not used: the photo or its pots have changed",
                listed(names),
            )
        return names


@contextlib.contextmanager
def counting_into(
    out: Path | None,
    photos: Mapping[str, Photo],
    *others: str,
    part: str | None = None,
    progress: Progress | None = None,
) -> Iterator[Output]:
    """`others` are the names of further files that the job may write."""
    if out is None:
        yield Output(None, photos, None, progress)
        return
    with (
        open_output(out, "count", (*_NAMES, *others), part=part) as folder,
        contextlib.closing(Output(folder, photos, part, progress)) as output,
    ):
        yield output
