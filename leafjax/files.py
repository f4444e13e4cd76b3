"""Writing files so that none is ever seen half-written."""

import csv
import hashlib
import io
import json
import os
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path

import platformdirs

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def cache_folder() -> Path:
    """For what is slow to make and safe to delete."""
    return platformdirs.user_cache_path("leafjax")


def without_folders(path: str) -> str:
    """For files that are passed on: an absolute path shows a user's name and their projects."""
    return Path(path).name if Path(path).is_absolute() else path


def file_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def write_whole(path: Path, content: bytes | str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.{threading.get_ident()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def as_json(value: object) -> str:
    return json.dumps(value, indent=1, allow_nan=False) + "\n"


def write_json(path: Path, value: object) -> None:
    write_whole(path, as_json(value))


def as_csv(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_as_text, row) for row in rows)
    return text.getvalue()


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    write_whole(path, as_csv(rows))


def _as_text(cell: object) -> object:
    """A spreadsheet would run a cell that begins like a formula; an apostrophe keeps it text."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def unescaped(cell: str) -> str:
    """A cell as it was before `write_csv`."""
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(_FORMULA_STARTS) else cell
