"""Finding and reading the sets of images under a folder."""

from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from leafjax.data import lcc, table_folder
from leafjax.data.sample import Sample
from leafjax.errors import LeafjaxError

LAYOUTS = (table_folder, lcc)
"""Each has `holds_set(folder)` and `read_set(folder, root)`."""
_DEEPEST_SET = 3
_WHERE_TO_GET_DATA = (
    "Pass --data=DIR, where DIR holds images/ and counts.csv, or the Leaf Counting Challenge's "
    "folders A1 to A4. The challenge's data is at https://www.plant-phenotyping.org/datasets; "
    "unpack its training sets into data/lcc/training. configs/drn_rosettes.py needs no data."
)


def read_samples(root: Path | str, sets: Sequence[str] = ()) -> list[Sample]:
    """The images of `root` if it is a set itself, or else of the named (or all) sets below it."""
    root = Path(root).resolve()
    if not root.is_dir():
        raise LeafjaxError(f"There is no folder {root}. {_WHERE_TO_GET_DATA}")
    found = _find_sets(root, _DEEPEST_SET)
    if found and root not in found:
        chosen = choose_sets({folder.name for folder in found}, sets)
        found = {folder: layout for folder, layout in found.items() if folder.name in chosen}
    samples = [s for folder, layout in found.items() for s in layout.read_set(folder, root)]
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


def _find_sets(folder: Path, depth: int) -> dict[Path, ModuleType]:
    for layout in LAYOUTS:
        if layout.holds_set(folder):
            return {folder: layout}
    found: dict[Path, ModuleType] = {}
    for child in sorted(folder.iterdir()) if depth else []:
        if child.is_dir() and not child.name.startswith((".", "__MACOSX")):
            found |= _find_sets(child, depth - 1)
    return found
