"""A count in progress: its rows and pictures, and the files that they become."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from leafjax.errors import LeafjaxError
from leafjax.io.files import write_whole
from leafjax.io.photos import MASKS_FOLDER, PICTURES_FOLDER, Photo, digest_of
from leafjax.io.run_record import COUNTS, POINTS, TRAITS, record_of
from leafjax.iteration import in_threads
from leafjax.jobs.measuring import Mask
from leafjax.models.counter import Model
from leafjax.models.folder import describe, digest
from leafjax.report.counts_page import Card, counts_page
from leafjax.report.pictures import Picture, data_address
from leafjax.results.journal import WHOLE, Journal
from leafjax.results.output_folder import OutputFolder, open_output
from leafjax.results.rows import CountRow, write_tables
from leafjax.results.sources import claim_sources
from leafjax.version import __version__

METRICS_FILE = "metrics.json"
GEOJSON_FILE = "points.geojson"
_REPORT_FILE = "report.html"
_TABLES = (COUNTS, POINTS, TRAITS, METRICS_FILE, GEOJSON_FILE)
_NAMES = (*_TABLES, _REPORT_FILE, PICTURES_FOLDER, MASKS_FOLDER)
_MEDIA_TYPES = {"jpg": "jpeg", "svg": "svg+xml"}
_MOST_BYTES_IN_THE_PAGE = 20_000_000


class Output:
    """With no folder, it only gathers the rows."""

    def __init__(
        self, folder: OutputFolder | None, photos: Mapping[str, Photo], part: str | None
    ) -> None:
        self.folder, self.photos, self._part = folder, photos, part
        self.digests = dict.fromkeys(photos, b"")
        """Of each photo's content. Empty if it is unreadable, or if there is no journal."""
        if folder is not None:
            self.digests = dict(zip(photos, in_threads(_digest, photos.values()), strict=True))
            if part is None:
                claim_sources(folder, photos, self.digests)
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
        context = __version__, identity, settings
        self._journal = Journal(self.folder.work, self._part or WHOLE, context)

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

    def add(self, row: CountRow, picture: Picture | None) -> None:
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
        self.stage(_REPORT_FILE, counts_page(self._cards, run=run, fields=fields, **sections))
        self.close()  # Windows deletes no file that is open
        self.folder.publish(run | {"predicted": record_of(self.folder.staging)})


@contextlib.contextmanager
def counting_into(
    out: Path | None, photos: Mapping[str, Photo], *others: str, part: str | None = None
) -> Iterator[Output]:
    """`others` are the names of further files that the job may write."""
    if out is None:
        yield Output(None, photos, None)
        return
    with (
        open_output(out, "count", (*_NAMES, *others), part=part) as folder,
        contextlib.closing(Output(folder, photos, part)) as output,
    ):
        yield output


def _digest(photo: Photo) -> bytes:
    try:
        return digest_of(photo)
    except LeafjaxError:
        return b""  # reported when it is counted
