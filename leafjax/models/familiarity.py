"""Noticing a field photo that is unlike a model's own in brightness, scale or content."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from leafjax.data.dataset import Dataset
from leafjax.errors import LeafjaxError
from leafjax.io.arrays import Image
from leafjax.models.prediction import Prediction
from leafjax.settings import Settings

_USUAL_LIGHT, _FAMILIAR_LIGHT = 1.5, 3.0
"""So many times darker or brighter than any of its own, a photo is corrected, and flagged."""
_SPARSE_SHARE, _FEWEST_EXPECTED = 0.25, 3
_ZOOMS = (1.7, 1 / 1.7)
"""Tried where the objects give no hint of their size."""
_CLOSE_ENOUGH = 1.15
_TRIAL_OBJECTS, _LEAST_TRIAL_PIXELS = 60, 500_000

Count = Callable[[Sequence[Image], float], list[Prediction]]
"""Of images that are enlarged by a factor."""


class Adaptation(NamedTuple):
    gain: float = 1.0
    zoom: float = 1.0
    is_familiar: bool = True
    """False if the model may be wrong about it even so."""

    def exposed(self, image: Image) -> Image:
        return image if self.gain == 1 else np.asarray(cv2.convertScaleAbs(image, alpha=self.gain))


class Familiarity(Settings, frozen=True):
    """What the model's own photos were like."""

    brightness: tuple[PositiveFloat, PositiveFloat]
    """Of the darkest and the brightest."""
    density: NonNegativeFloat
    """Objects to a megapixel in a sparse one."""
    is_scale_given: bool = False
    """By the user, so that no other is tried."""

    @classmethod
    def of(cls, images: Iterable[Image], density: float) -> Self:
        levels = list(map(brightness, images))
        return cls(brightness=(min(levels), max(levels)), density=density)

    def zoomed(self, factor: float, *, is_given: bool) -> Self:
        return self.override({"density": self.density * factor**2, "is_scale_given": is_given})

    def adaptation(
        self, count: Count, images: Sequence[Image], made: Sequence[Prediction] | None
    ) -> tuple[Adaptation, Sequence[Prediction]]:
        """One for all the images, and their predictions under it.

        Another scale is taken if the objects look right there.
        """
        level, (low, high) = float(np.median(list(map(brightness, images)))), self.brightness
        excess = max(low / level, level / high)
        is_usual = excess <= _USUAL_LIGHT
        found = Adaptation(
            1.0 if is_usual else math.sqrt(low * high) / level, 1.0, excess <= _FAMILIAR_LIGHT
        )
        images = list(map(found.exposed, images))
        made = made if made and is_usual else count(images, 1.0)
        if self._novelty(made, images, 1.0) <= 1:
            return found, made
        if self.is_scale_given:
            return found._replace(is_familiar=False), made
        parts = [self._trial_part(image, len(images)) for image in images]
        hint = [] if _size(made) == 1 else [1 / _size(made)]
        for zoom in hint if math.isfinite(self._novelty(made, images, 1.0)) else (*hint, *_ZOOMS):
            try:
                trial = count(parts, zoom)
                if not 1 / _CLOSE_ENOUGH < _size(trial) < _CLOSE_ENOUGH:
                    trial = count(parts, zoom := zoom / _size(trial))
                # With next to no objects, nothing shows that this scale is right.
                is_telling = sum(each.count for each in trial) >= 2 * _FEWEST_EXPECTED
                if is_telling and self._novelty(trial, parts, zoom) <= 1:
                    is_whole = all(a.shape == b.shape for a, b in zip(parts, images, strict=True))
                    return found._replace(zoom=zoom), trial if is_whole else count(images, zoom)
            except LeafjaxError:  # past the counter's limits
                continue
        return found._replace(is_familiar=False), made

    def _novelty(self, made: Sequence[Prediction], images: Sequence[Image], zoom: float) -> float:
        counts = [each.count for each in made]
        expected = self.density * zoom**2 * sum(image[..., 0].size for image in images) / 1e6
        if expected >= _FEWEST_EXPECTED and sum(counts) < _SPARSE_SHARE * expected:
            return math.inf
        return float(np.average([each.novelty for each in made], weights=np.add(counts, 1)))

    def _trial_part(self, image: Image, among: int) -> Image:
        """The middle, so that trying other scales costs little on a large photo."""
        pixels = max(1e6 * _TRIAL_OBJECTS / max(self.density, 10) / among, _LEAST_TRIAL_PIXELS)
        share = min(math.sqrt(pixels / image[..., 0].size), 1)
        top, left = (round(side * (1 - share) / 2) for side in image.shape[:2])
        return image[top : image.shape[0] - top, left : image.shape[1] - left]


def _size(made: Sequence[Prediction]) -> float:
    weights = [each.count + 1 for each in made]
    return math.exp(np.average(np.log([each.size for each in made]), weights=weights))


def sparse_density(dataset: Dataset) -> float:
    """Objects to a megapixel in the emptiest photo, and fewer where there are few photos."""
    least = min(1e6 * (sample.count or 0) / math.prod(sample.shape) for sample in dataset)
    return least * len(dataset) / (len(dataset) + 2)


def brightness(image: Image) -> float:
    """Of the lighter parts, which shadows and no-data borders do not change."""
    step = 1 + math.isqrt(image[..., 0].size // 20_000)
    return max(float(np.quantile(image[::step, ::step].max(axis=-1), 0.9)), 1.0)
