"""Training examples for the fused counter: a close-up and a thumbnail of one photo."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from leafjax.data.augment import AugmentConfig, degrade, random_linear, recolour, relight
from leafjax.data.batch import Cache, Example, pad_rows
from leafjax.data.dataset import Dataset
from leafjax.data.geometry import Circle, affine_between, moved, plant_around, resize, warp
from leafjax.data.textures import log_uniform
from leafjax.io.arrays import OUTSIDE, Image, Points
from leafjax.io.images import read_image
from leafjax.io.masks import read_leaves
from leafjax.models.rosette import copy_paste
from leafjax.models.rosette.closeups import close_up, plant_of_dots, surroundings, to_closeup
from leafjax.models.rosette.copy_paste import Leaves, Plant
from leafjax.models.rosette.counter import FusedCounter
from leafjax.models.rosette.losses import UNKNOWN, Extras, Overview
from leafjax.synthetic.pool import stored_scene

_MOST_PLANTS = 48
_MOST_GENERATED_LEAVES = 46
_BARE_SCENES = 2000
_BARE_SHARE = 0.12
"""Of the generated examples."""
_REACH = 2.0
_CENTRE_JITTER = 0.25
"""Of the radius, for each unit of zoom."""
_BEYOND = -3
"""Marks what lies off the photo."""


class _Subject(NamedTuple):
    """A photo cut down to what its examples need."""

    thumbnail: Image
    plants: list[Circle] | None
    """In the thumbnail's pixels. None where they are not known."""
    near: Plant
    objects: int


