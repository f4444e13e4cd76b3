"""Finding the file that a table names."""

import collections
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path, PureWindowsPath

from leafjax.data.tables import Row
from leafjax.errors import raise_if_any


def files_by_lower_name(folder: Path) -> dict[str, Path]:
    return {path.name.lower(): path for path in sorted(folder.iterdir())}


def name_matcher(known: Iterable[str]) -> Callable[[str], list[str]]:
    """A function that gives the `known` paths that a name can mean.

    A name may differ in letter case, lack its suffix or begin with the folders of another computer.
    """
    exact, loose = dict.fromkeys(known), collections.defaultdict(list)
    for path in exact:
        *folders, last = _parts(path) or ("",)
        for spelling in (last, last.rpartition(".")[0]):
            for start in range(len(folders) + 1):
                loose[(*folders[start:], spelling)].append(path)

    def candidates(name: str) -> list[str]:
        if name in exact:
            return [name]
        parts = _parts(name)
        endings = (parts[start:] for start in range(len(parts)))
        return next((loose[ending] for ending in endings if ending in loose), [])

    return candidates


def rows_by_image(rows: Iterable[Row], images: list[Path], folder: Path) -> dict[Path, list[Row]]:
    """Match each row to one of the images below `folder`, or report all rows that have none."""
    candidates = name_matcher(image.relative_to(folder).as_posix() for image in images)
    matched, problems = collections.defaultdict(list), {}
    for row in rows:
        name = row.cells.get("image", "")
        found = candidates(name)
        if len(found) == 1:
            matched[folder / found[0]].append(row)
        elif name not in problems:
            reason = "fits several images" if found else "is missing"
            problems[name] = f"{row.where}: the image {name!r} {reason}"
    raise_if_any(list(problems.values()), folder)
    return dict(matched)


def row_by_image(rows: Iterable[Row], images: list[Path], folder: Path) -> dict[Path, Row]:
    """The same for a table with one row for each image. Only exact repeats are allowed."""
    matched = rows_by_image(rows, images, folder)
    problems = [
        f"{row.where}: {image.name} is listed before with other values"
        for image, (first, *others) in matched.items()
        for row in others
        if row.cells != first.cells
    ]
    raise_if_any(problems, folder)
    return {image: found[0] for image, found in matched.items()}


def _parts(name: str) -> tuple[str, ...]:
    # Windows paths accept both kinds of slash; macOS stores accents decomposed.
    return PureWindowsPath(unicodedata.normalize("NFKC", name).casefold()).parts
