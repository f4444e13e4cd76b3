"""An output folder that one run at a time fills, and in which nothing of the user's is replaced."""

import contextlib
import hashlib
import importlib.metadata
import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, Self

import filelock
import pydantic

from leafjax.errors import LeafjaxError
from leafjax.files import file_digest, write_json

RUN_FILE = "run.json"
MODEL_FOLDER = "model"
VERSION = importlib.metadata.version("leafjax")
_WORK = ".leafjax"
_WAIT_SECONDS = 10
_SECONDS_TO_COPY = 10
_SYSTEM_FILES = (".DS_Store", "Thumbs.db", "desktop.ini")


class Record(pydantic.BaseModel):
    """What run.json says of the files beside it."""

    program: Literal["leafjax"]
    task: str
    files: tuple[str, ...] = ()
    tables: list[str] | None = None
    digests: dict[str, list[str]] = {}
    """By name. There are two while a run replaces an earlier one's files."""
    sources: dict[str, str] = {}
    """Which photo each name in counts.csv stands for."""
    file: Path | None = None

    def at(self, file: Path) -> Self:
        return self.model_copy(update={"file": file})


class OutputFolder:
    """An earlier run's files stay whole until `publish` replaces them."""

    def __init__(self, path: Path, task: str, names: Iterable[str]) -> None:
        self.path, self._task, self._names = path, task, tuple(names)
        self.work = path / _WORK
        """For what a broken-off run leaves to the next."""
        self.staging = self.work / "staging"
        """What is put here is published."""
        self.sources: dict[str, str] = {}

    def check(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise LeafjaxError(f"{self.path} is a file. The output needs a folder.")
        earlier = self.earlier()
        if earlier.task != self._task:
            raise self._refusal(f"the results of leafjax {earlier.task}")
        for path in map(self.path.joinpath, (RUN_FILE, *self._names)):
            if not path.exists() or (path.name == RUN_FILE and earlier.file == path):
                continue
            if path.name not in earlier.files:
                raise self._refusal(f"a {path.name} that leafjax did not write")
            if not _is_as_written(path, earlier):
                raise self._refusal(f"a {path.name} that was edited since leafjax wrote it")

    def publish(self, facts: Mapping[str, Any]) -> None:
        self.check()
        earlier = self.earlier()
        new = {path.name: [_digest(path)] for path in self.staging.iterdir()}
        old = {
            name: [_digest(self.path / name)] for name in self._names if (self.path / name).exists()
        }
        # A fitted model outlives a later count into its folder.
        kept = {n: d for n, d in earlier.digests.items() if n == MODEL_FOLDER} | new

        def record(digests: Mapping[str, list[str]], *, complete: bool) -> None:
            head = {"program": "leafjax", "version": VERSION, "task": self._task}
            files = {RUN_FILE, *digests, *({MODEL_FOLDER} & {*earlier.files})}
            tables = [each for name in sorted(digests) if _is_table(name) for each in digests[name]]
            tail = {"files": sorted(files), "tables": tables, "complete": complete}
            # Until the swap is complete, counts.csv may be either run's.
            sources = self.sources if complete else earlier.sources | self.sources
            own = {"sources": sources, "digests": dict(sorted(digests.items()))}
            write_json(self.path / RUN_FILE, {**head, **facts, **own, **tail})

        record(kept | {name: old[name] + new.get(name, []) for name in old}, complete=False)
        discarded = Path(tempfile.mkdtemp(dir=self.work))
        for name in old:
            if (self.path / name).is_dir() or name not in new:  # in one step, never in part
                (self.path / name).rename(discarded / name)
        for name in new:
            (self.staging / name).replace(self.path / name)
        record(kept, complete=True)
        shutil.rmtree(self.work, ignore_errors=True)

    def earlier(self) -> Record:
        with contextlib.suppress(FileNotFoundError, ValueError):
            file = self.path / RUN_FILE
            return Record.model_validate(json.loads(file.read_bytes())).at(file)
        with contextlib.suppress(FileNotFoundError, ValueError, TypeError):
            # Workdirs of format 1 have scores with no run.json, and this is the last of them.
            file = self.path / "metrics.json"
            if self._task == "evaluate" and "includes_seen_images" in json.loads(file.read_bytes()):
                return Record(program="leafjax", task=self._task, files=self._names).at(file)
        return Record(program="leafjax", task=self._task)

    def _refusal(self, content: str) -> LeafjaxError:
        return LeafjaxError(f"{self.path} holds {content}. Choose another output folder.")


@contextlib.contextmanager
def open_output(
    out: Path, task: str, names: Iterable[str], *, part: str | None = None
) -> Iterator[OutputFolder]:
    """`names` are all that the task may write. Different `part`s of it can run side by side."""
    folder = OutputFolder(out, task, names)
    folder.check()
    folder.work.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as locks:
        try:
            whole = filelock.FileLock(folder.work / "whole.lock")
            whole.acquire(timeout=0 if part is None else _WAIT_SECONDS)
            locks.callback(whole.release)
            parts = (
                folder.work.glob("part*.lock") if part is None else [folder.work / f"{part}.lock"]
            )
            for path in parts:
                locks.enter_context(filelock.FileLock(path, blocking=False))
        except filelock.Timeout as error:
            raise LeafjaxError(f"Another run is writing to {out}. Wait for it to end.") from error
        if part is None:
            shutil.rmtree(folder.staging, ignore_errors=True)
            folder.staging.mkdir()
            locks.callback(shutil.rmtree, folder.staging, ignore_errors=True)
        else:
            whole.release()
        yield folder


def _is_as_written(path: Path, earlier: Record) -> bool:
    if path.name in earlier.digests:
        return _digest(path) in earlier.digests[path.name]
    # Results of format 1 have digests of their tables alone, so the other files' times must tell.
    if earlier.tables is not None and _is_table(path.name):
        return _digest(path) in earlier.tables
    assert earlier.file is not None
    latest = earlier.file.stat().st_mtime + _SECONDS_TO_COPY
    return all(file.stat().st_mtime <= latest for file in _files_in(path))


def _is_table(name: str) -> bool:
    return name.endswith((".csv", ".geojson"))


def _files_in(path: Path) -> list[Path]:
    """Without those that Finder and Explorer leave wherever a user looks."""
    files = path.rglob("*") if path.is_dir() else [path]
    return [file for file in files if file.is_file() and file.name not in _SYSTEM_FILES]


def _digest(path: Path) -> str:
    """Of a file, or of all the files in a folder, whose names some systems respell."""
    if path.is_dir():
        return hashlib.sha256("".join(sorted(map(_digest, _files_in(path)))).encode()).hexdigest()
    return file_digest(path).hex()
