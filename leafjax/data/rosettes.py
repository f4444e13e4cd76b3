"""Generated top views of potted rosettes, with exact leaf masks."""

import math
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import PIL.Image

from leafjax.data.masks import Labels, centres_of_labels
from leafjax.data.sample import Image, Points
from leafjax.files import write_csv

_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_LEAVES = (3, 16)
_LEAST_VISIBLE_SHARE = 0.35
_SUBPIXEL_BITS = 4


class Rosette(NamedTuple):
    image: Image
    labels: Labels
    """The visible part of each leaf's blade."""
    points: Points
    """The centroid of each of those."""


class _Leaf(NamedTuple):
    outline: Points
    midrib: Points
    """From the middle of the rosette to near the tip."""
    colour: np.ndarray


def generate_rosette(index: int, *, seed: int = 0, size: int = 256) -> Rosette:
    """The plant depends on `seed` and `index` alone."""
    rng = np.random.default_rng([seed, index])
    image, labels = _pot(rng, size), np.zeros((size, size), np.int32)
    stroke = max(1, round(size / 160))
    for label, leaf in enumerate(_drop_hidden(_leaves(rng, size), size), 1):
        outline, midrib = _fixed_point(leaf.outline), _fixed_point(leaf.midrib)
        dark, plain, light = ((leaf.colour * gain).tolist() for gain in (0.55, 1, 1.25))
        cv2.polylines(image, [midrib], False, light, stroke, cv2.LINE_AA, _SUBPIXEL_BITS)
        cv2.fillPoly(image, [outline], plain, cv2.LINE_AA, _SUBPIXEL_BITS)
        cv2.polylines(image, [outline], True, dark, 1, cv2.LINE_AA, _SUBPIXEL_BITS)
        cv2.polylines(image, [midrib[1:]], False, light, 1, cv2.LINE_AA, _SUBPIXEL_BITS)
        cv2.fillPoly(labels, [outline], (label,), cv2.LINE_8, _SUBPIXEL_BITS)
    lit = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 0.8)) * _texture(rng, size, 6, 0.08)
    noisy = lit * rng.uniform(0.8, 1.2) + rng.normal(0, 2.5, lit.shape)
    return Rosette(np.clip(noisy, 0, 255).astype(np.uint8), labels, centres_of_labels(labels))


def write_rosettes(folder: Path | str, number: int, *, seed: int = 0, size: int = 256) -> None:
    """Fill a new folder with `images/`, `labels/`, `counts.csv` and `points.csv`."""
    folder = Path(folder)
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


def _leaves(rng: np.random.Generator, size: int) -> list[_Leaf]:
    """Oldest and longest first, so that young leaves lie on top."""
    number = int(rng.integers(*_LEAVES, endpoint=True))
    middle = size * rng.uniform(0.45, 0.55, 2)
    radius = size * rng.uniform(0.7, 1.0) * (0.2 + 0.22 * number / _LEAVES[1])
    green = rng.uniform([55, 105, 25], [115, 165, 70])
    first_angle, roundness = rng.uniform(0, 2 * math.pi), rng.uniform(0.22, 0.36)
    turn = np.linspace(0, 2 * math.pi, 32, endpoint=False)
    leaves = []
    for rank in range(number):
        age = 1 - rank / number
        length = radius * (0.15 + 0.85 * age) * rng.uniform(0.9, 1.0)
        stalk = length * (0.15 + 0.3 * age)
        along = stalk + (length - stalk) * (1 + np.cos(turn)) / 2
        across = (length - stalk) * roundness * np.sin(turn) * (1 + 0.2 * np.cos(turn))
        angle = first_angle + rank * _GOLDEN_ANGLE + rng.normal(0, 0.1)
        axis = np.array([math.cos(angle), math.sin(angle)])
        leaves.append(
            _Leaf(
                outline=middle + np.outer(along, axis) + np.outer(across, [-axis[1], axis[0]]),
                midrib=middle + np.outer([0, stalk, 0.85 * length], axis),
                colour=green * (1.15 - 0.3 * age) * rng.uniform(0.93, 1.07),
            )
        )
    return leaves


def _drop_hidden(leaves: list[_Leaf], size: int) -> list[_Leaf]:
    """A leaf that no one could see would make the count unfair."""
    covered, kept = np.zeros((size, size), bool), []
    for leaf in reversed(leaves):
        blade = np.zeros((size, size), np.uint8)
        cv2.fillPoly(blade, [_fixed_point(leaf.outline)], (1,), cv2.LINE_8, _SUBPIXEL_BITS)
        if blade[~covered].sum() > _LEAST_VISIBLE_SHARE * blade.sum():
            covered |= blade > 0
            kept.append(leaf)
    return kept[::-1]


def _pot(rng: np.random.Generator, size: int) -> Image:
    soil = rng.uniform(35, 80) * np.array([1.15, 0.95, 0.78]) * _texture(rng, size, size // 3, 0.25)
    image = np.clip(soil, 0, 255).astype(np.uint8)
    for x, y, grey in rng.integers([0, 0, 110], [size, size, 210], (rng.integers(size // 3), 3)):
        cv2.circle(image, (int(x), int(y)), round(size / 256), [int(grey)] * 3, -1, cv2.LINE_AA)
    offsets = np.abs(np.linspace(-1, 1, size)) ** (power := rng.choice([2, 6]))
    distance = np.add.outer(offsets, offsets) ** (1 / power)
    image[distance > 0.93] = rng.uniform(30, 130) * rng.uniform(0.9, 1.1, 3)
    image[distance > 1.0] = rng.uniform(120, 220)
    return image


def _texture(rng: np.random.Generator, size: int, cells: int, strength: float) -> np.ndarray:
    coarse = 1 + strength * rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC)[..., None]


def _fixed_point(points: Points) -> np.ndarray:
    return np.round((points - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
