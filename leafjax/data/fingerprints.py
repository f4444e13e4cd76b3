"""Recognising a photo again, under another name or at another size."""

import collections
import hashlib
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

import cv2
import numpy as np

from leafjax.io.arrays import Image

_THUMBNAIL_SIDE = 8
_LEAST_CORRELATION = 0.99


class Fingerprint(NamedTuple):
    name: str
    height: int
    width: int
    digest: str
    """Of the pixels."""
    thumbnail: str
    """RGB bytes in hexadecimal."""


def fingerprint(name: str, image: Image) -> Fingerprint:
    thumbnail = cv2.resize(image, (_THUMBNAIL_SIDE,) * 2, interpolation=cv2.INTER_AREA)
    digest = hashlib.sha256(np.ascontiguousarray(image).data).hexdigest()[:32]
    return Fingerprint(name, image.shape[0], image.shape[1], digest, thumbnail.tobytes().hex())


class Photos:
    """A collection in which copies of its photos are found too.

    A copy has the same pixels, or the same file stem and nearly the same thumbnail. Neither the
    stem nor the thumbnail would do alone: sets reuse names, and one pot's frames look alike.
    """

    def __init__(self, photos: Iterable[Fingerprint]) -> None:
        self._by_digest: dict[str, Fingerprint] = {}
        self._by_stem: dict[str, list[Fingerprint]] = collections.defaultdict(list)
        for photo in photos:
            self.add(photo)

    def add(self, photo: Fingerprint) -> None:
        self._by_digest[photo.digest] = photo
        self._by_stem[_stem(photo)].append(photo)

    def original_of(self, photo: Fingerprint) -> Fingerprint | None:
        if photo.digest in self._by_digest:
            return self._by_digest[photo.digest]
        namesakes = self._by_stem.get(_stem(photo), [])
        pattern = _pattern(photo)
        return next((n for n in namesakes if _pattern(n) @ pattern >= _LEAST_CORRELATION), None)


def _stem(photo: Fingerprint) -> str:
    return PurePosixPath(photo.name).stem.lower().removesuffix("_rgb")


def _pattern(photo: Fingerprint) -> np.ndarray:
    pixels = np.frombuffer(bytes.fromhex(photo.thumbnail), np.uint8).reshape(-1, 3)
    centred = (pixels - pixels.mean(axis=0)).ravel()
    return centred / max(float(np.linalg.norm(centred)), 1e-9)
