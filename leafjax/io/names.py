"""Finding the photo that a table or an export names."""

import collections
import filecmp
import os
import re
import unicodedata
import urllib.parse
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from leafjax.errors import raise_if_any
from leafjax.io.images import IMAGE_SUFFIXES
from leafjax.io.tables import Row

Parts = tuple[str, ...]

UPLOAD_PREFIX = re.compile(r"([0-9a-f]{8})(?:-|__)")
"""What Label Studio puts before the name of a photo."""
_PHOTO_FOLDERS = {"images", "img", "imgs", "photos", "pictures", "jpegimages"}
"""Names that tell no day, tray or treatment."""
_DATE_OR_SERIAL = re.compile(r"(19|20)\d{6}|\d{4}(19|20)\d\d|000\d{5}")
_ROBOFLOW = re.compile(r"(.+?)(?:_(?:jpe?g|png|tiff?|webp|bmp))?\.rf\.[0-9a-z]{20,}", re.IGNORECASE)


class Mention(NamedTuple):
    """A photo's name, as spelled in a file."""

    file: Path
    name: str


class PhotoTree(NamedTuple):
    folder: Path
    photos: Sequence[Path]
    """Those outside `folder` are matched only where none inside it fits."""


def files_by_lower_name(folder: Path) -> dict[str, Path]:
    return {path.name.lower(): path for path in sorted(folder.iterdir())}


def name_matcher(known: Iterable[str]) -> Callable[[str], list[str]]:
    """A function that gives the `known` paths that a name can mean.

    A name may differ in letter case, lack its suffix or its first folders, or begin with the
    folders of another computer. It never means a photo in another folder of the same tree.
    """
    paths = {path: _parts(path) or ("",) for path in known}
    folders = {folder for parts in paths.values() for folder in parts[:-1]}
    whole, endings = collections.defaultdict(list), collections.defaultdict(list)
    for path, (*above, last) in paths.items():
        for spelling in {last, _stem(last)}:
            whole[(*above, spelling)].append(path)
            for start in range(len(above) + 1):
                endings[(*above[start:], spelling)].append(path)
    homes = {parts[:-1] for parts in paths.values()}
    only_home = homes.pop() if len(homes) == 1 else ()

    def fitting(name: str) -> list[str]:
        parts = _parts(name)
        if found := whole.get(parts) or endings.get(parts):
            return found
        for start in range(1, len(parts)):
            if parts[start:] in whole:
                return [] if parts[start - 1] in folders else whole[parts[start:]]
        # The one folder of photos may have had another name on another computer.
        if not only_home or len(parts) < 2 or _are_of_a_series(parts[-2], only_home[-1]):
            return []
        is_moved = is_absolute(name) or _PHOTO_FOLDERS & {parts[-2], only_home[-1]}
        return endings.get(parts[-1:], []) if is_moved else []

    return lambda name: [name] if name in paths else _in_same_case(name, fitting(name))


def is_absolute(name: str) -> bool:
    return bool(PureWindowsPath(name).anchor)


def find_named(mentions: Collection[Mention], tree: PhotoTree) -> dict[Mention, list[Path]]:
    """The photos that each name can mean, seen from the file that it stands in."""
    photos = set(tree.photos)
    found = {m: [photo] for m in mentions if (photo := _exactly(m, tree.folder, photos))}
    inside = {photo for photo in photos if photo.is_relative_to(tree.folder)}
    for folder, group in ((tree.folder, inside), (tree.folder.parent, photos - inside)):
        if group and (rest := [mention for mention in mentions if not found.get(mention)]):
            found |= _loosely(rest, mentions, folder, sorted(group))
    return {m: [p for p in found.get(m, []) if not _is_another(m.name, p)] for m in mentions}


def _is_another(name: str, photo: Path) -> bool:
    """Whether the name is the whole path of a file on this computer, which is no copy of this."""
    if not Path(name).is_absolute() or PureWindowsPath(name).drive.startswith("\\"):
        return False  # a network share is not asked
    try:
        return not (photo.samefile(name) or filecmp.cmp(name, photo, shallow=False))
    except (OSError, ValueError):
        return False


def photo_by_mention(places: Mapping[Mention, str], tree: PhotoTree) -> dict[Mention, Path]:
    """The one photo of each name, or a report of all that have none. `places` are for messages."""
    found = find_named(places, tree)
    problems = [
        f"{places[mention]}: the image {mention.name!r} "
        + (f"fits several images, such as {photos[0]} and {photos[1]}" if photos else "is missing")
        + (" from this folder" if not photos and is_absolute(mention.name) else "")
        for mention, photos in found.items()
        if len(photos) != 1
    ]
    raise_if_any(problems, tree.folder)
    return {mention: photos[0] for mention, photos in found.items()}


def row_by_image(tables: Mapping[Path, Sequence[Row]], tree: PhotoTree) -> dict[Path, Row]:
    """For tables with one row for each image. Only exact repeats are allowed."""
    rows = [(Mention(file, r.cells.get("image", "")), r) for file in tables for r in tables[file]]
    photos = photo_by_mention({mention: row.where for mention, row in rows}, tree)
    first: dict[Path, Row] = {}
    problems = [
        f"{row.where}: {photos[mention].name} is listed before with other values"
        for mention, row in rows
        if first.setdefault(photos[mention], row).cells != row.cells
    ]
    raise_if_any(problems, tree.folder)
    return first


