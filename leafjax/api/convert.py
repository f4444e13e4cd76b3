"""From one annotation format to another."""

import functools
import itertools
import os
import posixpath
from collections.abc import Callable, Collection, Mapping
from pathlib import Path, PureWindowsPath

from leafjax.data.folders import label_files
from leafjax.errors import LeafjaxError, raise_if_any
from leafjax.io.annotations.alignment import read_header, stray_points
from leafjax.io.annotations.formats import NAMES, read_file
from leafjax.io.annotations.points import Found, named_photos, points_by_mention
from leafjax.io.annotations.writers import WRITERS, Dotted
from leafjax.io.arrays import Points
from leafjax.io.files import PathLike, as_csv, write_own
from leafjax.io.images import is_image
from leafjax.io.names import Mention, PhotoTree, is_absolute, name_matcher
from leafjax.io.photos import photos_below


def convert(
    annotations: PathLike,
    out: PathLike,
    *,
    to: str = "csv",
    images: PathLike | None = None,
    only_class: str | None = None,
) -> dict[str, Points]:
    """Write a file's or folder's annotations as points, and return them by image.

    `to` is csv, labelme, cvat, via or coco. All but csv need `images`, the folder of the photos.
    """
    source, out = Path(annotations).resolve(), Path(out)
    if to != "csv" and to not in WRITERS:
        raise LeafjaxError(f"Cannot write {to}. Choose from csv, {', '.join(WRITERS)}.")
    if to == "csv" and out.suffix.lower() in (".json", ".xml"):
        raise LeafjaxError(f"Say which format {out} is to have: --to {' or '.join(WRITERS)}.")
    found = _read(source, out)
    folder = _yolo_images(source, found) if images is None else Path(images).resolve()
    if folder is None and to != "csv":
        raise LeafjaxError(f"A {to} file records each image's size. Give --images DIR.")
    if folder is not None and not folder.is_dir():
        raise LeafjaxError(f"There is no folder {folder}.")

    if folder is None:
        photos = _photos_beside(found)
    else:
        tree = PhotoTree(folder, [photo for photo in photos_below(folder) if photo != source])
        photos = named_photos(found, tree)
    if not (points := points_by_mention(found, photos, only_class)):
        raise LeafjaxError(f"No image in {source} has a known number of objects.")
    if folder is None:
        names = _names_as_spelled(found, points, photos, source)
    else:
        names = {mention: photos[mention].relative_to(folder).as_posix() for mention in points}
    by_name = {names[mention]: each for mention, each in points.items()}
    sizes = {m: read_header(photos[m]).upright for m in points if folder is not None}
    strays = (stray_points(names[m], points[m], *size) for m, size in sizes.items())
    raise_if_any(list(filter(None, strays)), source)

    if to == "csv":
        rows = (
            (name, *point)
            for name, each in by_name.items()
            for point in each.round(4).tolist() or [("", "")]
        )
        texts = {out: as_csv([("image", "x", "y"), *rows])}
    else:
        dotted = [
            Dotted(names[m], photos[m], *sizes[m], points[m].round(2).tolist()) for m in points
        ]
        texts = WRITERS[to](dotted, only_class or "organ", out)
        if to == "labelme" and len(texts) < len(dotted):
            raise LeafjaxError(
                "Two images differ only in their suffix, so they would share a file."
            )
    write_own(texts, out)
    return by_name


def _read(source: Path, out: Path) -> Found:
    if not source.exists():
        raise LeafjaxError(f"{source} does not exist.")
    found: Found
    if source.is_dir():
        # An earlier output is no input, and any other file there is not replaced.
        paths = (path for path in label_files.files_below(source) if path != out.resolve())
        found = label_files.dots_to_convert(label_files.read_label_files(paths))
    elif out.exists() and out.samefile(source):
        raise LeafjaxError(f"{out} is the input. Choose another output.")
    else:
        found = {} if (images := read_file(source)) is None else {source: images}
    if not found:
        raise LeafjaxError(f"Found no annotations in {source}. leafjax reads {NAMES}.")
    return found


def _yolo_images(source: Path, found: Found) -> Path | None:
    """YOLO keeps its images beside its text files, or in `images` where those are in `labels`."""
    entries = [each for images in found.values() for each in images]
    fractions = [each for each in entries if each.unit == "fraction"]
    if (len(fractions) < len(entries) and not any(each.marks for each in fractions)) or not entries:
        return None
    folder = source if source.is_dir() else source.parent
    top = next((each for each in (folder, *folder.parents) if each.name == "labels"), None)
    parallel = folder if top is None else top.with_name("images") / folder.relative_to(top)
    return next(path for path in (parallel / "images", parallel, folder) if path.is_dir())


def _photos_beside(found: Found) -> dict[Mention, Path]:
    """With no folder of photos, those that lie just where their file says are still checked."""

    @functools.cache
    def matcher(folder: Path) -> Callable[[str], list[str]]:
        files = folder.iterdir() if folder.is_dir() else ()
        return name_matcher(file.name for file in files if is_image(file) and file not in found)

    photos = {}
    for file, images in found.items():
        for each in images:
            name = (each.original_name or each.image).replace("\\", "/")
            for base in (file.parent / "images", file.parent):
                path = Path(os.path.normpath(base / name))
                if len(fitting := matcher(path.parent)(path.name)) == 1:
                    photos[Mention(file, each.image)] = path.with_name(fitting[0])
    return photos


def _names_as_spelled(
    found: Found, wanted: Collection[Mention], photos: Mapping[Mention, Path], source: Path
) -> dict[Mention, str]:
    """But from the source folder where they count from their own, and with no absolute path."""
    names = {}
    for file, images in found.items():
        below = file.parent.relative_to(source).as_posix() if source.is_dir() else "."
        for each in images:
            name, mention = each.original_name or each.image, Mention(file, each.image)
            if mention in photos and below != "." and not is_absolute(name):
                name = posixpath.normpath(posixpath.join(below, name.replace("\\", "/")))
            if mention in wanted:
                names[mention] = name
    absolute = {
        m: PureWindowsPath(name).parts[1:] for m, name in names.items() if is_absolute(name)
    }
    levels = zip(*(parts[:-1] for parts in absolute.values()), strict=False)
    shared = len(list(itertools.takewhile(lambda level: len(set(level)) == 1, levels)))
    names |= {mention: "/".join(parts[shared:]) for mention, parts in absolute.items()}
    if len(set(names.values())) < len(names):
        raise LeafjaxError(f"Two images in {source} have one name. Give --images DIR.")
    return names
