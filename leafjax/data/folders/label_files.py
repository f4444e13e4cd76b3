"""Which files below a folder are the user's labels, and which are a model's predictions."""

import dataclasses
import functools
import logging
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from leafjax.errors import LeafjaxError, listed
from leafjax.io.annotations import formats, yolo
from leafjax.io.annotations.marks import Annotated
from leafjax.io.files import file_digest
from leafjax.io.run_record import COUNTS, POINTS, Checksums, Record, checksums, read_record
from leafjax.io.tables import Row, find_table, read_table

log = logging.getLogger(__name__)

COUNT_COLUMNS = ("image", "count")
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_PREDICTED_COUNTS = ({"low", "high", "detected"}, {"true", "estimate"}, {"smoothed", "low", "high"})
"""Columns of the tables that `count`, `evaluate` and `growth` write."""

Origin = Literal["user", "corrected", "predicted"]


@dataclasses.dataclass(frozen=True)
class LabelFile:
    """It has dots or counts, or else the error that reading it gave."""

    path: Path
    origin: Origin = "user"
    dots: list[Annotated] | None = None
    counts: list[Row] | None = None
    error: LeafjaxError | None = None
    unchanged: list[str] | None = None
    """The photos of a corrected table that are still as predicted, if that is known."""

    @property
    def has_labels(self) -> bool:
        """A table may give only splits, and an empty text file may be anything."""
        marked = (e.marks or (e.is_finished and e.unit != "fraction") for e in self.dots or ())
        return any(marked) or any(row.text("count") for row in self.counts or ())


class FolderLabels(NamedTuple):
    dots: dict[Path, list[Annotated]]
    counts: dict[Path, list[Row]]
    are_corrections: bool = False
    """Whether both are leafjax's tables, edited by the user."""


def files_below(folder: Path) -> Iterator[Path]:
    """Those that may hold labels."""
    for path in sorted(p for p in folder.iterdir() if not p.name.startswith((".", "__MACOSX"))):
        if path.is_file() and path.suffix.lower() in formats.SUFFIXES:
            yield path
        elif path.is_dir() and not path.is_symlink():
            yield from files_below(path)


def read_label_files(paths: Iterable[Path]) -> Iterator[LabelFile]:
    """Files in no known format are passed over."""
    describe, record = functools.cache(yolo.describe), functools.cache(read_record)
    for path in paths:
        try:
            file = _read(path, describe)
        except LeafjaxError as error:
            file = LabelFile(path, error=error)
        if file is not None:
            yield _with_origin(file, record(path.parent))


def of_folder(files: Iterable[LabelFile]) -> FolderLabels:
    """The user's own labels, or else the predictions that they corrected."""
    by_origin: dict[Origin, list[LabelFile]] = {"user": [], "corrected": [], "predicted": []}
    for file in files:
        by_origin[file.origin].append(file)
    own, corrected, predicted = by_origin.values()
    if not any(file.has_labels for file in own):
        own, corrected = own + corrected, []
    _passed_over(corrected, "corrected predictions, as there are labels of your own")
    _passed_over(predicted, "a model's predictions, which are no labels")
    chosen = _without_outranked(own)
    labels = _labels(chosen)
    for file in chosen:
        if file.origin == "corrected" and file.unchanged != []:
            _warn_of_unchanged(file)
    if len(homes := [path.parent for path in labels.counts]) > len(set(homes)):
        first, second, *_ = (path for path in labels.counts if homes.count(path.parent) > 1)
        raise LeafjaxError(f"{first} and {second} both hold counts. Keep one.")
    origins = {file.origin for file in chosen if file.has_labels}
    return labels._replace(are_corrections=origins == {"corrected"})


def of_file(path: Path) -> FolderLabels:
    """A file that the user names is taken at its word. Dots are joined by their `counts.csv`."""
    named = list(read_label_files([path]))
    if not any(file.counts is not None for file in named):
        beside = (
            p for p in sorted(path.parent.iterdir()) if p.name.lower() == COUNTS and p != path
        )
        named += [file for file in read_label_files(beside) if file.origin == "user"]
    return _labels(named)


