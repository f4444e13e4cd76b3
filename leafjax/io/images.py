"""Image files to arrays."""

import contextlib
import functools
import io
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import cv2
import numpy as np
import PIL.ExifTags
import PIL.Image
import PIL.ImageOps

from leafjax.errors import LeafjaxError
from leafjax.io.animations import Animation, frame_numbers
from leafjax.io.arrays import Image
from leafjax.io.depth import Values, as_8_bit_rgb, white_level

if TYPE_CHECKING:
    from leafjax.io.tiffs import Frame

JPEG_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".jif", ".mpo")
IMAGE_SUFFIXES = (
    *JPEG_SUFFIXES,
    *(".png", ".apng", ".tif", ".tiff", ".btf", ".tf8", ".webp", ".bmp", ".dib", ".gif", ".avif"),
    *(".jp2", ".j2k", ".jpf", ".jpx", ".pbm", ".pgm", ".ppm", ".pnm", ".tga", ".pcx"),
)
RAW_SUFFIXES = (
    *(".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".gpr", ".iiq"),
    *(".kdc", ".mef", ".mos", ".mrw", ".nef", ".nrw", ".orf", ".ori", ".pef", ".raf", ".raw"),
    *(".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f", ".heic", ".heif", ".hif"),
)
"""Cameras' own formats, in many of which Pillow would find a thumbnail."""
MOST_PIXELS = 150_000_000
_MOST_BYTES_A_PIXEL = 16
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PAGES_SAMPLED = 32
_ONE_AT_A_TIME = threading.Lock()

# Pillow warns from 89 megapixels; MOST_PIXELS is the limit here.
warnings.filterwarnings("ignore", category=PIL.Image.DecompressionBombWarning)


class Version(NamedTuple):
    """A file as it is now, under which what holds for all its pages is cached."""

    path: Path
    size: int
    modified: int


def version_of(path: Path) -> Version:
    status = path.stat()
    return Version(path, status.st_size, status.st_mtime_ns)


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")


def open_upright(file: Path | bytes) -> PIL.Image.Image:
    """The decoded picture in its own colour mode, turned as its EXIF tag asks."""
    with reading(file) as stream:
        decoded = _decode(stream)
        if not isinstance(decoded, Values):
            return decoded
        if decoded.colours.shape[2] > 1:
            return PIL.Image.fromarray(as_8_bit_rgb(decoded))
        grey = decoded.upright(decoded.colours[..., 0])  # as it is, for it may hold labels
        return PIL.Image.fromarray(grey.astype("f4" if grey.dtype.kind == "f" else "i4"))


def read_image(file: Path | bytes) -> Image:
    """Upright 8-bit RGB. A stack is refused, for it is not one photo."""
    with reading(file) as stream:
        decoded = _decode(stream)
        return as_8_bit_rgb(decoded) if isinstance(decoded, Values) else from_pillow(decoded)


def page_labels(path: Path) -> list[str]:
    """One for each photo in the file."""
    with reading(path) as stream:
        if is_tiff(stream):
            return [frame.label for frame in _frames(version_of(path))]
        return [str(n + 1) for n in range(len(frame_numbers(PIL.Image.open(stream))))]


def read_page(path: Path, index: int) -> Image:
    """Upright 8-bit RGB, on the brightness scale of its whole stack."""
    with reading(path) as stream:
        version = version_of(path)
        if not is_tiff(stream):
            animation, numbers = _animation(version)
            return from_pillow(_upright(animation.frame(numbers[index])))
        values = _tiff_values(stream, _frames(version)[index])
        if values.colours.dtype == np.uint8:
            return as_8_bit_rgb(values)
        with _ONE_AT_A_TIME:  # or each thread would go through the stack
            white = _stack_whites(version).get(values.colours.dtype)
        return as_8_bit_rgb(values, white)


def as_rgb(pixels: np.ndarray) -> Image:
    """From grey, RGB or RGBA, in integers or in floats from 0 to 1 or 255."""
    layers = pixels[..., None] if pixels.ndim == 2 else pixels
    if layers.ndim != 3 or layers.shape[2] not in (1, 3, 4) or not layers.size:
        raise LeafjaxError(f"an image needs the shape (height, width, 3), not {pixels.shape}")
    return as_8_bit_rgb(Values(layers[..., :3], layers[..., 3] if layers.shape[2] == 4 else None))


def encode_png(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    PIL.Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    return file.getvalue()


@contextlib.contextmanager
def reading(file: Path | bytes) -> Iterator[BinaryIO]:
    """The open file. Whatever goes wrong with it becomes a LeafjaxError that names it."""
    label = "the image" if isinstance(file, bytes) else file
    try:
        if isinstance(file, Path) and file.suffix.lower() in RAW_SUFFIXES:
            raise LeafjaxError("raw and HEIC files are not read. Export it as JPEG or TIFF")
        with io.BytesIO(file) if isinstance(file, bytes) else file.open("rb") as stream:
            yield stream
    except PIL.UnidentifiedImageError as error:
        raise LeafjaxError(f"cannot read {label}: it is not a known kind of image") from error
    except MemoryError as error:
        raise LeafjaxError(f"cannot read {label}: it needs too much memory") from error
    except (LeafjaxError, OSError, PIL.Image.DecompressionBombError) as error:
        reason = getattr(error, "strerror", None) or error
        raise LeafjaxError(f"cannot read {label}: {reason}") from error
    except Exception as error:  # on a damaged file, decoders raise errors of every type
        raise LeafjaxError(f"cannot read {label}: it is damaged or cut off ({error})") from error


def is_tiff(stream: BinaryIO) -> bool:
    start = stream.read(4)
    stream.seek(0)
    return start in _TIFF_STARTS


def _decode(stream: BinaryIO) -> PIL.Image.Image | Values:
    """By Pillow where it loses nothing."""
    if is_tiff(stream):
        from leafjax.io import tiffs  # most folders hold none, and tifffile is slow to import

        with tiffs.open_tiff(stream) as tiff:
            frames = tiffs.frames_of(tiff)
            _require_one(len(frames))
            is_ordinary = tiffs.is_ordinary(tiff, frames[0])
        if is_ordinary:
            with contextlib.suppress(OSError):  # Pillow lacks some compressions
                return _upright(PIL.Image.open(stream))
        return _tiff_values(stream, frames[0])
    picture = PIL.Image.open(stream)
    _require_one(len(frame_numbers(picture)))
    if _may_be_deep(picture):
        return _deep_values(stream, picture)
    return _upright(picture)


def _require_one(pages: int) -> None:
    if pages != 1:
        raise LeafjaxError(f"it is a stack of {pages} pages. Save each as a file of its own")


def _check_size(pixels: int, size: int = 0) -> None:
    if pixels > MOST_PIXELS:
        raise LeafjaxError(
            f"it has more than {MOST_PIXELS:,} pixels. Count an orthomosaic with --plots"
        )
    if size > _MOST_BYTES_A_PIXEL * MOST_PIXELS:
        raise LeafjaxError(f"its bands hold {size:,} bytes. Export it as RGB")


def _upright(picture: PIL.Image.Image) -> PIL.Image.Image:
    _check_size(picture.width * picture.height)
    PIL.ImageOps.exif_transpose(picture, in_place=True)
    return picture


def from_pillow(picture: PIL.Image.Image) -> Image:
    if picture.has_transparency_data:
        picture = picture.convert("RGBA")
    elif not picture.mode.startswith(("RGB", "I", "F")):  # Pillow would clip deep grey to white
        picture = picture.convert("RGB")
    return as_rgb(np.asarray(picture))


def _may_be_deep(picture: PIL.Image.Image) -> bool:
    """Of 16-bit colour, Pillow keeps the top 8 bits, which a 12-bit camera leaves nearly empty."""
    if picture.format not in ("PNG", "PPM", "JPEG2000"):
        return False
    if picture.format == "JPEG2000":
        return picture.mode in ("RGB", "RGBA")
    layout = picture.tile[0][3]  # type: ignore[attr-defined]
    return ";16" in layout or (isinstance(layout, tuple) and layout[-1] == 2**16 - 1)


def _deep_values(stream: BinaryIO, picture: PIL.Image.Image) -> Values:
    _check_size(picture.width * picture.height)
    orientation = picture.getexif().get(PIL.ExifTags.Base.Orientation, 1)
    stream.seek(0)
    content = stream.read()
    decoded = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if decoded is None:
        raise LeafjaxError("the file is damaged or cut off")
    layers, bits = np.atleast_3d(decoded), None
    if picture.format == "PNG" and (at := content.find(b"sBIT", 0, content.find(b"IDAT"))) > 0:
        bits = content[at + 4]
    alpha = layers[..., 3] if layers.shape[2] == 4 else None
    return Values(layers[..., 2::-1], alpha, bits, orientation=orientation)


def _tiff_values(stream: BinaryIO, frame: "Frame") -> Values:
    from leafjax.io import tiffs

    if not frame.planes:
        raise LeafjaxError("the file is cut off before this page")
    with tiffs.open_tiff(stream) as tiff:
        page = tiffs.page_at(tiff, frame.planes[0])
        _check_size(page.imagewidth * page.imagelength, page.nbytes * len(frame.planes))
        return tiffs.read_values(tiff, frame)


@functools.lru_cache(8)
def _frames(version: Version) -> list["Frame"]:
    from leafjax.io import tiffs

    with tiffs.open_tiff(version.path) as tiff:
        return tiffs.frames_of(tiff)


@functools.lru_cache(8)
def _stack_whites(version: Version) -> dict[np.dtype, int]:
    """From pages spread over the stack, so that a dark one is not brightened alone."""
    frames, whites = _frames(version), dict[np.dtype, int]()
    for index in np.unique(np.linspace(0, len(frames) - 1, _PAGES_SAMPLED).round().astype(int)):
        with contextlib.suppress(LeafjaxError), reading(version.path) as stream:
            colours, _, bits, *_ = _tiff_values(stream, frames[index])
            whites[colours.dtype] = max(white_level([colours], bits), whites.get(colours.dtype, 0))
    return whites


@functools.lru_cache(2)
def _animation(version: Version) -> tuple[Animation, range]:
    content = version.path.read_bytes()
    picture = PIL.Image.open(io.BytesIO(content))
    _check_size(picture.width * picture.height)
    return Animation(content), frame_numbers(picture)
