"""Whole photos of generated rosettes."""

import itertools
import math
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import PIL.Image

from leafjax.data.geometry import Shape, affine_between, moved, rotation, warp
from leafjax.data.textures import blend, blur, filled, log_uniform, noise, shaded, sometimes
from leafjax.errors import LeafjaxError
from leafjax.io.arrays import Image, Labels, Points
from leafjax.io.files import write_csv
from leafjax.io.masks import centres_of_labels
from leafjax.synthetic.backdrops import Pots, backdrop, card, cast_shadow
from leafjax.synthetic.foliage import LEAF_REACH, Sprite, paint
from leafjax.synthetic.habits import HABITS, Habit, grow

_EMPTY_SHARE, _TOUCHING_SHARE = 0.06, 0.16
_CARD_SHARE = 0.25
"""Of the scenes with no plant at all. A photo of a written card often starts a series."""
_SPRITE_SIDES = (160, 448)
_LEAST_RADIUS = 9
_LEAST_CONTRAST = 18
_BACKDROP_TRIES = 6
_LEAST_PIXELS = 3
"""For a leaf to be counted."""


class Rosette(NamedTuple):
    image: Image
    labels: Labels
    """The visible part of each leaf, with its petiole."""
    points: Points
    """The centroid of the visible part of each blade."""


class Scene(NamedTuple):
    image: Image
    labels: Labels
    """Of the main plant, if there is one."""
    points: Points
    neighbours: list[Points]
    """The leaf centres of each other plant, inside the frame or not."""


def generate_rosette(
    index: int, *, seed: int = 0, size: int = 256, habit: Habit | None = None
) -> Rosette:
    """One whole plant in the middle of a square. It depends on `seed` and `index` alone."""
    rng = np.random.default_rng([seed, index])
    pots = Pots(size * rng.uniform(0.47, 0.53, 2), size * rng.uniform(0.95, 1.2), in_tray=False)
    image, labels, points, _ = _scene(
        rng,
        (size, size),
        pots,
        size * rng.uniform(0.24, 0.42),
        empty=False,
        alone=True,
        habit=habit,
    )
    return Rosette(image, labels, points)


def generate_scene(rng: np.random.Generator, *, bare: bool = False) -> Scene:
    """Any photo that a user might bring: near or far, off centre, with neighbours, or empty.

    A bare one has no plant at all.
    """
    height = int(rng.integers(256, 480))
    shape = height, int(height * np.clip(rng.normal(1.05, 0.15), 0.75, 1.4))
    far = rng.random() < 0.14
    pitch = height * (log_uniform(rng, 0.17, 0.7) if far else log_uniform(rng, 0.75, 1.6))
    middle = np.array(shape[::-1]) * (
        0.5 + rng.normal(0, rng.choice([0.02, 0.06, 0.15]), 2).clip(-0.4, 0.4)
    )
    pots = Pots(middle, pitch, in_tray=rng.random() < (0.7 if far else 0.4))
    share = rng.uniform(0.2, 0.6) if rng.random() < 0.72 else log_uniform(rng, 0.035, 0.25)
    radius = max(_LEAST_RADIUS, min(pitch, 1.05 * height) * share)
    empty = bare or rng.random() < _EMPTY_SHARE
    alone = bare or rng.random() < (0.6 if empty else 0.15 if pots.in_tray else 0.8)
    touching = int(rng.choice([1, 1, 2])) * (not empty and rng.random() < _TOUCHING_SHARE)
    return _scene(rng, shape, pots, radius, empty=empty, alone=alone, touching=touching)


def write_rosettes(folder: Path | str, number: int, *, seed: int = 0, size: int = 256) -> None:
    """Fill a new folder with `images/`, `labels/`, `counts.csv` and `points.csv`."""
    folder = Path(folder)
    for name in ("images", "labels", "counts.csv", "points.csv"):
        if (folder / name).exists():
            raise LeafjaxError(f"{folder} has {name} already. Generated plants need a new folder.")
    (folder / "images").mkdir(parents=True)
    (folder / "labels").mkdir()
    counts: list[tuple[object, ...]] = [("image", "count")]
    points: list[tuple[object, ...]] = [("image", "x", "y")]
    for index in range(number):
        name, rosette = f"rosette{index:04d}.png", generate_rosette(index, seed=seed, size=size)
        PIL.Image.fromarray(rosette.image).save(folder / "images" / name)
        PIL.Image.fromarray(rosette.labels.astype(np.uint8)).save(folder / "labels" / name)
        counts.append((name, len(rosette.points)))
        points += [(name, x, y) for x, y in rosette.points.round(2).tolist()]
    write_csv(folder / "counts.csv", counts)
    write_csv(folder / "points.csv", points)


