"""An output folder that one run at a time fills, and in which nothing of the user's is replaced."""

import contextlib
import hashlib
import importlib.metadata
import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock

from leafjax.errors import LeafjaxError
from leafjax.files import write_json

RUN_FILE = "run.json"
MODEL_FOLDER = "model"
VERSION = importlib.metadata.version("leafjax")
_WORK = ".leafjax"
_WAIT_SECONDS = 10


class OutputFolder:
    """An earlier run's files stay whole until `publish` replaces them."""

    def __init__(self, path: Path, task: str, names: Iterable[str]) -> None:
        self.path, self._task, self._names = path, task, tuple(names)
        self.work = path / _WORK
        """For what a broken-off run leaves to the next."""
        self.staging = self.work / "staging"
        """What is put here is published."""

    def check(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise LeafjaxError(f"{self.path} is a file. The output needs a folder.")
        earlier = self._earlier()
        if earlier["task"] != self._task:
            raise self._refusal(f"the results of leafjax {earlier['task']}")
        for name in (RUN_FILE, *self._names):
            if (self.path / name).exists() and name not in earlier["files"]:
                raise self._refusal(f"a {name} that leafjax did not write")
        for table in self._tables(self.path, earlier["files"]):
            if _digest(table) not in earlier["tables"]:
                raise self._refusal(f"a {table.name} that was edited since leafjax wrote it")

    def publish(self, facts: Mapping[str, Any]) -> None:
        self.check()
        earlier, new = self._earlier(), [path.name for path in self.staging.iterdir()]
        tables = [_digest(table) for table in self._tables(self.staging, new)]
        # A fitted model outlives a later count into its folder.
        kept = {RUN_FILE, *new, *({MODEL_FOLDER} & {*earlier["files"]})}
        stale = {*earlier["files"]} & {*self._names} - kept

        def record(files: set[str], digests: list[str], *, complete: bool) -> None:
            head = {"program": "leafjax", "version": VERSION, "task": self._task}
            tail = {"files": sorted(files), "tables": digests, "complete": complete}
            write_json(self.path / RUN_FILE, {**head, **facts, **tail})

        record(kept | stale, tables + earlier["tables"], complete=False)
        for path in map(self.path.joinpath, {*new, *stale}):
            if path.is_dir():
                shutil.rmtree(path)
            elif path.name in stale:
                path.unlink(missing_ok=True)
        for name in new:
            (self.staging / name).replace(self.path / name)
        record(kept, tables, complete=True)
        shutil.rmtree(self.work, ignore_errors=True)

    def _earlier(self) -> dict[str, Any]:
        try:
            run = json.loads((self.path / RUN_FILE).read_bytes())
            if run["program"] == "leafjax":
                return {"task": run["task"], "files": [*run["files"]], "tables": [*run["tables"]]}
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            pass
        return {"task": self._task, "files": [], "tables": []}

    def _tables(self, folder: Path, names: Iterable[str]) -> list[Path]:
        paths = (folder / name for name in names if name in self._names)
        return [path for path in paths if path.suffix in (".csv", ".geojson") and path.exists()]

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


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
