"""From one annotation format to another."""

import os
from pathlib import Path

from leafjax.data.annotations.formats import NAMES
from leafjax.data.annotations.points import Found, named_files, points_by_image, read_annotations
from leafjax.data.annotations.writers import WRITERS, Dotted
from leafjax.data.images import open_upright
from leafjax.data.photos import find_photos
from leafjax.data.sample import Points
from leafjax.errors import LeafjaxError, raise_if_any
from leafjax.files import write_csv, write_whole


def convert(
    annotations: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    to: str = "csv",
    images: str | os.PathLike[str] | None = None,
    only_class: str | None = None,
) -> dict[str, Points]:
    """Write a file's or folder's annotations as points, and return them by image.

    `to` is csv, labelme, cvat, via or coco. All but csv need `images`, the folder of the photos.
    """
    source, out = Path(annotations), Path(out)
    if to != "csv" and to not in WRITERS:
        raise LeafjaxError(f"Cannot write {to}. Choose from csv, {', '.join(WRITERS)}.")
    if to == "csv" and out.suffix.lower() in (".json", ".xml"):
        raise LeafjaxError(f"Say which format {out} is to have: --to {' or '.join(WRITERS)}.")
    if source.is_file() and out.exists() and out.samefile(source):
        raise LeafjaxError(f"{out} is the input. Choose another output.")
    if not (found := read_annotations(source)):
        raise LeafjaxError(f"Found no annotations in {source}. leafjax reads {NAMES}.")
    if out.exists() and any(map(out.samefile, found)):
        raise LeafjaxError(f"{out} is one of the inputs. Choose another output.")

    folder = _yolo_images(source, found) if images is None else Path(images).resolve()
    if folder is None and to != "csv":
        raise LeafjaxError(f"A {to} file records each image's size. Give --images DIR.")
    files: dict[str, Path] = {}
    if folder is not None:
        photos = [photo for photo in find_photos(folder).values() if isinstance(photo, Path)]
        files = named_files(found, photos, folder)
    points = points_by_image(found, files, only_class)
    names = {
        name: files[name].relative_to(folder).as_posix() if folder else name for name in points
    }

    if to == "csv":
        rows = (
            (names[n], *point)
            for n, each in points.items()
            for point in each.round(4).tolist() or [("", "")]
        )
        write_csv(out, [("image", "x", "y"), *rows])
    else:
        dotted = [
            Dotted(names[n], files[n], *open_upright(files[n]).size, each.round(2).tolist())
            for n, each in points.items()
        ]
        _write(
            WRITERS[to](dotted, only_class or "organ", out),
            out,
            expected=len(dotted) if to == "labelme" else 1,
        )
    return {names[name]: each for name, each in points.items()}


def _yolo_images(source: Path, found: Found) -> Path | None:
    """YOLO keeps its images beside its text files, or in `images` where those are in `labels`."""
    if not any(each.in_fractions for images in found.values() for each in images):
        return None
    folder = source.resolve() if source.is_dir() else source.resolve().parent
    twin = Path(*("images" if part == "labels" else part for part in folder.parts))
    return next(path for path in (twin / "images", twin, folder) if path.is_dir())


def _write(texts: dict[Path, str], out: Path, expected: int) -> None:
    if len(texts) < expected:
        raise LeafjaxError("Two images differ only in their suffix, so they would share one file.")
    # The user named `out`, but files inside it may hold hours of corrections.
    changed = (p for p in texts if p != out and p.exists() and p.read_bytes() != texts[p].encode())
    raise_if_any([f"{path} exists and differs, so nothing was written" for path in changed], out)
    for path, text in texts.items():
        write_whole(path, text)
