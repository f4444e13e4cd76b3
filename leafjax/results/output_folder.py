"""An output folder that one run at a time fills, and in which nothing of the user's is replaced."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock

from leafjax.errors import LeafjaxError
from leafjax.io.files import content_digest, write_json
from leafjax.io.run_record import RUN_FILE, Record, is_table, read_record
from leafjax.models.folder import MODEL_FOLDER
from leafjax.results.migrations import upgraded_record
from leafjax.version import __version__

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
        self.sources: dict[str, str] = {}

    def check(self) -> dict[str, str]:
        """Refuse a folder that holds anything to lose. Returns the digests of what may go."""
        if self.path.exists() and not self.path.is_dir():
            raise LeafjaxError(f"{self.path} is a file. The output needs a folder.")
        earlier = self.earlier()
        if earlier.task != self._task:
            raise self._refusal(f"the results of leafjax {earlier.task}")
        if (self.path / RUN_FILE).exists() and read_record(self.path) is None:
            raise self._refusal(f"a {RUN_FILE} that leafjax did not write")
        paths = filter(Path.exists, map(self.path.joinpath, self._names))
        present = {path.name: content_digest(path) for path in paths}
        for name, digest in present.items():
            if name not in earlier.files:
                raise self._refusal(f"a {name} that leafjax did not write")
            if digest not in earlier.digests.get(name, ()):
                raise self._refusal(f"a {name} that was edited since leafjax wrote it")
        return present

    def publish(self, facts: Mapping[str, Any], *, keeps: Path | None = None) -> None:
        """`keeps` is a file of the work folder that the next run can use."""
        old, earlier = {name: [digest] for name, digest in self.check().items()}, self.earlier()
        new = {path.name: [content_digest(path)] for path in self.staging.iterdir()}
        # A fitted model outlives a later count into its folder.
        kept = {n: d for n, d in earlier.digests.items() if n == MODEL_FOLDER} | new

        def record(digests: Mapping[str, list[str]], *, complete: bool) -> None:
            head = {"program": "leafjax", "version": __version__, "task": self._task}
            files = {RUN_FILE, *digests, *({MODEL_FOLDER} & {*earlier.files})}
            tables = [each for name in sorted(digests) if is_table(name) for each in digests[name]]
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
        if keeps is None:
            shutil.rmtree(self.work, ignore_errors=True)
            return
        shutil.rmtree(discarded, ignore_errors=True)
        for path in self.work.glob("part*"):
            path.unlink()

    def earlier(self) -> Record:
        record = upgraded_record(self.path, self._task, self._names)
        return record or Record(program="leafjax", task=self._task)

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
