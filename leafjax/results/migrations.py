"""From the record of results folder format 1, which has digests of its tables alone."""

from collections.abc import Sequence
from pathlib import Path

from leafjax.io.files import content_digest, files_in
from leafjax.io.run_record import RUN_FILE, Record, is_table, read_json, read_record

_SECONDS_TO_COPY = 10


def upgraded_record(folder: Path, task: str, names: Sequence[str]) -> Record | None:
    """With a digest of each file that is as it was written. Times tell that for all but tables."""
    record, file = read_record(folder), folder / RUN_FILE
    # A workdir has scores with no run.json, and metrics.json is the last of them.
    scores = folder / "metrics.json"
    if record is None and task == "evaluate" and "includes_seen_images" in read_json(scores):
        record, file = Record(program="leafjax", task=task, files=tuple(names)), scores
    if record is None:
        return None
    latest, digests = file.stat().st_mtime + _SECONDS_TO_COPY, dict(record.digests)
    for path in (folder / name for name in names if name in record.files and name not in digests):
        if record.tables is not None and is_table(path.name):
            digests[path.name] = list(record.tables)
        elif path.exists() and all(each.stat().st_mtime <= latest for each in files_in(path)):
            digests[path.name] = [content_digest(path)]
    return record.model_copy(update={"digests": digests})
