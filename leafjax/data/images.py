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
            PIL.ImageOps.exif_transpose(picture, in_place=True)
            return picture
    except PIL.UnidentifiedImageError as error:
        raise LeafjaxError(f"cannot read {label}: it is not a known kind of image") from error
    except (OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError) as error:
        raise LeafjaxError(f"cannot read {label}: {error}") from error


def read_image(file: Path | bytes) -> Image:
    """Upright 8-bit RGB."""
    picture = open_upright(file)
    if picture.has_transparency_data:
        picture = picture.convert("RGBA")
    elif not picture.mode.startswith(("RGB", "I", "F")):  # Pillow would clip deep grey to white
        picture = picture.convert("RGB")
    return as_rgb(np.asarray(picture))


def as_rgb(pixels: np.ndarray) -> Image:
    """From grey, RGB or RGBA in 8 or 16 bits, or in floats from 0 to 1."""
    layers = pixels[..., None] if pixels.ndim == 2 else pixels
    if layers.ndim != 3 or layers.shape[2] not in (1, 3, 4) or not layers.size:
        raise LeafjaxError(f"an image needs the shape (height, width, 3), not {pixels.shape}")
    if layers.dtype.kind == "u" and layers.itemsize == 2:
        # Many cameras fill only 12 of the 16 bits, which would pass for a black picture.
        top = layers[..., :3].max()
        shifts = [0 if top < 2**8 else 4 if top < 2**12 else 8] * 3 + [8]
        layers = (layers >> np.array([[shifts[: layers.shape[2]]]], np.uint16)).astype(np.uint8)
    elif layers.dtype != np.uint8:
        if not 0 <= layers.min() <= layers.max() <= 1:
            raise LeafjaxError(f"an image of {pixels.dtype} needs values from 0 to 1; use uint8")
        layers = np.round(255 * layers).astype(np.uint8)
    if layers.shape[2] == 4:
        layers, alpha = layers[..., :3], layers[..., 3:]
        if np.ptp(alpha):  # what the user cannot see is not to be counted
            layers = (layers.astype(np.uint16) * alpha // 255).astype(np.uint8)
    return np.ascontiguousarray(np.broadcast_to(layers, (*layers.shape[:2], 3)))


def encode_png(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    PIL.Image.fromarray(pixels).save(file, "PNG", compress_level=1)
    return file.getvalue()
