"""Training examples for the fused counter: a close-up and a thumbnail of one photo."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from leafjax.data.augment import AugmentConfig, degrade, random_linear, recolour
from leafjax.data.batch import Cache, Example, pad_rows
from leafjax.data.dataset import CheckedSample, Dataset
from leafjax.data.geometry import Circle, affine_between, moved, plant_around, resize, warp
from leafjax.data.textures import log_uniform
from leafjax.errors import LeafjaxError
from leafjax.io.arrays import OUTSIDE, Image, Points
from leafjax.io.images import read_image
from leafjax.iteration import in_threads
from leafjax.models.folder import load_model, start_folder
from leafjax.models.rosette.backgrounds import Opacity, plant_mask, transplant
from leafjax.models.rosette.closeups import close_up, surroundings, to_closeup
from leafjax.models.rosette.counter import FusedCounter
from leafjax.models.rosette.losses import Overview
from leafjax.synthetic.pool import stored_scene

_MOST_PLANTS = 48
_MOST_GENERATED_LEAVES = 40
_BARE_SCENES = 2000
_REACH = 2.0
_CENTRE_JITTER = 0.25
"""Of the radius, for each unit of zoom."""


class _Subject(NamedTuple):
    """A photo cut down to what its examples need."""

    thumbnail: Image
    plants: list[Circle] | None
    """In the thumbnail's pixels. None where they are not known."""
    near: Image
    plant: Circle
    points: Points | None
    """Like `plant`, in the pixels of `near`."""
    leaves: int


class CloseUps:
    def __init__(
        self, samples: Dataset, counter: FusedCounter, augmentation: AugmentConfig
    ) -> None:
        self.samples, self._real = samples, Cache(self._read)
        self._counter, self._augmentation = counter, augmentation
        self.shape = counter.closeup.side, counter.closeup.side
        self.most_points = max(_MOST_GENERATED_LEAVES, *(len(sample.dots) for sample in samples))

    def __call__(self, index: int, rng: np.random.Generator) -> Example:
        config = self._augmentation
        if rng.random() < config.generated_share:
            image, points, others = stored_scene(int(rng.integers(config.generated_scenes)))
            subject = self._subject(image, points, len(points), None, others, rng)
            return self._example(subject, rng)._replace(is_generated=True)
        subject, mask = self._real(index)
        if mask is not None and rng.random() < config.transplanted_share:
            backdrop = stored_scene(int(rng.integers(_BARE_SCENES)), bare=True).image
            plant = recolour(subject.near, config.camera, rng)
            subject = subject._replace(near=transplant(plant, mask, subject.plant, backdrop, rng))
        return self._example(subject, rng)

    def _read(self, index: int) -> tuple[_Subject, Opacity | None]:
        sample, rng = self.samples[index], np.random.default_rng(index)
        image = read_image(sample.file)
        subject = self._subject(image, sample.points, sample.count or 0, sample.circle, [], rng)
        subject = subject._replace(near=subject.near.copy())  # a view would keep the whole photo
        if not (len(sample.dots) and self._augmentation.transplanted_share):
            return subject, None
        assert subject.points is not None
        return subject, plant_mask(subject.near, subject.points, subject.plant)

    def _subject(
        self,
        image: Image,
        points: Points | None,
        count: int,
        located: Circle | None,
        others: list[Circle],
        rng: np.random.Generator,
    ) -> _Subject:
        plant = None if points is None else plant_around(points)
        if plant is None and points is not None and len(points):
            plant = Circle(points[0, 0], points[0, 1], min(image.shape[:2]) / 4)
        plants = None if points is None else ([plant] if plant else []) + others
        plant = plant or located or _bare_spot(image, others, rng)
        near, affine = surroundings(image, plant, self._counter.closeup, reach=_REACH)
        thumbnail = resize(image, self._counter.input)
        shrink = np.eye(2, 3) * thumbnail.shape[0] / image.shape[0]
        return _Subject(
            thumbnail,
            None if plants is None else [each.moved(shrink) for each in plants],
            near,
            plant.moved(affine),
            None if points is None else moved(points, affine),
            count,
        )

    def _example(self, subject: _Subject, rng: np.random.Generator) -> Example:
        config, closeup = self._augmentation, self._counter.closeup
        tilt = np.diag(np.exp(config.zoom * rng.normal(0, 0.25, 2)))
        affine = subject.plant.affine(random_linear(config, rng) @ tilt)
        affine[:, 2] += subject.plant.radius * _CENTRE_JITTER * config.zoom * rng.normal(size=2)
        image = close_up(self._lit(subject.near, rng), affine, closeup)
        return Example(
            degrade(image, config.camera, rng) if config.camera else image,
            subject.leaves,
            None if subject.points is None else to_closeup(subject.points, affine, closeup),
            self._overview(subject, rng),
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
        strength = self._augmentation.camera
        return recolour(image, strength * rng.uniform(0.2, 1.2), rng) if strength else image


def _bare_spot(image: Image, plants: list[Circle], rng: np.random.Generator) -> Circle:
    """A place that is no plant's centre, as a false alarm of the finder would be."""
    spots = rng.uniform(0, image.shape[1::-1], (4 if plants else 1, 2))
    clearance = [
        min((math.dist(spot, p[:2]) / p.radius for p in plants), default=0) for spot in spots
    ]
    x, y = spots[np.argmax(clearance)].tolist()
    radius = max(image.shape) * log_uniform(rng, 0.03, 0.5)
    return Circle(x, y, min([radius, *(math.dist((x, y), plant[:2]) for plant in plants)]))


def with_plants_located(dataset: Dataset, start: str | None) -> Dataset:
    """A close-up needs the plant's place. Where no dots give it, the starting model finds it."""
    if not (undotted := [sample for sample in dataset if sample.points is None]):
        return dataset
    model = None if start is None else load_model(start_folder(start))
    if model is None or (search := model.counter.plant_search(model.variables)) is None:
        raise LeafjaxError(
            f"{undotted[0].name} has a count but no dots, so a trained model has to find its "
            "plant. Pass --config.train.start=rosette."
        )

    def locate(sample: CheckedSample) -> CheckedSample:
        if sample.points is not None:
            return sample
        return dataclasses.replace(sample, circle=search.main_plants([read_image(sample.file)])[0])

    return list(in_threads(locate, dataset))