class CloseUps:
    def __init__(
        self, samples: Dataset, counter: FusedCounter, augmentation: AugmentConfig
    ) -> None:
        self.samples, self._real = samples, Cache(self._read)
        self._counter, self._augmentation = counter, augmentation
        self.shape = counter.closeup.side, counter.closeup.side
        most_dots = max(len(sample.dots) for sample in samples) + copy_paste.MOST_PASTED
        self.most_points = max(_MOST_GENERATED_LEAVES, most_dots)

    def __call__(self, index: int, rng: np.random.Generator) -> Example:
        config = self._augmentation
        if rng.random() < config.generated_share:
            is_bare = rng.random() < _BARE_SHARE
            number = int(rng.integers(_BARE_SCENES if is_bare else config.generated_scenes))
            image, labels, points, others = stored_scene(number, bare=is_bare)
            subject = self._subject(image, labels, points, len(points), None, others, rng)
            return self._example(subject, rng)._replace(is_generated=True)
        subject, whole = self._real(index)
        if whole is not None and rng.random() < config.transplanted_share:
            near = subject.near._replace(image=recolour(subject.near.image, config.camera / 2, rng))
            if whole and rng.random() < config.copy_paste_share:
                near = copy_paste.rearranged(near, whole, rng)
                assert near.points is not None and subject.near.points is not None
                subject = subject._replace(
                    objects=subject.objects + len(near.points) - len(subject.near.points)
                )
                near = near._replace(circle=plant_around(near.points) or near.circle)
            backdrop = stored_scene(int(rng.integers(_BARE_SCENES)), bare=True).image
            subject = subject._replace(near=copy_paste.transplanted(near, backdrop, rng))
        return self._example(subject, rng)

    def _read(self, index: int) -> tuple[_Subject, list[int] | None]:
        """Also its whole leaves. None if it cannot be cut out."""
        sample, rng = self.samples[index], np.random.default_rng(index)
        image, count = read_image(sample.file), sample.count or 0
        if sample.mask is None:
            leaves = np.full(image.shape[:2], UNKNOWN if count else 0, np.int16)
        else:
            leaves = copy_paste.leaves_of_dots(read_leaves(sample.mask, image.shape), sample.points)
        subject = self._subject(image, leaves, sample.points, count, sample.circle, [], rng)
        near = subject.near._replace(image=subject.near.image.copy())  # a view keeps the photo
        whole = copy_paste.whole_leaves(near.leaves) if (near.leaves > 0).any() else None
        return subject._replace(near=near), whole

    def _subject(
        self,
        image: Image,
        leaves: Leaves,
        points: Points | None,
        count: int,
        located: Circle | None,
        others: list[Circle],
        rng: np.random.Generator,
    ) -> _Subject:
        plant = None if points is None else plant_of_dots(points, image.shape)
        plants = None if points is None else ([plant] if plant else []) + others
        plant = plant or located or _bare_spot(image, others, rng)
        near, affine = surroundings(image, plant, self._counter.closeup, reach=_REACH)
        leaves = warp(leaves, affine, near.shape, nearest=True).astype(np.int16)
        points = None if points is None else moved(points, affine)
        thumbnail = resize(image, self._counter.input)
        shrink = np.eye(2, 3) * thumbnail.shape[0] / image.shape[0]
        return _Subject(
            thumbnail,
            None if plants is None else [each.moved(shrink) for each in plants],
            Plant(near, leaves, points, plant.moved(affine)),
            count,
        )

    def _example(self, subject: _Subject, rng: np.random.Generator) -> Example:
        config, closeup, near = self._augmentation, self._counter.closeup, subject.near
        tilt = np.diag(np.exp(config.zoom * rng.normal(0, 0.25, 2)))
        affine = near.circle.affine(random_linear(config, rng) @ tilt)
        affine[:, 2] += near.circle.radius * _CENTRE_JITTER * config.zoom * rng.normal(size=2)
        plain = close_up(near.image, affine, closeup)
        leaves = close_up(near.leaves, affine, closeup, beyond=_BEYOND).astype(np.int8)
        image, is_beyond = self._lit(plain, rng), leaves == _BEYOND
        image = degrade(image, config.camera, rng) if config.camera else image
        return Example(
            cv2.copyTo(plain, is_beyond.view(np.uint8), image),
            subject.objects,
            None if near.points is None else to_closeup(near.points, affine, closeup),
            Extras._make([self._overview(subject, rng), leaves * ~is_beyond]),
        )

    def _overview(self, subject: _Subject, rng: np.random.Generator) -> Overview:
        config, side = self._augmentation, self._counter.input.long_side
        linear = random_linear(
            config.model_copy(update={"warped_share": config.warped_share / 2}), rng
        )
        middle = side * (0.5 + 0.3 * config.zoom * rng.normal(size=2))
        affine = affine_between(np.divide(subject.thumbnail.shape[1::-1], 2), middle, linear)
        image = warp(self._lit(subject.thumbnail, rng), affine, (side, side), border=OUTSIDE)
        plants = np.reshape(subject.plants or [], (-1, 3))
        framed = (plants[:, :2] > 0) & (plants[:, :2] < [subject.thumbnail.shape[1::-1]])
        plants = plants[framed.all(axis=1)]
        scale = math.sqrt(abs(np.linalg.det(linear)))
        plants = np.column_stack([moved(plants[:, :2], affine), plants[:, 2] * scale])
        plants = plants[((plants[:, :2] > 0) & (plants[:, :2] < side)).all(axis=1)]
        known = np.bool_(subject.plants is not None and len(plants) <= _MOST_PLANTS)
        return Overview._make([image, *pad_rows(plants[:_MOST_PLANTS], _MOST_PLANTS), known])

    def _lit(self, image: Image, rng: np.random.Generator) -> Image:
        strength, lamp_share = self._augmentation.camera, self._augmentation.lamp_share
        if rng.random() < lamp_share:
            return relight(recolour(image, strength / 2, rng), rng)
        return recolour(image, strength * rng.uniform(0.2, 1.2), rng) if strength else image


def _bare_spot(image: Image, plants: list[Circle], rng: np.random.Generator) -> Circle:
    """A place that is no plant's centre, as a false alarm of the finder would be."""
    spots = rng.uniform(0, image.shape[1::-1], (4, 2))
    radius = max(image.shape) * log_uniform(rng, 0.03, 0.5)

    def allure(spot: np.ndarray) -> float:
        if plants:
            return min(math.dist(spot, plant[:2]) / plant.radius for plant in plants)
        # Nothing is learned from a blank patch.
        return float(cv2.getRectSubPix(image, [math.ceil(radius)] * 2, spot.tolist()).std())

    x, y = max(spots, key=allure).tolist()
    return Circle(x, y, min([radius, *(math.dist((x, y), plant[:2]) for plant in plants)]))
