"""Writing files so that none is ever seen half-written, and none of the user's is lost."""

import contextlib
import csv
import hashlib
import io
import json
import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import platformdirs

from leafjax.errors import raise_if_any

PathLike = str | os.PathLike[str]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_SYSTEM_FILES = (".DS_Store", "Thumbs.db", "desktop.ini")


def cache_folder() -> Path:
    """For what is slow to make and safe to delete."""
    return platformdirs.user_cache_path("leafjax")


def without_folders(path: str) -> str:
    """For files that are passed on: an absolute path shows a user's name and their projects."""
    return Path(path).name if Path(path).is_absolute() else path


def file_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def files_in(path: Path) -> list[Path]:
    """Without those that Finder and Explorer leave wherever a user looks."""
    files = path.rglob("*") if path.is_dir() else [path]
    return [file for file in files if file.is_file() and file.name not in _SYSTEM_FILES]


def content_digest(path: Path) -> str:
    """Of a file, or of all the files in a folder, whose names some systems respell."""
    if path.is_dir():
        each = sorted(map(content_digest, files_in(path)))
        return hashlib.sha256("".join(each).encode()).hexdigest()
    return file_digest(path).hex()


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


def write_own(contents: Mapping[Path, bytes | str], where: object) -> None:
    """Outside a results folder: all files or none, over only what is as leafjax wrote it."""
    encoded = {p: each.encode() if isinstance(each, str) else each for p, each in contents.items()}
    raise_if_any(
        [
            f"{path} is not as leafjax wrote it, so nothing was written. Move it or choose another "
            "output"
            for path, content in encoded.items()
            if path.exists() and not _may_replace(path, content)
        ],
        where,
    )
    for path, content in encoded.items():
        if (
            path.exists() and path.read_bytes() == content
        ):  # and if the user made it, it stays theirs
            continue
        write_whole(path, content)
        with contextlib.suppress(OSError):  # with no receipt, the file is merely never replaced
            write_whole(_receipt(path), hashlib.sha256(content).digest())


def _may_replace(path: Path, content: bytes) -> bool:
    if not path.is_file():
        return False
    present, receipt = path.read_bytes(), _receipt(path)
    is_ours = receipt.is_file() and receipt.read_bytes() == hashlib.sha256(present).digest()
    return is_ours or present == content


def _receipt(path: Path) -> Path:
    """In the cache, so that the user's folders gain no hidden files."""
    return cache_folder() / "written" / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:32]
