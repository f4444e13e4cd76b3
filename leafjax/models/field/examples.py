"""Training examples for the field counter: random windows of photos at the working scale."""

import math

import cv2
import numpy as np
from jaxtyping import Bool
from scipy.spatial import KDTree

from leafjax.data.augment import AugmentConfig, degrade, random_linear, recolour
from leafjax.data.batch import Cache, Example
from leafjax.data.dataset import CheckedSample, Dataset, Sample
from leafjax.data.geometry import Affine, moved, rescale, warp, zoomed_part
from leafjax.errors import LeafjaxError
from leafjax.io.arrays import OUTSIDE, Image, Points
from leafjax.io.images import read_image
from leafjax.models.field import copy_paste
from leafjax.models.field.counter import FieldCounter
from leafjax.models.field.losses import BLOCK, Zoom

_NEAR_A_DOT = 0.75
"""The share of windows that hold one, so that sparse scenes train as fast as dense ones."""
_SIZE_SHARE, _WIDEST_ZOOM = 0.12, 0.85
"""So many windows only teach how large objects look, with logarithms of the zoom up to this."""
_OVERHANG = 16
"""How far a window may reach past the photo, and a dot outside it may reach in."""


class Windows:
    """A photo with only a count is shown whole."""

    def __init__(
        self, samples: Dataset, counter: FieldCounter, augmentation: AugmentConfig
    ) -> None:
        self.samples, self._counter, self._augmentation = samples, counter, augmentation
        self.shape, self._resized = (counter.window, counter.window), Cache(self._read)
        for sample in samples:
            if sample.points is None and (side := whole_side(sample, counter)) > counter.window:
                raise LeafjaxError(
                    f"{sample.name} has a count but no dots, so it has to fit into one example. "
                    f"Raise --config.model.window to {side}."
                )
        self._gaps = copy_paste.closest_gaps([each.dots * self._scale(each) for each in samples])
        self._pastes = bool(augmentation.copy_paste_share and len(self._gaps))
        self.most_points = max(1, *map(self._most_in_a_window, samples)) * (1 + self._pastes)

    def _scale(self, sample: Sample) -> float:
        return self._counter.scale_for(sample.resolution)

    def _most_in_a_window(self, sample: Sample) -> int:
        diagonal = math.sqrt(2) * (self._counter.window + 2 * _OVERHANG)
        reach = diagonal / self._scale(sample) / (1 - self._augmentation.zoom)
        numbers = KDTree(sample.dots).query_ball_point(sample.dots, reach, return_length=True)
        return numbers.max(initial=0)

    def _read(self, index: int) -> tuple[Image, Points, list[copy_paste.Cutout]]:
        sample = self.samples[index]
        image = read_image(sample.file)
        small = rescale(image, self._scale(sample))
        points = sample.dots * [small.shape[1::-1]] / [image.shape[1::-1]]
        return small, points, copy_paste.cut_out(small, points) if self._pastes else []

    def __call__(self, index: int, rng: np.random.Generator) -> Example:
        sample, (image, points, cutouts) = self.samples[index], self._resized(index)
        side, size = self._counter.window, np.array(image.shape[1::-1])
        config, dotted = self._augmentation, sample.points is not None
        log_zoom = 0.0
        if self._counter.senses_size and dotted and config.zoom and rng.random() < _SIZE_SHARE:
            log_zoom, cutouts = rng.uniform(-_WIDEST_ZOOM, _WIDEST_ZOOM), []
            image, points = zoomed_part(
                image, points, _middle(size, points, side, rng), 2 * side, math.exp(log_zoom)
            )
            size = np.array(image.shape[1::-1])
        linear = random_linear(config if dotted else config.override({"warped_share": 0}), rng)
        middle = _middle(size, points, side, rng) if dotted else size / 2
        # Whole pixels keep an example that is only flipped as sharp as the photo.
        affine = np.column_stack([linear, np.round(side / 2 - linear @ middle)])
        near = points[(np.abs(moved(points, affine) - side / 2) < side / 2 + _OVERHANG).all(axis=1)]
        window = warp(image, affine, self.shape, border="edge")
        if cutouts:
            hosts = near[rng.random(len(near)) < config.copy_paste_share]
            spots = copy_paste.beside(hosts, points, self._gaps, rng)
            for spot in spots[((spots > 0) & (spots < size[None])).all(axis=1)]:
                cutout = cutouts[rng.integers(len(cutouts))]
                window = copy_paste.paste(window, affine @ [*spot, 1], cutout, linear)
                near = np.vstack([near, spot + cutout.dot])
        if strength := config.camera:
            window = degrade(recolour(window, strength * rng.uniform(0.2, 1.2), rng), strength, rng)
        window[~_on_the_photo(image, affine, side)] = OUTSIDE
        turned = math.log(abs(np.linalg.det(linear))) / 2
        zoom = Zoom(np.float32(log_zoom + turned), np.bool_(not log_zoom))
        extras = zoom if self._counter.senses_size else None
        if not dotted:
            return Example(window, sample.count or 0, None, extras)
        near = moved(near, affine)[: self.most_points]
        return Example(window, (np.abs(near - side / 2) < side / 2).all(axis=1).sum(), near, extras)


def whole_side(sample: CheckedSample, counter: FieldCounter) -> int:
    """Of the least window that holds the photo."""
    return BLOCK * math.ceil(max(sample.shape) * counter.scale_for(sample.resolution) / BLOCK)


def _on_the_photo(image: Image, affine: Affine, side: int) -> Bool[np.ndarray, "side side"]:
    along, back = np.arange(side) + 0.5, cv2.invertAffineTransform(affine)
    x, y = (a * along[None] + b * along[:, None] + c for a, b, c in back)
    return (x > 0) & (x < image.shape[1]) & (y > 0) & (y < image.shape[0])


def _middle(size: np.ndarray, points: Points, side: int, rng: np.random.Generator) -> np.ndarray:
    if len(points) and rng.random() < _NEAR_A_DOT:
        middle = points[rng.integers(len(points))] + side * rng.uniform(-0.5, 0.5, 2)
    else:
        middle = rng.uniform(0, size)
    leeway = np.maximum(size / 2 - side / 2, 0) + _OVERHANG
    return np.clip(middle, size / 2 - leeway, size / 2 + leeway)
