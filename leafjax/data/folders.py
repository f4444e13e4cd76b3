"""Finding and reading the sets of images under a folder."""

import os
from collections.abc import Sequence
from pathlib import Path

from leafjax.data import lcc, table_folder
from leafjax.data.sample import Sample
from leafjax.errors import LeafjaxError

_DEEPEST_SET = 3
_WHERE_TO_GET_DATA = (
    "The data is a folder of photos with their dots or counts, or the Leaf Counting Challenge's "
    "folders A1 to A4. The challenge's data is at https://www.plant-phenotyping.org/datasets; "
    "unpack its training sets into data/lcc/training. configs/drn_rosettes.py needs no data."
)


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
    root = data if data.is_dir() else data.parent
    found = _find_sets(root, _DEEPEST_SET) if data == root and images is None else []
    if found and root not in found:
        chosen = choose_sets({folder.name for folder in found}, sets)
        found = [folder for folder in found if folder.name in chosen]
    samples = []
    for source in found or [data]:
        if found and not table_folder.holds_set(source):
            samples += lcc.read_set(source, root)
        else:
            samples += table_folder.read_set(
                table_folder.parts_of(source, images), root, only_class
            )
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


def _find_sets(folder: Path, depth: int) -> list[Path]:
    if table_folder.holds_set(folder) or lcc.holds_set(folder):
        return [folder]
    children = (child for child in sorted(folder.iterdir()) if depth and child.is_dir())
    visible = (child for child in children if not child.name.startswith((".", "__MACOSX")))
    return [found for child in visible for found in _find_sets(child, depth - 1)]
