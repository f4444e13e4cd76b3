"""Training examples for the fused counter: a close-up and a thumbnail of one photo."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from leafjax.data.augment import AugmentConfig, random_linear
from leafjax.data.canvas import pad_rows, resize
from leafjax.data.cutouts import Mask, plant_mask, transplant
from leafjax.data.generated.pool import stored_scene
from leafjax.data.generated.textures import log_uniform
from leafjax.data.images import read_image
from leafjax.data.kept import Kept
from leafjax.data.lighting import degrade, recolour
from leafjax.data.sample import Image, Points, Sample
from leafjax.data.views import (
    Plant,
    close_up,
    moved,
    plant_around,
    surroundings,
    to_closeup,
    transformed,
)
from leafjax.models.fused import FusedConfig
from leafjax.models.inputs import OUTSIDE, Batch, Overview

GENERATED = -1
"""The position given for an example that is none of the samples."""
_MOST_PLANTS = 48
_MOST_GENERATED_LEAVES = 40
_BARE_SCENES = 2000
_REACH = 2.0
_CENTRE_JITTER = 0.25
"""Of the radius, for each unit of zoom."""


class _Subject(NamedTuple):
    """A photo cut down to what its examples need."""

    thumbnail: Image
    plants: list[Plant] | None
    """In the thumbnail's pixels. None where they are not known."""
    near: Image
    plant: Plant
    points: Points | None
    """Like `plant`, in the pixels of `near`."""
    leaves: int


class CloseUps:
    """Makes example after example."""

    def __init__(
        self,
        samples: Sequence[Sample],
        network: FusedConfig,
        augmentation: AugmentConfig,
    ) -> None:
        self._samples, self._real = samples, Kept(self._read)
        self._network, self._augmentation = network, augmentation
        dots = (len(sample.points) for sample in samples if sample.points is not None)
        self._most_points = max(_MOST_GENERATED_LEAVES, max(dots, default=0))

    def __call__(self, index: int, rng: np.random.Generator) -> tuple[int, Batch]:
        config = self._augmentation
        if rng.random() < config.generated_share:
            image, points, others = stored_scene(int(rng.integers(config.generated_scenes)))
            subject = self._subject(image, points, len(points), None, others, rng)
            return GENERATED, self._example(subject, rng)
        subject, mask = self._real(index)
        if mask is not None and rng.random() < config.transplanted_share:
            backdrop = stored_scene(int(rng.integers(_BARE_SCENES)), bare=True).image
            plant = recolour(subject.near, config.camera, rng)
            subject = subject._replace(near=transplant(plant, mask, subject.plant, backdrop, rng))
        return index, self._example(subject, rng)

    def _read(self, index: int) -> tuple[_Subject, Mask | None]:
        sample, rng = self._samples[index], np.random.default_rng(index)
        image = read_image(sample.file)
        located = None if sample.circle is None else Plant(*sample.circle)
        subject = self._subject(image, sample.points, sample.count or 0, located, [], rng)
        subject = subject._replace(near=subject.near.copy())  # a view would keep the whole photo
        if (
            subject.points is None
            or not len(subject.points)
            or not self._augmentation.transplanted_share
        ):
            return subject, None
        return subject, plant_mask(subject.near, subject.points, subject.plant)

    def _subject(
        self,
        image: Image,
        points: Points | None,
        count: int,
        located: Plant | None,
        others: list[Plant],
        rng: np.random.Generator,
    ) -> _Subject:
        plant = None if points is None else plant_around(points)
        if plant is None and points is not None and len(points):
            plant = Plant(points[0, 0], points[0, 1], min(image.shape[:2]) / 4)
        plants = None if points is None else ([plant] if plant else []) + others
        plant = plant or located or _bare_spot(image, others, rng)
        near, affine = surroundings(image, plant, self._network.closeup, reach=_REACH)
        thumbnail = resize(image, self._network.input)
        shrink = np.eye(2, 3) * thumbnail.shape[0] / image.shape[0]
        return _Subject(
            thumbnail,
            None if plants is None else [transformed(each, shrink) for each in plants],
            near,
            transformed(plant, affine),
            None if points is None else moved(points, affine),
            count,
        )

    def _example(self, subject: _Subject, rng: np.random.Generator) -> Batch:
        config, closeup = self._augmentation, self._network.closeup
        tilt = np.diag(np.exp(config.zoom * rng.normal(0, 0.25, 2)))
        placing = subject.plant.placing(random_linear(config, rng) @ tilt)
        placing[:, 2] += subject.plant.radius * _CENTRE_JITTER * config.zoom * rng.normal(size=2)
        image = close_up(self._lit(subject.near, rng), placing, closeup)
        points = to_closeup(
            np.zeros((0, 2)) if subject.points is None else subject.points, placing, closeup
        )
        fields: dict[str, Any] = {
            "images": degrade(image, config.camera, rng) if config.camera else image,
            "extents": np.full(2, closeup.side, np.int32),
            "counts": np.float32(subject.leaves),
            "points": pad_rows(points, self._most_points),
            "present": np.arange(self._most_points) < len(points),
            "dotted": np.bool_(subject.points is not None),
        }
        return Batch(**fields, overview=self._overview(subject, rng))

    def _overview(self, subject: _Subject, rng: np.random.Generator) -> Overview:
        config, side = self._augmentation, self._network.input.long_side
        linear = random_linear(
            config.model_copy(update={"warped_share": config.warped_share / 2}), rng
        )
        middle = side * (0.5 + 0.3 * config.zoom * rng.normal(size=2))
        affine = np.column_stack([linear, middle - linear @ subject.thumbnail.shape[1::-1] / 2])
        # OpenCV puts the origin in the middle of the first pixel.
        pixelwise = np.column_stack([linear, affine @ [0.5, 0.5, 1] - 0.5])
        image = cv2.warpAffine(
            self._lit(subject.thumbnail, rng), pixelwise, (side, side), borderValue=OUTSIDE
        )
        plants = np.reshape(subject.plants or [], (-1, 3))
        framed = (plants[:, :2] > 0) & (plants[:, :2] < [subject.thumbnail.shape[1::-1]])
        plants = plants[framed.all(axis=1)]
        scale = math.sqrt(abs(np.linalg.det(linear)))
        plants = np.column_stack([moved(plants[:, :2], affine), plants[:, 2] * scale])
        plants = plants[((plants[:, :2] > 0) & (plants[:, :2] < side)).all(axis=1)]
        fields: dict[str, Any] = {
            "plants": pad_rows(plants[:_MOST_PLANTS], _MOST_PLANTS),
            "present": np.arange(_MOST_PLANTS) < len(plants),
            "known": np.bool_(subject.plants is not None and len(plants) <= _MOST_PLANTS),
        }
        return Overview(image, **fields)  # type: ignore[arg-type]

    def _lit(self, image: Image, rng: np.random.Generator) -> Image:
        strength = self._augmentation.camera
        return recolour(image, strength * rng.uniform(0.2, 1.2), rng) if strength else image


def _bare_spot(image: Image, plants: list[Plant], rng: np.random.Generator) -> Plant:
    """A place that is no plant's centre, as a false alarm of the finder would be."""
    spots = rng.uniform(0, image.shape[1::-1], (4 if plants else 1, 2))
    clearance = [
        min((math.dist(spot, p[:2]) / p.radius for p in plants), default=0) for spot in spots
    ]
    x, y = spots[np.argmax(clearance)].tolist()
    radius = max(image.shape) * log_uniform(rng, 0.03, 0.5)
    return Plant(x, y, min([radius, *(math.dist((x, y), plant[:2]) for plant in plants)]))
