"""Candidate classes from the paper's self-trained network, each restated as a rule on colour."""

import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from leafjax.data.geometry import rescale
from leafjax.io.arrays import Image
from leafjax.models.autocount.colour_probe import Probe, fit_probe, organ_mask, respond
from leafjax.models.autocount.mask_search import Mask
from leafjax.models.autocount.prediction import working_scale
from leafjax.models.autocount.sampling import TileSample
from leafjax.models.autocount.self_training import class_probabilities, self_train, superpixel_batch
from leafjax.models.autocount.splitting import objects
from leafjax.models.autocount.thresholds import ColourClass, Thresholds
from leafjax.models.counter import Readers
from leafjax.nn.backbones import Variables

SMALLEST_SIDE = 64
_PREVIEW_SMOOTHING = 0.2
_PILOT_PIXELS = 500_000
_LEAST_PILOT_SCALE = 0.4
_TILES, _TILE_SIDE = 10, 320
_BATCHES, _WINDOWS, _SEGMENTS = 2, 16, 200
_LEAST_SHARE = 0.001
_RARE_SHARE, _PURE = 0.02, 0.85
_WORST_CREEP = 0.2
"""Of a class's unlikeness, when it is fitted again."""
_FEWEST_OBJECTS = 8
_LEAST_RADIUS = 2.5
_MOST_COVER = 0.3


class Likeness(NamedTuple):
    """Whether a mask looks like separate organs of one kind. By area, so that specks cannot win."""

    radius: float
    """Of a disc as large as an organ that stands alone."""
    number: int
    """Of the objects that are no crumbs."""
    cover: float
    spread: float
    """The size of the object at the upper quartile of the area over that at the lower."""
    crumbs: float
    """The share of the objects that are far smaller than an organ."""

    @property
    def unlikeness(self) -> float:
        """Under 1 for organs. Clumps widen the spread too, but only a texture sheds crumbs."""
        return self.spread / 6.6 + self.crumbs / 0.66

    @property
    def doubt(self) -> str | None:
        if self.cover > _MOST_COVER:
            return f"it covers {self.cover:.0%} of the ground"
        if self.number < _FEWEST_OBJECTS:
            return "it forms too few objects to judge"
        if self.radius < _LEAST_RADIUS:
            return "it is made of specks"
        if self.unlikeness > 1:
            return "its objects are of all sizes"
        return None


def measure(mask: Mask) -> Likeness:
    areas = np.sort(objects(mask)[1])
    if not len(areas):
        return Likeness(1.0, 0, 0.0, math.inf, 1.0)
    lower, upper = areas[np.searchsorted(np.cumsum(areas) / areas.sum(), [0.25, 0.75])].tolist()
    number = int(np.sum(areas > 0.25 * lower))
    crumbs = 1 - number / np.sum(areas > 0.02 * lower)
    return Likeness(
        math.sqrt(lower / math.pi), number, float(mask.mean()), upper / lower, float(crumbs)
    )


class ColourCandidate(NamedTuple):
    organs: ColourClass
    likeness: Likeness


def sample_tiles(images: Readers, scale: float | None = None) -> TileSample:
    """With no `scale` yet, at the one that gives the first image half a megapixel."""
    chosen = np.unique(np.linspace(0, len(images) - 1, _TILES).round().astype(int))
    each, tiles = math.ceil(_TILES / len(chosen)), []
    for turn, index in enumerate(chosen):
        image = images[index]()
        if scale is None:
            fitting = math.sqrt(_PILOT_PIXELS / (image.shape[0] * image.shape[1]))
            scale = min(max(fitting, _LEAST_PILOT_SCALE), 1.0)
        tiles += _tiles(rescale(image, scale), each, turn)
    assert scale is not None
    height, width = np.min([tile.shape[:2] for tile in tiles], axis=0)
    return TileSample([tile[:height, :width] for tile in tiles], scale)


def _tiles(image: Image, number: int, turn: int) -> list[Image]:
    rows, columns = (max(1, round(side / _TILE_SIDE)) for side in image.shape[:2])
    grid = [
        t for strip in np.array_split(image, rows) for t in np.array_split(strip, columns, axis=1)
    ]
    return [
        grid[index].copy() for index in np.random.default_rng(turn).permutation(len(grid))[:number]
    ]