def dots_to_convert(files: Iterable[LabelFile]) -> Mapping[Path, list[Annotated]]:
    """All the user's annotations. To convert a folder that has only predictions asks for those,
    and so it does for YOLO's lines with a confidence, of a photo that has no others."""
    dotted = [file for file in files if file.counts is None and file.path.name.lower() != COUNTS]
    labelled = {file.path.stem for file in dotted if file.origin == "user"}
    asked = {
        file.path
        for file in dotted
        if file.path.stem not in labelled and any(e.unit == "fraction" for e in file.dots or ())
    }
    if asked:
        log.warning("Converted lines with a model's confidence too: %s", listed(sorted(asked)))
    dotted = [dataclasses.replace(f, origin="user") if f.path in asked else f for f in dotted]
    for origin in ("user", "corrected", "predicted"):
        chosen = [file for file in dotted if file.origin == origin]
        if any(file.has_labels or file.error for file in chosen):
            others = [file for file in dotted if file.origin != origin and file.has_labels]
            _passed_over(others, "a model's predictions, as there are labels of your own")
            return _labels(chosen).dots
    return _labels(dotted).dots


def _labels(files: list[LabelFile]) -> FolderLabels:
    for file in files:
        if file.error is not None:
            raise file.error
    return FolderLabels(
        {file.path: file.dots for file in files if file.dots is not None},
        {file.path: file.counts for file in files if file.counts is not None},
    )


def _read(path: Path, describe: formats.Describe) -> LabelFile | None:
    if path.name.lower() == COUNTS:
        return LabelFile(path, counts=read_table(path, COUNT_COLUMNS))
    if (dots := formats.read_file(path, describe)) is not None:
        return LabelFile(path, dots=dots)
    if path.name.lower() == POINTS:
        read_table(path, ["image", "x", "y"])  # names what is missing
    if path.suffix.lower() not in _TABLE_SUFFIXES:
        return None
    columns, rows = find_table(path, [COUNT_COLUMNS])
    return None if columns is None else LabelFile(path, counts=rows)


def _with_origin(file: LabelFile, record: Record | None) -> LabelFile:
    """By the record of the folder's run, or else by the columns that only a model fills."""
    name, as_predicted = file.path.name, dataclasses.replace(file, origin="predicted")
    if record and record.tables and file_digest(file.path).hex() in record.tables:
        return as_predicted
    if not record or name not in record.files:
        columns = file.counts[0].cells.keys() if file.counts else set()
        has_estimates = any(telling <= columns for telling in _PREDICTED_COUNTS)
        has_scores = any(each.is_predicted for each in file.dots or ())
        return as_predicted if has_estimates or has_scores else file
    if name not in (COUNTS, POINTS):
        return as_predicted
    file = dataclasses.replace(file, origin="corrected")
    if file.error or name not in record.predicted:
        return file
    try:
        now = _checksums(file)
    except LeafjaxError as error:
        return dataclasses.replace(file, error=error)
    unchanged = [photo for photo in now if now[photo] == record.predicted[name].get(photo)]
    is_corrected = len(unchanged) < len(now)
    return dataclasses.replace(file, unchanged=unchanged) if is_corrected else as_predicted


def _checksums(file: LabelFile) -> Checksums:
    """A count that was emptied is withdrawn, and is no correction."""
    if file.counts is not None:
        counts = ((row.cells.get("image", ""), row.number("count")) for row in file.counts)
        return checksums((photo, [count]) for photo, count in counts if count is not None)
    empty = [(each.image, ()) for each in file.dots or () if not each.marks]
    return checksums([*empty, *((e.image, mark[:2]) for e in file.dots or () for mark in e.marks)])


def _warn_of_unchanged(file: LabelFile) -> None:
    which = "any rows"
    if file.unchanged:
        which = f"the rows of {len(file.unchanged)} photos ({listed(file.unchanged)})"
    log.warning(
        "%s was edited, so all of it is taken as your labels, even %s that are still the model's "
        "own. Delete those that you have not checked, or they will flatter the model.",
        *(file.path, which),
    )


def _without_outranked(files: list[LabelFile]) -> list[LabelFile]:
    """`points.csv` and `counts.csv` stand for the other files of their kind in and below their
    folder, which they were often made from."""
    leading = {
        (f.path.parent, f.path.name.lower())
        for f in files
        if f.path.name.lower() in (COUNTS, POINTS)
    }

    def is_outranked(file: LabelFile) -> bool:
        kind = POINTS if file.counts is None else COUNTS
        is_leading = file.path.name.lower() in (COUNTS, POINTS)
        return not is_leading and any((folder, kind) in leading for folder in file.path.parents)

    outranked = {file.path: file for file in files if is_outranked(file)}
    noticed = [file for file in outranked.values() if file.has_labels or file.error]
    _passed_over(noticed, f"labels, as {POINTS} or {COUNTS} stands for them")
    return [file for file in files if file.path not in outranked]


def _passed_over(files: list[LabelFile], what: str) -> None:
    if files:
        names = listed(file.path for file in files)
        log.warning(
            "Passed over %s: %s. To use such a file, name it and not its folder.", what, names
        )
