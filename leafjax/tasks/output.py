"""A count in progress: its rows and pictures, and the files that they become."""

import contextlib
import logging
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from leafjax.counting.rows import Counted
from leafjax.data.photos import MASKS_FOLDER, PICTURES_FOLDER
from leafjax.data.predictions import record_of
from leafjax.files import write_whole
from leafjax.models.folder import Model, digest
from leafjax.report.counts import FILES, Card, write_counts
from leafjax.report.pictures import Picture, data_address
from leafjax.tasks.folder import VERSION, OutputFolder, open_output
from leafjax.tasks.journal import Journal

log = logging.getLogger(__name__)

T = TypeVar("T")

METRICS_FILE = "metrics.json"
GEOJSON_FILE = "points.geojson"
_NAMES = (*FILES, METRICS_FILE, GEOJSON_FILE, PICTURES_FOLDER, MASKS_FOLDER)
_MOST_BYTES_IN_THE_PAGE = 20_000_000


class Output:
    """With no folder, it only gathers the rows."""

    def __init__(self, folder: OutputFolder | None, part: str | None) -> None:
        self.folder, self._part = folder, part
        self._cards: list[Card] = []
        self._bytes_in_page = 0
        self._run: dict[str, Any] = {}
        self._journal: Journal | None = None

    @property
    def rows(self) -> list[Counted]:
        return [card.row for card in self._cards]

    def begin(self, model: Model, name: str, **settings: Any) -> None:
        if self.folder is None:
            return
        identity = {"sha256": digest(model), **model.description()}
        self._run = settings | {"model": {"name": name, **identity}}
        context = VERSION, identity, settings
        self._journal = Journal(self.folder.work, self._part or "whole", context)
        if len(self._journal):
            log.info("Going on from %d results of earlier runs", len(self._journal))

    def once(self, digest_of_input: Callable[[], bytes], work: Callable[[], T]) -> T:
        return work() if self._journal is None else self._journal.recall(digest_of_input(), work)

    def add(self, row: Counted, picture: Picture | None) -> None:
        if picture and (source := self.source_of(picture.jpeg, str(len(self._cards)))):
            self._cards.append(Card(row, source, picture.box, picture.outline))
        else:
            self._cards.append(Card(row))

    def source_of(self, jpeg: bytes, name: str) -> str | None:
        """The report's address for a picture: in the page, or beside it once the page is full."""
        if self.folder is None or self._part:
            return None
        self._bytes_in_page += len(jpeg)
        if self._bytes_in_page <= _MOST_BYTES_IN_THE_PAGE:
            return data_address(jpeg, "jpeg")
        source = f"{PICTURES_FOLDER}/{name}.jpg"
        self.stage(source, jpeg)
        return source

    def stage(self, name: str, content: bytes | str) -> None:
        if self.folder is not None and not self._part:
            write_whole(self.folder.staging / name, content)

    def finish(self, facts: Mapping[str, Any], *, fields: bool, **sections: Any) -> None:
        """`facts` go to run.json and `sections` to the report."""
        if self.folder is None or self._part:
            return
        run = {"version": VERSION, "tray": None, "plots": None, **facts, **self._run}
        write_counts(self.folder.staging, self._cards, run, fields=fields, **sections)
        self.folder.publish(run | {"predicted": record_of(self.folder.staging)})


@contextlib.contextmanager
def counting_into(out: Path | None, *others: str, part: str | None = None) -> Iterator[Output]:
    if out is None:
        yield Output(None, None)
        return
    with open_output(out, "count", (*_NAMES, *others), part=part) as folder:
        yield Output(folder, part)
