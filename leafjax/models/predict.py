"""From photos of any size and ground resolution to predictions, batch by batch."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from leafjax.data.dataset import Sample
from leafjax.io.arrays import Image
from leafjax.io.geo.ground import Ground, read_ground, with_square_pixels
from leafjax.io.images import read_image
from leafjax.io.photos import Photo, Source, each_source, pixels_of, plain_source
from leafjax.iteration import in_chunks
from leafjax.models.counter import Model
from leafjax.models.inference import batch_size
from leafjax.models.prediction import Prediction

ImageSource = Source | bytes

_MOST_PIXELS_HELD = 50_000_000
"""By each thread, so that a batch of large photos does not fill the memory."""


class Decoded(NamedTuple):
    image: Image
    ground: Ground | None = None


def predict(model: Model, images: ImageSource | Iterable[ImageSource]) -> Iterator[Prediction]:
    """One prediction for each image file, array or PIL image, in order. A batch has four axes."""
    read = functools.partial(decode, needs_ground=bool(model.counter.ground_resolution))
    return _predict_all(model, map(_as_photo, each_source(images)), read)


def predict_samples(model: Model, samples: Iterable[Sample]) -> Iterator[Prediction]:
    """A sample's own resolution overrules the one that its file states."""

    def read(sample: Sample) -> Decoded:
        if sample.resolution is None:
            return decode(sample.file, needs_ground=bool(model.counter.ground_resolution))
        image, ground = decode(sample.file)
        return Decoded(image, Ground(sample.resolution, ground.stretch if ground else (1, 1)))

    return _predict_all(model, samples, read)


def decode(photo: Photo | bytes, *, needs_ground: bool = False) -> Decoded:
    image = read_image(photo) if isinstance(photo, bytes) else pixels_of(photo)
    return Decoded(image, read_ground(photo, required=needs_ground))


def predict_decoded(
    model: Model, photos: Sequence[Decoded], zoom: float | None = None
) -> list[Prediction]:
    """The model sees square pixels at its own resolution. Its results are in the photos' pixels."""
    predictions: list[Prediction] = []
    for ground, alike in itertools.groupby(photos, lambda photo: photo.ground):
        images, factors = zip(*(with_square_pixels(*photo) for photo in alike), strict=True)
        made = model.scaled(ground.resolution if ground else None, zoom).predict(images)
        predictions += map(Prediction.shrunk, made, factors)
    return predictions


def within_memory[Item](
    items: Iterable[tuple[Item, Decoded]],
) -> Iterator[list[tuple[Item, Decoded]]]:
    """Lazily decoded photos, in as few lists as the memory allows."""
    held: list[tuple[Item, Decoded]] = []
    for item in items:
        held.append(item)
        if sum(photo.image[..., 0].size for _, photo in held) > _MOST_PIXELS_HELD:
            yield held
            held = []
    yield from filter(None, [held])


def _predict_all[Item](
    model: Model, items: Iterable[Item], read: Callable[[Item], Decoded]
) -> Iterator[Prediction]:
    def work(chunk: list[Item]) -> Iterator[Prediction]:
        for batch in within_memory((item, read(item)) for item in chunk):
            yield from predict_decoded(model, [photo for _, photo in batch])

    return in_chunks(work, items, batch_size())


def _as_photo(source: object) -> Photo | bytes:
    plain = source if isinstance(source, bytes) else plain_source(source)
    return plain if isinstance(plain, bytes | np.ndarray) else Path(plain)
