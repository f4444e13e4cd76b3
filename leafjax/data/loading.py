"""From a data config to the samples of the sets that it names."""

import functools
import importlib.util
import logging
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from leafjax.data.dataset import Sample
from leafjax.data.folders import checked, label_files, lcc, table_folder
from leafjax.errors import LeafjaxError
from leafjax.io.annotations.objects import AbsentClassError, NoClassesError
from leafjax.io.corrections import CORRECTIONS_FILE
from leafjax.io.files import PathLike
from leafjax.settings import Settings

log = logging.getLogger(__name__)

_DEEPEST_SET = 3
_WHERE_TO_GET_DATA = (
    "The data is a folder of photos with their dots or counts, or the Leaf Counting Challenge's "
    "folders A1 to A4. The challenge's data is at https://www.plant-phenotyping.org/datasets; "
    "unpack its training sets into data/lcc/training. configs/drn_rosettes.py needs no data."
)


class DataConfig(Settings, frozen=True):
    path: str | None = "data/lcc/training"
    """What `--data` sets. None where a builder generates the images."""
    sets: tuple[str, ...] = ()
    """Which sets to take from a folder that holds several. Empty means all."""
    images: str | None = None
    """The photos' folder, if they do not lie with their annotations."""
    only_class: str | None = None
    builder: str | None = None
    """A Python file with a TFDS builder to read the data through."""

    @classmethod
    def of(cls, path: PathLike, images: PathLike | None, only_class: str | None) -> Self:
        names = {"path": path, "images": images, "only_class": only_class}
        return cls.model_validate({k: str(v) for k, v in names.items() if v is not None})


def load_samples(config: DataConfig) -> list[Sample]:
    path = None if config.path is None else Path(config.path)
    if config.builder is not None:
        if not importlib.util.find_spec("tensorflow_datasets"):
            raise LeafjaxError(
                f"{config.builder} needs TensorFlow Datasets, which is not installed and does not "
                "work on Windows. Use Linux, WSL or macOS, or read a folder of photos with "
                "--config.data.builder=None --data=DIR."
            )
        from leafjax.data.tfds import read_builder  # TFDS is slow to import

        samples = read_builder(Path(config.builder), path)
        chosen = choose_sets({sample.set_name for sample in samples}, config.sets)
        return [sample for sample in samples if sample.set_name in chosen]
    if path is None:
        raise LeafjaxError("The config names no data. Pass --data=DIR.")
    return read_samples(path, config.sets, images=config.images, only_class=config.only_class)


def read_samples(
    data: str | os.PathLike[str],
    sets: Sequence[str] = (),
    *,
    images: str | os.PathLike[str] | None = None,
    only_class: str | None = None,
) -> list[Sample]:
    """The images of `data` if it is a set itself, or else of the named (or all) sets below it.

    `data` may be an annotation file, and `images` a folder of its photos that lies elsewhere.
    """
    data, images = Path(data).resolve(), None if images is None else Path(images).resolve()
    if not data.exists() or (images is not None and not images.is_dir()):
        absent = images if data.exists() else data
        raise LeafjaxError(f"There is no folder {absent}. {_WHERE_TO_GET_DATA}")
    if (data / CORRECTIONS_FILE).is_file():
        return checked.read_checked(data, images)
    root = data if data.is_dir() else data.parent
    only_class = None if only_class is None else str(only_class)
    found = _find_sets(root, _DEEPEST_SET) if data == root and images is None else []
    with_root = not found
    if found and root not in found:
        chosen = choose_sets({folder.name for folder in found}, sets)
        if with_root := not sets and _has_labels_outside(root, found):
            # Those labels may be of any photo below, so only the challenge's sets stay apart.
            found = [f for f in found if not table_folder.holds_set(f) and lcc.is_labelled(f)]
        found = [folder for folder in found if folder.name in chosen]
    readers = {
        folder: functools.partial(table_folder.read_set, folder, root, only_class=only_class)
        if table_folder.holds_set(folder)
        else functools.partial(lcc.read_set, folder, root)
        for folder in found
    }
    if with_root:
        options: dict[str, Any] = {"images": images, "only_class": only_class, "without": found}
        readers = {root: functools.partial(table_folder.read_set, data, root, **options)} | readers
    samples = _read_sets(readers)
    if not samples:
        raise LeafjaxError(f"Found no images in {root}. {_WHERE_TO_GET_DATA}")
    return samples


def choose_sets(present: set[str], wanted: Sequence[str]) -> set[str]:
    """The `present` names that are `wanted` in any letter case, or all if none is named."""
    if absent := [name for name in wanted if name.lower() not in map(str.lower, present)]:
        raise LeafjaxError(
            f"The data has no set {', '.join(absent)}; it has {', '.join(sorted(present))}. "
            "Point --data at one set, or change --config.data.sets."
        )
    return {name for name in present if not wanted or name.lower() in map(str.lower, wanted)}


def _read_sets(readers: Mapping[Path, Callable[..., list[Sample]]]) -> list[Sample]:
    """One split of a dataset may happen to have no object of the class. In a set of its own, the
    class may never have been marked."""
    sets, lacking = {}, {}
    for folder, read in readers.items():
        try:
            sets[folder] = read()
        except AbsentClassError as error:
            lacking[folder] = error
    if lacking and not any(sample.count for each in sets.values() for sample in each):
        raise min(lacking.values(), key=lambda error: isinstance(error, NoClassesError))
    for folder, absence in lacking.items():
        if table_folder.is_split(folder) and not isinstance(absence, NoClassesError):
            log.warning("The labelled photos in %s count 0. %s", folder, absence)
            sets[folder] = readers[folder](may_lack_class=True)
        else:
            log.warning("Left out %s. %s", folder, absence)
    return [sample for folder in readers for sample in sets.get(folder, ())]


def _has_labels_outside(root: Path, sets: Sequence[Path]) -> bool:
    outside = (p for p in label_files.files_below(root) if not any(map(p.is_relative_to, sets)))
    files = label_files.read_label_files(outside)
    return any(file.origin != "predicted" and file.has_labels for file in files)


def _find_sets(folder: Path, depth: int) -> list[Path]:
    if table_folder.holds_set(folder) or lcc.holds_set(folder):
        return [folder]
    children = (child for child in sorted(folder.iterdir()) if depth and child.is_dir())
    visible = (child for child in children if not child.name.startswith((".", "__MACOSX")))
    return [found for child in visible for found in _find_sets(child, depth - 1)]
