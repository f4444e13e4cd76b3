"""An experiment's paths as a workdir keeps them. Workdirs are passed on, so none is absolute."""

import contextlib
import hashlib
import json
import os
from pathlib import Path

from leafjax.io.files import cache_folder, write_json
from leafjax.training.experiment import Experiment

_DATA = ("data.path", "data.images", "data.builder")
_STARTS = ("train.start", "model.backbone.weights")


def for_record(experiment: Experiment, workdir: Path, data_digest: str) -> Experiment:
    """The data is named from the workdir. The user's cache finds it when the workdir has moved."""
    settings = experiment.flat()
    places = {name: Path(settings[name]).resolve() for name in _DATA if settings[name] is not None}
    with contextlib.suppress(OSError):
        write_json(_note(data_digest), {name: str(path) for name, path in places.items()})
    relative = {name: _from(workdir.resolve(), path) for name, path in places.items()}
    return with_starts_hidden(experiment).override(relative)


def from_record(experiment: Experiment, workdir: Path, data_digest: str) -> Experiment:
    settings, note = experiment.flat(), _note(data_digest)
    noted = json.loads(note.read_bytes()) if note.is_file() else {}

    def found(name: str) -> str:
        path = (workdir.resolve() / settings[name]).resolve()
        return str(path) if path.exists() else noted.get(name, str(path))

    return experiment.override({name: found(name) for name in _DATA if settings[name] is not None})


def with_starts_hidden(experiment: Experiment) -> Experiment:
    """The paths of starting weights only have to tell one start from another."""
    return experiment.override(
        {
            name: _hidden(Path(value))
            for name, value in experiment.flat().items()
            if name in _STARTS and value is not None and Path(value).is_absolute()
        }
    )


def _from(workdir: Path, path: Path) -> str:
    """The way to `path`, unless that leads over the home folder or the root and shows it all."""
    shared = next((each for each in (workdir, *workdir.parents) if path.is_relative_to(each)), None)
    if shared is None or shared == shared.parent or shared in Path.home().parents:
        return _hidden(path)
    return Path(os.path.relpath(path, workdir)).as_posix()


def _hidden(path: Path) -> str:
    return f"{path.name} ({hashlib.sha256(os.fsencode(path)).hexdigest()[:8]})"


def _note(data_digest: str) -> Path:
    return cache_folder() / "data" / f"{hashlib.sha256(data_digest.encode()).hexdigest()[:32]}.json"
