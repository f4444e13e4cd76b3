"""The default procedure's fit: sample the folder, train, and weigh each class as the organs."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from leafjax.data.canvas import rescale
from leafjax.data.sample import Image
from leafjax.models.network import Variables
from leafjax.models.segmenter import ColourClass
from leafjax.unlabelled.colour_probe import Probe, fit_probe, organ_mask, respond
from leafjax.unlabelled.likeness import Likeness, measure
from leafjax.unlabelled.masks import Mask
from leafjax.unlabelled.organ_scale import SMOOTHINGS, evenest_smoothing, working_scale
from leafjax.unlabelled.self_training import class_probabilities, lesson, self_train

Readers = Sequence[Callable[[], Image]]

SMALLEST_SIDE = 64
_PILOT_PIXELS = 500_000
_LEAST_PILOT_SCALE = 0.4
_TILES, _TILE_SIDE = 10, 320
_LESSONS, _CROPS, _SEGMENTS = 2, 16, 200
_LEAST_SHARE = 0.001
_RARE_SHARE, _PURE = 0.02, 0.85
_WORST_CREEP = 0.2
"""Of a class's unlikeness, when it is fitted again."""


class Survey(NamedTuple):
    tiles: list[Image]
    """Of one shape, from all over the folder."""
    scale: float


class Candidate(NamedTuple):
    organs: ColourClass
    likeness: Likeness


def survey(images: Readers, scale: float | None = None) -> Survey:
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
    return Survey([tile[:height, :width] for tile in tiles], scale)


def _tiles(image: Image, number: int, turn: int) -> list[Image]:
    rows, columns = (max(1, round(side / _TILE_SIDE)) for side in image.shape[:2])
    grid = [
        t for strip in np.array_split(image, rows) for t in np.array_split(strip, columns, axis=1)
    ]
    return [
        grid[index].copy() for index in np.random.default_rng(turn).permutation(len(grid))[:number]
    ]


def train(sample: Survey, seed: int) -> Variables:
    """Each batch mixes crops of many images, so that its statistics are the folder's."""
    rng, shape = np.random.default_rng(seed), np.array(sample.tiles[0].shape[:2])
    side, tiles = min(SMALLEST_SIDE, *shape), itertools.cycle(sample.tiles)

    def crop() -> Image:
        top, left = rng.integers(shape - side + 1)
        return next(tiles)[top : top + side, left : left + side]

    lessons = [lesson((crop() for _ in range(_CROPS)), _SEGMENTS) for _ in range(_LESSONS)]
    return self_train(itertools.cycle(lessons), seed, least_share=_LEAST_SHARE)


def candidates(variables: Variables, sample: Survey) -> list[Candidate]:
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


def _ranked(found: Iterable[Candidate | None]) -> list[Candidate]:
    return sorted(filter(None, found), key=lambda c: (bool(c.organs.doubt), c.likeness.unlikeness))


def _rarest_colours(image: Image) -> Mask:
    colours = image.reshape(-1, 3).astype(np.float32)
    colours -= colours.mean(axis=0, keepdims=True)
    distance = np.sum(colours @ np.linalg.inv(np.cov(colours.T) + np.eye(3)) * colours, axis=1)
    return (distance > np.quantile(distance, 1 - _RARE_SHARE)).reshape(image.shape[:2])


def candidate_like(colours: np.ndarray, sample: Survey) -> Candidate | None:
    """A class grown from the pixels that come nearest to these colours."""
    mosaic = cv2.GaussianBlur(np.vstack(sample.tiles), (0, 0), 1).astype(np.float32)
    distance = np.min([np.linalg.norm(mosaic - c[None, None], axis=-1) for c in colours], axis=0)
    return _candidate(None, distance <= np.quantile(distance, _RARE_SHARE), sample)


def _candidate(
    label: int | None, pixels: Mask, sample: Survey, level: float = 0.5
) -> Candidate | None:
    mosaic = np.vstack(sample.tiles)
    probe = fit_probe(mosaic, organ_mask(pixels.astype(np.float32)), level)
    return None if probe is None else _measured(label, probe, mosaic, sample.scale)


def _measured(label: int | None, probe: Probe, mosaic: Image, scale: float) -> Candidate:
    likeness = measure(organ_mask(respond(probe, mosaic)))
    organs = ColourClass(
        label=label,
        probe=probe,
        radius=likeness.radius / scale,
        smoothing=SMOOTHINGS[1],
        doubt=likeness.doubt,
    )
    return Candidate(organs, likeness)


def settle(organs: ColourClass, images: Readers) -> ColourClass:
    """Fit the chosen class again at its own scale, where the photos' resolution no longer shows."""
    sample = survey(images, working_scale(organs.radius))
    mosaic = np.vstack(sample.tiles)
    probe = fit_probe(mosaic, organ_mask(respond(organs.probe, mosaic))) or organs.probe
    before, after = (
        _measured(organs.label, p, mosaic, sample.scale) for p in (organs.probe, probe)
    )
    crept = after.likeness.unlikeness > before.likeness.unlikeness + _WORST_CREEP
    again = (before if crept else after).organs
    smoothing = evenest_smoothing(
        [respond(again.probe, t) for t in sample.tiles], again.radius * sample.scale
    )
    return again.model_copy(update={"smoothing": smoothing, "doubt": organs.doubt})