def _scene(
    rng: np.random.Generator,
    shape: Shape,
    pots: Pots,
    radius: float,
    *,
    empty: bool,
    alone: bool,
    touching: int = 0,
    habit: Habit | None = None,
) -> Scene:
    habits = list(HABITS.values())
    habit = habit or habits[rng.choice(len(habits), p=[each.share for each in habits])]
    leaves = grow(rng, habit)
    # No camera shows 30 leaves on a plant a few pixels wide.
    radius = max(radius, min(0.15 * len(leaves.angle) ** 2, 0.42 * min(shape)))
    side = int(np.clip(1.5 * radius / LEAF_REACH, *_SPRITE_SIDES))
    sprite = paint(rng, leaves, side)
    plants = _Plants(shape, sprite)
    middle = pots.middle + rng.normal(0, 0.03 * pots.pitch, 2).clip(-radius / 6, radius / 6)
    places = [] if alone else _neighbours(rng, shape, pots, radius)
    others = [(sprite, place, radius * rng.uniform(0.7, 1.15)) for place in places]
    for turn in rng.uniform(0, 2 * math.pi) + np.arange(touching) * rng.uniform(1.5, 4.7):
        own = sprite if rng.random() < 0.5 else paint(rng, grow(rng, habit), side)
        size = radius * rng.uniform(0.55, 1.05)
        gap = (radius + size) * rng.uniform(0.35, 0.85)
        others.append((own, middle + gap * np.array([math.cos(turn), math.sin(turn)]), size))

    on_top = [each for each in others[-4:] if rng.random() < 0.3]
    below = [each for each in others if not any(each is other for other in on_top)]
    neighbours = [plants.add(rng, *each) for each in below]
    if not empty:
        plants.add(rng, sprite, middle, radius, is_main=True)
    neighbours += [plants.add(rng, *each) for each in on_top]
    labels, points = plants.main_leaves()
    opacity = plants.opacity.astype(np.float32) / 255
    for _ in range(_BACKDROP_TRIES):
        behind = backdrop(rng, shape, pots, sprite.green, radius)
        # A plant that no one could see would teach a model to imagine plants.
        contrast = np.linalg.norm(cv2.mean(behind, plants.opacity)[:3] - sprite.green)
        if contrast > _LEAST_CONTRAST * (1 + 20 / radius):
            break
    if empty and alone and rng.random() < _CARD_SHARE:
        behind = card(rng, shape)
    behind = cast_shadow(rng, behind, opacity, radius)
    return Scene(_photograph(rng, blend(behind, plants.image, opacity)), labels, points, neighbours)


def _neighbours(
    rng: np.random.Generator, shape: Shape, pots: Pots, radius: float
) -> list[np.ndarray]:
    """The middles of other plants that reach into the frame."""
    pitch = max(min(pots.pitch, radius * rng.uniform(1.9, 9)), 1.75 * radius)
    pitch = max(pitch, min(pots.pitch, min(shape) / 2))
    steps = range(-math.ceil(max(shape) / pitch), math.ceil(max(shape) / pitch) + 1)
    places = np.array([place for place in itertools.product(steps, steps) if any(place)])
    middles = pots.middle[None] + pitch * (places + rng.normal(0, 0.04, places.shape))
    near = ((middles > -radius) & (middles < np.array([shape[::-1]]) + radius)).all(axis=1)
    return list(middles[near & (rng.random(len(middles)) < 0.85)])


class _Plants:
    """Turned and scaled sprites, laid over each other."""

    def __init__(self, shape: Shape, main: Sprite) -> None:
        self.image = filled(shape, main.green)
        self.opacity = np.zeros(shape, np.uint8)
        self._leaves = np.zeros((*shape, 2), np.uint8)
        """The main plant's labels and blades."""
        self._prepared: dict[int, tuple[np.ndarray, Points]] = {}

    def add(
        self,
        rng: np.random.Generator,
        sprite: Sprite,
        middle: np.ndarray,
        radius: float,
        *,
        is_main: bool = False,
    ) -> Points:
        """Returns its leaves' centres."""
        side = len(sprite.image)
        scale, turn = radius / (LEAF_REACH * side), rng.uniform(0, 2 * math.pi)
        affine = affine_between(np.full(2, side / 2), middle, scale * rotation(turn))
        if id(sprite) not in self._prepared:
            reduced = blur(np.dstack([sprite.image, sprite.opacity]), max(0.5, 0.4 / scale))
            self._prepared[id(sprite)] = reduced, centres_of_labels(sprite.blades)
        reduced, centres = self._prepared[id(sprite)]
        left, top = np.maximum(middle - 1.2 * radius, 0).astype(int)
        right, bottom = np.maximum(middle + 1.2 * radius + 1, 0).astype(int)
        box, inside = np.s_[top:bottom, left:right], affine - [[0, 0, left], [0, 0, top]]
        if (opacity := self.opacity[box]).size:
            copy = warp(reduced, inside, opacity.shape)
            cover = copy[..., 3]
            on_top = ((cover > 127) | (cover > opacity)).view(np.uint8)
            cv2.copyTo(cv2.cvtColor(copy, cv2.COLOR_RGBA2RGB), on_top, self.image[box])
            np.maximum(opacity, cover, out=opacity)
            if is_main:
                both = np.dstack([sprite.labels, sprite.blades])
                self._leaves[box] = warp(both, inside, opacity.shape, nearest=True)
            else:
                self._leaves[box][cover > 127] = 0
        return moved(centres, affine)

    def main_leaves(self) -> tuple[Labels, Points]:
        labels, blades = np.moveaxis(self._leaves, -1, 0)
        counts = np.bincount(blades.ravel(), minlength=256)[1:] >= _LEAST_PIXELS
        numbers = np.append(0, np.cumsum(counts) * counts).astype(np.uint8)
        return numbers[labels].astype(np.int32), centres_of_labels(numbers[blades])


def _photograph(rng: np.random.Generator, image: Image) -> Image:
    """Uneven light, a soft or sharpened lens, and a noisy sensor."""
    shape = image.shape[:2]
    light = 1 + rng.uniform(0, 0.13) * noise(rng, shape, shape[0] * rng.uniform(0.3, 1))
    image = shaded(blur(image, log_uniform(rng, 0.3, 1.4)), light)
    if strength := sometimes(rng, 0.3, 0.3, 1.5):
        image = cv2.addWeighted(image, 1 + strength, blur(image, 1.2), -strength, 0)
    grain = cv2.merge([noise(rng, shape, 1.5) for _ in range(3)])
    return cv2.addWeighted(image, 1, grain, log_uniform(rng, 0.5, 5), 0, dtype=cv2.CV_8U)
