"""Which photos a results folder has counted, so that no later run discards their rows."""

import csv
import hashlib
import logging
import os
from collections.abc import Mapping

from leafjax.errors import LeafjaxError
from leafjax.io.files import unescaped
from leafjax.io.photos import Page, Photo, short
from leafjax.results.output_folder import OutputFolder

log = logging.getLogger(__name__)


def claim_sources(
    folder: OutputFolder, photos: Mapping[str, Photo], digests: Mapping[str, bytes]
) -> None:
    """Record `photos` for run.json, unless they lack one that the folder has a count of.

    A photo is known again by its content or by its place, so it may be renamed or retouched.
    """
    folder.sources = sources = {name: _identity(photos[name], digests[name]) for name in photos}
    if not (table := folder.path / "counts.csv").exists():
        return
    with table.open(newline="", encoding="utf-8") as file:
        names = dict.fromkeys(unescaped(r["image"]) for r in csv.DictReader(file) if r["count"])
    earlier, marks = folder.earlier().sources, {m for s in sources.values() for m in s.split()}

    def is_given(name: str) -> bool:
        return not marks.isdisjoint(earlier[name].split()) if name in earlier else name in photos

    if absent := [name for name in names if not is_given(name)]:
        raise LeafjaxError(
            f"{table} holds the counts of {len(absent)} photo{'s' * (len(absent) > 1)} that this "
            f"run lacks, such as {absent[0]}, and they would be lost. Give the earlier photos too, "
            "choose another output folder, or delete counts.csv to start again."
        )
    if changed := [n for n in names if n in earlier and earlier[n].split()[0] not in marks]:
        log.warning(
            "The content of %d photos has changed, such as %s, so their counts are replaced",
            *(len(changed), changed[0]),
        )


def _identity(photo: Photo, content: bytes) -> str:
    """Digests of its content and of its path, which they do not give away."""
    digests = [content] if content else []
    if isinstance(photo, os.PathLike):
        place = os.path.realpath(photo) + (f"#{photo.index}" if isinstance(photo, Page) else "")
        digests.append(hashlib.sha256(os.fsencode(place)).digest())
    return " ".join(map(short, digests))
