"""Label images, and the centres and plant sizes that they give."""

import io
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import scipy  # loads its parts when they are first used
from jaxtyping import Bool

from leafjax.io.arrays import UNLABELLED, Labels, Points
from leafjax.io.images import JPEG_SUFFIXES, open_upright

_MOST_COLOURS = 2000


def read_labels(path: Path | bytes) -> Labels:
    """One value for each palette index, grey level or colour. Black and clear are background."""
    picture = open_upright(path)
    if len(picture.getbands()) == 1:
        return np.asarray(picture).astype(np.int32)
    red, green, blue, alpha = np.moveaxis(np.asarray(picture.convert("RGBA"), np.int32), -1, 0)
    colours = (red << 16 | green << 8 | blue) * (alpha > 0)
    return colours + (colours > 0) * 2**24  # so that cyan is not `UNLABELLED`


def read_leaves(file: Path | bytes, shape: tuple[int, ...]) -> Labels:
    """At the photo's size, numbered from 1. `UNLABELLED` stays, unless it is the only value."""
    labels = cv2.resize(read_labels(file), shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    values = np.union1d([0], labels)
    numbers = np.where((values == UNLABELLED) & (len(values) > 2), values, np.arange(len(values)))
    return numbers[np.searchsorted(values, labels)].astype(np.uint16)


def read_instances(path: Path) -> Labels:
    """As `read_labels`, but in a mask of one colour each blob is an object."""
    if path.suffix.lower() in JPEG_SUFFIXES:
        raise ValueError("a JPEG cannot be a mask")
    labels = read_labels(path)
    values = np.unique(labels[labels > 0])
    if len(values) > _MOST_COLOURS and labels.max() >= 2**16:
        raise ValueError("it has too many colours to be a mask")
    return scipy.ndimage.label(labels, np.ones((3, 3)))[0] if len(values) == 1 else labels


def encode_labels(labels: Labels, shape: tuple[int, ...]) -> tuple[str, bytes]:
    """The suffix and content of a file at the photo's size: PNG, or TIFF if 16 bits are too few."""
    dtype = np.uint16 if labels.max() < 2**16 else np.int32
    full = cv2.resize(labels.astype(dtype), shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    if dtype is np.uint16:
        return "png", cv2.imencode(".png", full)[1].tobytes()
    PIL.Image.fromarray(full).save(file := io.BytesIO(), "TIFF")
    return "tif", file.getvalue()


def read_marks(path: Path) -> Bool[np.ndarray, "height width"]:
    """The pixels of a centre image that differ from its background, in whatever colours."""
    colours = np.asarray(open_upright(path).convert("RGBA")).view(np.uint32)[..., 0]
    return colours != np.median(colours)


def centres_of_labels(labels: Labels) -> Points:
    rows, columns = np.nonzero(labels)
    _, leaf, areas = np.unique(labels[rows, columns], return_inverse=True, return_counts=True)
    sums = np.stack([np.bincount(leaf, columns), np.bincount(leaf, rows)], axis=-1)
    return sums / areas[:, None] + 0.5


def centres_of_marks(marks: Bool[np.ndarray, "height width"], count: int | None) -> Points:
    """One point for each blob, or for each pixel if the count shows that dots merely touch."""
    if marks.sum() == count:
        return np.argwhere(marks)[:, ::-1] + 0.5
    return centres_of_labels(scipy.ndimage.label(marks, np.ones((3, 3)))[0])


def nearest_labels(labels: np.ndarray) -> np.ndarray:
    """With the background filled, each pixel by the label that is nearest to it."""
    _, nearest = cv2.distanceTransformWithLabels(
        (labels == 0).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.append(labels.dtype.type(0), labels[labels > 0])[nearest]


def longer_side(labels: Labels) -> float | None:
    """The longer side of the box around all that is labelled."""
    return float(np.ptp(np.argwhere(labels), axis=0).max() + 1) if labels.any() else None
