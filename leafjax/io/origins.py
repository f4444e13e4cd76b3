"""Where a results folder's photos, model and plots lie.

Results are passed on, so they hold no paths. A note in the user's cache does.
"""

import contextlib
import hashlib
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

import pydantic

from leafjax.errors import LeafjaxError
from leafjax.io.files import cache_folder, write_whole
from leafjax.io.images import is_image
from leafjax.io.photos import Photo, find_photos
from leafjax.io.run_record import COUNTS, read_record


class Origins(pydantic.BaseModel):
    results: Path = Path()
    images: Sequence[Path] = ()
    model: Path | None = None
    plots: Path | None = None


def note_origins(results: Path, images: Iterable[object], model: object, plots: object) -> None:
    """Of these arguments of a count, those that are paths."""

    def absolute(given: object) -> Path | None:
        return Path(given).absolute() if isinstance(given, str | os.PathLike) else None

    origins = Origins(
        results=results.absolute(),
        images=list(filter(None, map(absolute, images))),
        model=absolute(model),
        plots=absolute(plots),
    )
    with contextlib.suppress(OSError, ValueError):  # the user is then asked for them
        write_whole(_note(results), origins.model_dump_json())


def read_origins(results: Path) -> Origins:
    """What has moved together with the results is found too."""
    try:
        noted = Origins.model_validate_json(_note(results).read_bytes())
    except (OSError, ValueError):
        return Origins(results=results)

    def found(path: Path) -> Path:
        with contextlib.suppress(ValueError):  # on another drive
            beside = Path(
                os.path.normpath(results.absolute() / os.path.relpath(path, noted.results))
            )
            return beside if beside.exists() else path
        return path

    return Origins(
        results=results,
        images=list(map(found, noted.images)),
        model=noted.model and found(noted.model),
        plots=noted.plots and found(noted.plots),
    )


def photos_of(origins: Origins, wanted: Collection[str] = ()) -> Mapping[str, Photo]:
    """If the `wanted` names are files of its one folder, the slow search for others is spared."""
    if not origins.images or not all(path.exists() for path in origins.images):
        raise LeafjaxError(f"Cannot find the photos of {origins.results}. Give --images DIR.")
    files = {name: origins.images[0] / name for name in wanted}
    is_inside = not any(Path(name).anchor or ".." in Path(name).parts for name in wanted)
    if (
        files
        and is_inside
        and len(origins.images) == 1
        and all(is_image(f) and f.is_file() for f in files.values())
    ):
        return files
    return find_photos(origins.images)


def _note(results: Path) -> Path:
    """Named after its photos and counts, which do not change when it moves."""
    record = read_record(results)
    identity = repr(record and (record.sources, record.digests.get(COUNTS)))
    return cache_folder() / "origins" / f"{hashlib.sha256(identity.encode()).hexdigest()[:32]}.json"