def _exactly(mention: Mention, folder: Path, photos: set[Path]) -> Path | None:
    """A path counts from its file's folder, but a table above `images` means the photos in that."""
    file, name = mention.file, mention.name.replace("\\", "/")
    is_namesake = file.stem == _stem(name.rpartition("/")[2])
    bases = [file.parent]
    if "/" in name or file.parent == folder.parent:
        bases.insert(0 if file.parent == folder.parent and not is_namesake else 1, folder)
    for base in bases:
        if (path := Path(os.path.normpath(base / name))) in photos:
            return path
        if is_namesake:
            beside = photos.intersection(Path(f"{path}{suffix}") for suffix in IMAGE_SUFFIXES)
            if len(beside) == 1:
                return beside.pop()
    return None


def _loosely(
    mentions: Sequence[Mention], everything: Collection[Mention], folder: Path, photos: list[Path]
) -> dict[Mention, list[Path]]:
    by_name = {photo.relative_to(folder).as_posix(): photo for photo in photos}
    by_path, by_file_name = name_matcher(by_name), _file_name_matcher(photos, everything)
    named_folders = {part for mention in everything for part in _parts(mention.name)[-2:-1]}
    # Folders such as day1 or train, which hold both labels and photos or mirror each other.
    label_homes, photo_homes = {m.file.parent for m in everything}, {p.parent for p in photos}
    shared = _folder_names(label_homes) & _folder_names(photo_homes)
    branch = {home: _folder_names([home]) & shared for home in label_homes | photo_homes}

    def candidates(mention: Mention) -> list[Path]:
        home, parts = mention.file.parent, _parts(mention.name)
        if len(parts) > 1 and not _is_rewritten(mention.name):
            found = (by_name[name] for name in by_path(mention.name))
            return [p for p in found if not _is_elsewhere(mention.name, p, named_folders)]
        fitting = by_file_name(mention.name)
        near = [p for p in fitting if branch[p.parent] == branch[home]]
        near = near or [p for p in fitting if p.is_relative_to(home)]
        for nearest in (home, folder):
            if here := [photo for photo in near if photo.parent == nearest]:
                return here
        return near

    return {mention: candidates(mention) for mention in mentions}


def _is_elsewhere(name: str, photo: Path, named_folders: set[str]) -> bool:
    """Whether the name's folder is a neighbour of the photo's, and no other name for it."""
    theirs, ours = _parts(name)[-2], photo.parent.name.casefold()
    if theirs == ours or ours == "images":
        return False
    neighbour = photo.parent.parent / PureWindowsPath(name).parent.name
    is_on_disk = not is_absolute(name) and neighbour.is_dir()
    return is_on_disk or ours in named_folders or _are_of_a_series(theirs, ours)


def _are_of_a_series(first: str, second: str) -> bool:
    """Such as day1 and day2."""
    return re.sub(r"\d+", "0", first) == re.sub(r"\d+", "0", second)


def _file_name_matcher(
    photos: Sequence[Path], mentions: Iterable[Mention]
) -> Callable[[str], list[Path]]:
    """By the last part of a name: as it is, or else as Label Studio or Roboflow rewrote it."""
    index = collections.defaultdict(list)
    for photo in photos:
        name, stem = _folded(photo.name), _folded(photo.stem)
        keys = {("own", name), ("own", stem), ("roboflow", _as_roboflow(stem))}
        for key in keys | {("upload", _as_upload(name)), ("upload", _as_upload(stem))}:
            index[key].append(photo)
    prefixes = (UPLOAD_PREFIX.match(PureWindowsPath(mention.name).name) for mention in mentions)
    has_uploads = any(prefix and not prefix[1].isdigit() for prefix in prefixes)

    def candidates(name: str) -> list[Path]:
        last = PureWindowsPath(name).name
        found = index.get(("own", _folded(last)), [])
        if not found and (renamed := _ROBOFLOW.match(last)):
            last = renamed[1]
            found = index.get(("roboflow", _as_roboflow(_folded(last))), [])
        prefix = None if found else UPLOAD_PREFIX.match(last)
        if prefix and (has_uploads or "upload/" in name or _is_rewritten(name)):
            last = urllib.parse.unquote(last[prefix.end() :])
            found = index.get(("upload", _as_upload(_folded(last))), [])
        return [photo for photo in found if last in (photo.name, photo.stem)] or found

    return candidates


def _is_rewritten(name: str) -> bool:
    """Such a name has lost the photo's folders, and gained the tool's."""
    last = PureWindowsPath(name).name
    if prefix := UPLOAD_PREFIX.match(last):
        return "upload/" in name or not _DATE_OR_SERIAL.fullmatch(prefix[1])
    return bool(_ROBOFLOW.match(last))


def _as_upload(name: str) -> str:
    return re.sub(r"[^-\w.]", "", name.strip().replace(" ", "_"))


def _as_roboflow(stem: str) -> str:
    return re.sub(r"[\W_]+", "-", stem).strip("-")


def _in_same_case(name: str, paths: list[str]) -> list[str]:
    """Letter case decides only between paths that both exist."""
    if len(paths) < 2:
        return paths
    *above, last = PureWindowsPath(name).parts

    def agrees(path: str) -> bool:
        *folders, file = PureWindowsPath(path).parts
        pairs = zip(reversed(above), reversed(folders), strict=False)
        return last in (file, _stem(file)) and all(ours == theirs for ours, theirs in pairs)

    return list(filter(agrees, paths)) or paths


def _folder_names(folders: Iterable[Path]) -> set[str]:
    return {part.casefold() for folder in folders for part in folder.parts}


def _stem(name: str) -> str:
    return name.rpartition(".")[0] or name


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()  # macOS stores accents decomposed


def _parts(name: str) -> Parts:
    # Windows paths accept both kinds of slash.
    return tuple(part for part in PureWindowsPath(_folded(name)).parts if part != "..")
