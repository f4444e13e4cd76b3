"""Candidate classes from DINOv2's features, at every scale that the photos allow."""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from leafjax.data.geometry import rescale
from leafjax.io.arrays import Image
from leafjax.iteration import in_threads
from leafjax.models.autocount import objective
from leafjax.models.autocount.feature_probe import Cells, Guide, Probes, enlarged
from leafjax.models.autocount.mask_search import Activation
from leafjax.models.autocount.objective import Terms
from leafjax.models.autocount.sampling import TileSample, mosaic
from leafjax.models.features import features_of
from leafjax.nn.backbones import Variables
from leafjax.nn.backbones.vit import STRIDE, ViTBackbone

SCALES = tuple(2.0**-n for n in range(-1, 6))
TILES, SETTLING_TILES = 24, 48
CELL = 4
"""Pixels of a response to a cell of the features."""
_CLUSTERS = (8, 20)
"""Few keep a varied organ whole, and many give a rare one a class."""
_EXAMPLE_SHARES = (0.005, 0.02, 0.06, 0.15)
_RADII = (0.8 * CELL, 3.0 * CELL)
"""Objects outside these are seen better at another scale."""
_SAME_CLASS = 0.8
_LEAST_KEPT = 0.5


class Level(NamedTuple):
    """The folder at one scale."""

    sample: TileSample
    cells: Cells
    guides: list[Guide]

    def responses(self, probe: Probes) -> list[Activation]:
        pairs = zip(self.guides, self.cells.tiles, strict=True)
        cells = ((guide, probe(tile)[..., 0]) for guide, tile in pairs)
        return [guide(enlarged(own, CELL, [CELL * n for n in own.shape])) for guide, own in cells]

    def members_by(self, respond: Callable[[Image], Activation]) -> np.ndarray:
        """Which cells a class of pixels holds."""
        masks = ((respond(tile) > 0.5).astype(np.float32) for tile in self.sample.tiles)
        return np.concatenate([rescale(mask, 1 / STRIDE).ravel() for mask in masks]) > 0.25


class FeatureCandidate(NamedTuple):
    probe: Probes
    level: Level
    terms: Terms

    @property
    def radius(self) -> float:
        """In the photos' pixels."""
        return self.terms.radius * STRIDE / CELL / self.level.sample.scale

    def holds_examples(self) -> bool:
        """A click is seldom exact, so the response within half a cell of it counts."""
        spots = (self.level.sample.examples * CELL / STRIDE - 0.5).tolist()
        pairs = zip(self.level.responses(self.probe), spots, strict=False)
        tops = [cv2.getRectSubPix(each, (CELL + 1,) * 2, spot).max() for each, spot in pairs]
        return bool(np.mean(np.array(tops) > 0.5) > 0.5)


def level_of(backbone: ViTBackbone, variables: Variables, sample: TileSample) -> Level:
    tiles = list(in_threads(functools.partial(features_of, backbone, variables), sample.tiles, 2))
    guides = [Guide(rescale(tile, CELL / STRIDE), CELL) for tile in sample.tiles]
    return Level(sample, Cells(tiles, backbone.width), guides)


def candidates(level: Level, seed: int) -> Iterator[FeatureCandidate]:
    """From clusters, and from the cells that are most like the user's examples."""
    cells, rng = level.cells, np.random.default_rng(seed)
    starts = [cells.clusters(number, rng) for number in _CLUSTERS]
    if len(level.sample.examples):
        starts.append(cells.like(level.sample.examples / STRIDE, _EXAMPLE_SHARES))
    probes = cells.fit(np.hstack(starts))
    members = cells.members(probes).astype(np.float32)
    both = members.T @ members
    overlaps = both / np.maximum(both.diagonal()[None] + both.diagonal()[:, None] - both, 1)
    distinct = np.flatnonzero(~np.tril(overlaps > _SAME_CLASS, -1).any(axis=1)).tolist()

    def measured(index: int) -> FeatureCandidate | None:
        probe = probes.only([index])
        terms = objective.measure(mosaic(level.responses(probe)), _RADII)
        return terms and FeatureCandidate(probe, level, terms)

    return filter(None, in_threads(measured, distinct, 2))


def settled(chosen: FeatureCandidate, level: Level) -> FeatureCandidate | None:
    """Fitted again at the scale at which it will be counted. None if it is not found there."""
    before = level.cells.members(chosen.probe)
    probe = level.cells.fit(before)
    after = level.cells.members(probe)
    if not after.size or np.sum(before & after) < _LEAST_KEPT * np.sum(before | after):
        probe = chosen.probe  # it crept into something else
    terms = objective.measure(mosaic(level.responses(probe)))
    return terms and FeatureCandidate(probe, level, terms)