def train(sample: TileSample, seed: int) -> Variables:
    """Each batch mixes windows of many images, so that its statistics are the folder's."""
    rng, shape = np.random.default_rng(seed), np.array(sample.tiles[0].shape[:2])
    side, tiles = min(SMALLEST_SIDE, *shape), itertools.cycle(sample.tiles)

    def window() -> Image:
        top, left = rng.integers(shape - side + 1)
        return next(tiles)[top : top + side, left : left + side]

    windows = (window() for _ in range(_BATCHES * _WINDOWS))
    groups = itertools.batched(windows, _WINDOWS)
    batches = [superpixel_batch([*each], _SEGMENTS) for each in groups]
    return self_train(itertools.cycle(batches), seed, least_share=_LEAST_SHARE)


def candidates(variables: Variables, sample: TileSample) -> list[ColourCandidate]:
    """The network's classes, the most organ-like first."""
    each = (class_probabilities(variables, tile, own_statistics=False) for tile in sample.tiles)
    labels = np.vstack([probabilities.argmax(axis=-1) for probabilities in each])
    present = np.flatnonzero(np.bincount(labels.ravel()) > _LEAST_SHARE * labels.size).tolist()
    found = _ranked(_candidate(label, labels == label, sample) for label in present)
    if found and not found[0].organs.doubt:
        return found
    # The network lumps sparse organs with something common, so try each class's rarest colours.
    rare = _rarest_colours(np.vstack(sample.tiles))
    cores = _ranked(_candidate(label, rare & (labels == label), sample, _PURE) for label in present)
    passing = {core.organs.label: core for core in cores if not core.organs.doubt}
    return _ranked([*passing.values(), *(c for c in found if c.organs.label not in passing)])


def _ranked(found: Iterable[ColourCandidate | None]) -> list[ColourCandidate]:
    return sorted(filter(None, found), key=lambda c: (bool(c.organs.doubt), c.likeness.unlikeness))


def _rarest_colours(image: Image) -> Mask:
    colours = image.reshape(-1, 3).astype(np.float32)
    colours -= colours.mean(axis=0, keepdims=True)
    distance = np.sum(colours @ np.linalg.inv(np.cov(colours.T) + np.eye(3)) * colours, axis=1)
    return (distance > np.quantile(distance, 1 - _RARE_SHARE)).reshape(image.shape[:2])


def candidate_like(colours: np.ndarray, sample: TileSample) -> ColourCandidate | None:
    """A class grown from the pixels that come nearest to these colours."""
    stack = cv2.GaussianBlur(np.vstack(sample.tiles), (0, 0), 1).astype(np.float32)
    distance = np.min([np.linalg.norm(stack - c[None, None], axis=-1) for c in colours], axis=0)
    return _candidate(None, distance <= np.quantile(distance, _RARE_SHARE), sample)


def _candidate(
    label: int | None, pixels: Mask, sample: TileSample, level: float = 0.5
) -> ColourCandidate | None:
    stack = np.vstack(sample.tiles)
    probe = fit_probe(stack, organ_mask(pixels.astype(np.float32)), level)
    return None if probe is None else _measured(label, probe, stack, sample.scale)


def _measured(label: int | None, probe: Probe, stack: Image, scale: float) -> ColourCandidate:
    likeness = measure(organ_mask(respond(probe, stack)))
    organs = ColourClass(
        label=label,
        probe=probe,
        radius=likeness.radius / scale,
        smoothing=_PREVIEW_SMOOTHING,
        doubt=likeness.doubt,
    )
    return ColourCandidate(organs, likeness)


def settled(
    organs: ColourClass, images: Readers, thresholds: Thresholds
) -> tuple[ColourClass, TileSample]:
    """Fitted again at its own scale, where the photos' resolution no longer shows."""
    sample = sample_tiles(images, working_scale(organs.radius, thresholds))
    stack = np.vstack(sample.tiles)
    probe = fit_probe(stack, organ_mask(respond(organs.probe, stack))) or organs.probe
    before, after = (_measured(organs.label, p, stack, sample.scale) for p in (organs.probe, probe))
    crept = after.likeness.unlikeness > before.likeness.unlikeness + _WORST_CREEP
    again = (before if crept else after).organs
    return again.model_copy(update={"doubt": organs.doubt}), sample
