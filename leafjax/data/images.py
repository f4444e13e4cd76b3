"""Image files to arrays."""

import io
import warnings
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps

from leafjax.data.sample import Image
from leafjax.errors import LeafjaxError

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".bmp")
MOST_PIXELS = 150_000_000

# Pillow warns from 89 megapixels; MOST_PIXELS is the limit here.
warnings.filterwarnings("ignore", category=PIL.Image.DecompressionBombWarning)


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")


def open_upright(file: Path | bytes) -> PIL.Image.Image:
    """The decoded picture in its own colour mode, turned as its EXIF tag asks."""
    label = "the image" if isinstance(file, bytes) else file
    try:
        with PIL.Image.open(io.BytesIO(file) if isinstance(file, bytes) else file) as picture:
            if picture.width * picture.height > MOST_PIXELS:
                raise LeafjaxError(f"{label} has more than {MOST_PIXELS:,} pixels")
            return PIL.ImageOps.exif_transpose(picture)
    except (OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError) as error:
        raise LeafjaxError(f"cannot read {label}: {error}") from error


def read_image(file: Path | bytes) -> Image:
    """Upright 8-bit RGB."""
    picture = open_upright(file)
    if picture.mode.startswith("I"):  # Pillow would clip 16-bit grey to white
        picture = PIL.Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    return np.asarray(picture.convert("RGB"))


def encode_png(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    PIL.Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    return file.getvalue()
