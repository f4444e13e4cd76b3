"""Classes of frozen DINOv2 features: clusters, each restated as a linear rule."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float

from leafjax.io.arrays import Image
from leafjax.models.autocount.mask_search import Activation
from leafjax.models.features import Features

_CLUSTER_ROUNDS, _PROBE_ROUNDS = 15, 3
_RIDGE = 0.05
_FEWEST_CELLS = 8
_STRIP = 512
_GUIDE_REACH, _GUIDE_NOISE = 0.75, 0.002
"""In cells; and the variance of colour that is no edge."""

Members = Bool[np.ndarray, "cells classes"]


class Probes(NamedTuple):
    kernel: Float[np.ndarray, "channels classes"]
    bias: Float[np.ndarray, " classes"]

    def __call__(self, features: Features) -> Features:
        """For each class, about 1 on its cells and 0 elsewhere."""
        flat = features.reshape(-1, len(self.kernel)) @ self.kernel + self.bias[None]
        return flat.reshape(*features.shape[:-1], len(self.bias))

    def only(self, classes: Sequence[int]) -> "Probes":
        return Probes(self.kernel[:, classes], self.bias[list(classes)])


class Cells:
    """The features of many tiles, with what all fits to them share."""

    def __init__(self, tiles: Sequence[Features], last_layer: int) -> None:
        """The final `last_layer` channels are clustered."""
        self._all = np.concatenate([tile.reshape(-1, tile.shape[-1]) for tile in tiles])
        self._starts = np.cumsum([0, *(tile[..., 0].size for tile in tiles)])
        parts = zip(np.split(self._all, self._starts[1:-1]), tiles, strict=True)
        self.tiles = [part.reshape(tile.shape) for part, tile in parts]
        self._mean = self._all.mean(axis=0)
        scatter = self._all.T @ self._all / len(self._all) - np.outer(self._mean, self._mean)
        scatter[np.diag_indices(len(scatter))] += _RIDGE * scatter.diagonal().mean() + 1e-6
        self._whitening = np.linalg.inv(scatter)
        # Less each tile's mean, or one organ would fall into a class for each site and light.
        units = (_unit(tile[..., -last_layer:].reshape(-1, last_layer)) for tile in tiles)
        self._directions = np.concatenate([_unit(x - x.mean(axis=0)[None]) for x in units])

    def clusters(self, number: int, rng: np.random.Generator) -> Members:
        """By spherical k-means."""
        centres = rng.choice(self._directions, number)
        for _ in range(_CLUSTER_ROUNDS):
            members = np.eye(number, dtype=bool)[(self._directions @ centres.T).argmax(axis=1)]
            centres = _unit(members.T.astype(np.float32) @ self._directions)
        return members

    def like(self, points: np.ndarray, shares: Sequence[float]) -> Members:
        """For each share, the cells most like those at these (x, y): the nth in the nth tile."""
        widths = [len(tile[0]) for tile in self.tiles]
        chosen = [self._starts[n] + int(y) * widths[n] + int(x) for n, (x, y) in enumerate(points)]
        cosines = self._directions @ self._directions[chosen].mean(axis=0)
        return cosines[:, None] >= np.quantile(cosines, 1 - np.array(shares))[None]

    def members(self, probes: Probes) -> Members:
        return probes(self._all) > 0.5

    def fit(self, members: Members) -> Probes:
        """Fisher's discriminant of each class from the rest, refitted to its own members.

        Classes that wither away or swallow all are left out.
        """
        for _ in range(_PROBE_ROUNDS):
            sizes = members.sum(axis=0)
            members = members[:, np.minimum(sizes, len(members) - sizes) >= _FEWEST_CELLS]
            shares = members.mean(axis=0, dtype=np.float32)
            gaps = (members - shares[None]).T @ self._all / len(members)
            gaps /= (shares * (1 - shares))[:, None]
            kernel = self._whitening @ gaps.T
            kernel /= np.maximum(np.sum(kernel * gaps.T, axis=0), 1e-9)[None]
            probes = Probes(kernel, shares - self._mean @ kernel)
            members = self.members(probes)
        return probes


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)


class Guide:
    """Moves the edges of an enlarged map of cells onto those of the image (He et al. 2013)."""

    def __init__(self, image: Image, cell: float) -> None:
        """`cell` is a cell's side in the image."""
        self._cell, self._colours = cell, image.astype(np.float32) / 255
        self._means = self._blurred(self._colours)
        products = [self._blurred(self._colours * self._colours[..., [n]]) for n in range(3)]
        scatter = np.stack(products, axis=-1) - self._means[..., None] * self._means[:, :, None]
        rows = np.moveaxis(scatter + np.float32(_GUIDE_NOISE) * np.eye(3, dtype=np.float32), 2, 0)
        # The inverse by cofactors, which is far faster than LAPACK on many small matrices.
        cofactors = np.stack([np.cross(rows[n - 2], rows[n - 1]) for n in range(3)], axis=2)
        self._inverse = cofactors / np.sum(rows[0] * cofactors[:, :, 0], axis=-1)[..., None, None]

    def _blurred(self, values: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(values, (0, 0), _GUIDE_REACH * self._cell)

    def __call__(self, coarse: Activation) -> Activation:
        shared = self._blurred(self._colours * coarse[..., None])
        shared -= self._means * self._blurred(coarse)[..., None]
        slopes = np.einsum("hwij,hwj->hwi", self._inverse, shared)
        detail = np.einsum("hwi,hwi->hw", self._blurred(slopes), self._colours)
        return coarse + detail - self._blurred(np.einsum("hwi,hwi->hw", slopes, self._means))


def guided(cells: Activation, image: Image, cell: float) -> Activation:
    """In strips, because a guide takes over a hundred bytes for each pixel."""
    coarse, margin = enlarged(cells, cell, image.shape), math.ceil(8 * _GUIDE_REACH * cell)

    def strip(top: int) -> Activation:
        rows = slice(max(top - margin, 0), top + _STRIP + margin)
        return Guide(image[rows], cell)(coarse[rows])[top - rows.start :][:_STRIP]

    return np.vstack([strip(top) for top in range(0, len(image), _STRIP)])


def enlarged(cells: Activation, cell: float, shape: Sequence[int]) -> Activation:
    large = cv2.resize(cells, None, None, cell, cell, cv2.INTER_CUBIC)
    return np.pad(large, (0, 2), "edge")[: shape[0], : shape[1]]
