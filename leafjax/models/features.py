"""Frozen DINOv2 features of an image of any size."""

import contextlib
import hashlib
import itertools
import logging
import math
import os
from collections.abc import Callable, Iterator, Sequence

import flax.linen as nn
import jax
import numpy as np
from jaxtyping import Array, Float, UInt8

from leafjax.data.geometry import rescale
from leafjax.errors import LeafjaxError
from leafjax.io.arrays import Image
from leafjax.iteration import in_threads
from leafjax.models.counter import Outputs
from leafjax.models.inference import apply_in_batches
from leafjax.nn.backbones import Variables
from leafjax.nn.backbones.vit import STRIDE, ViT, ViTBackbone
from leafjax.nn.backbones.weights import DownloadError, pretrained
from leafjax.nn.inputs import normalise

log = logging.getLogger(__name__)

Features = Float[np.ndarray, "rows columns channels"]
"""A cell for every `STRIDE` pixels."""

_MOST_PIXELS, _MOST_BYTES_KEPT = 200_000_000, 300_000_000
_LARGEST_GRID, _GRID_STEP, _OVERLAP = 40, 4, 4
"""In cells. Attention grows with the square of a tile's area, and each shape is compiled."""


class FrozenFeatures(nn.Module):
    encoder: ViTBackbone

    @nn.compact
    def __call__(self, images: UInt8[Array, "batch height width 3"]) -> Outputs:
        maps = ViT(self.encoder, name="backbone").patch_features(normalise(images))
        return {"features": jax.numpy.concatenate(maps, axis=-1)}


def chosen_backbone(weights: os.PathLike[str] | str | None) -> ViTBackbone | None:
    """From a user's option: a name or file, None for the usual, or `none` to do without."""
    if weights is None:
        return ViTBackbone()
    return None if str(weights).lower() == "none" else ViTBackbone(weights=os.fspath(weights))


def frozen_weights_if_any(backbone: ViTBackbone | None, otherwise: str) -> Variables | None:
    """None if the usual weights cannot be had, which the log says with what is done `otherwise`."""
    if backbone is None:
        return None
    try:
        return frozen_weights(backbone)
    except DownloadError:
        if backbone != ViTBackbone():
            raise
        log.warning(
            "The pretrained weights %s cannot be downloaded, so %s. With a copy of that model's "
            "model.safetensors, give --weights FILE.",
            *(ViTBackbone().weights, otherwise),
        )
        return None


def frozen_weights(backbone: ViTBackbone) -> Variables:
    """Rounded to half precision, which halves a model's folder."""
    params = pretrained(backbone)["params"]
    rounded = jax.tree.map(lambda x: x.astype(np.float16).astype(x.dtype), params)
    return jax.device_put({"params": {"backbone": rounded}})


def blank_backbone(backbone: ViTBackbone, key: jax.Array) -> Variables:
    images = jax.numpy.zeros((1, STRIDE, STRIDE, 3), np.uint8)
    return FrozenFeatures(backbone).init(key, images)["params"]["backbone"]


def features_of(
    backbone: ViTBackbone,
    variables: Variables,
    image: Image,
    reduce: Callable[[Features], Features] = np.asarray,
    scale: float = 1.0,
) -> Features:
    """Of the resized image. `reduce` maps a tile's features to what is wanted, to save memory."""
    if image[..., 0].size * scale**2 > _MOST_PIXELS:
        raise LeafjaxError(f"At the model's scale, a photo has over {_MOST_PIXELS:,} pixels.")
    image = rescale(image, scale)
    grid = [math.ceil(side / STRIDE) for side in image.shape[:2]]
    (height, tops, row_cuts), (width, lefts, column_cuts) = map(_tiling, grid)
    ends = (tops[-1] + height, lefts[-1] + width)
    margins = [(0, STRIDE * end - side) for end, side in zip(ends, image.shape, strict=False)]
    image = np.pad(image, [*margins, (0, 0)], "symmetric")
    own = {"params": {"backbone": variables["params"]["backbone"]}}

    def strip(top: int, rows: tuple[int, int]) -> Features:
        band = image[STRIDE * top : STRIDE * (top + height)]
        tiles = [band[:, STRIDE * left : STRIDE * (left + width)] for left in lefts]
        parts = zip(
            _of_tiles(backbone, own, tiles), lefts, itertools.pairwise(column_cuts), strict=True
        )
        whole = [reduce(each)[:, a - left : b - left] for each, left, (a, b) in parts]
        return np.hstack(whole)[rows[0] - top : rows[1] - top]

    strips = zip(tops, itertools.pairwise(row_cuts), strict=True)
    return np.vstack(list(in_threads(lambda each: strip(*each), strips, 2)))


class FeatureMemory:
    """Spares the backbone the tiles that it saw the last time. Its weights must stay the same."""

    active: "FeatureMemory | None" = None

    def __init__(self) -> None:
        self.earlier: dict[bytes, Features] = {}
        self.now: dict[bytes, Features] = {}

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        FeatureMemory.active = self
        try:
            yield
        finally:
            FeatureMemory.active, self.earlier, self.now = None, self.now, {}

    def features(self, tile: Image, compute: Callable[[Image], Features]) -> Features:
        key = hashlib.sha256(repr(tile.shape).encode() + tile.tobytes()).digest()
        found = compute(tile) if (known := self.earlier.pop(key, None)) is None else known
        if found.nbytes + sum(each.nbytes for each in list(self.now.values())) < _MOST_BYTES_KEPT:
            self.now[key] = found
        return found


def _of_tiles(
    backbone: ViTBackbone, variables: Variables, tiles: Sequence[Image]
) -> list[Features]:
    def computed(own: Sequence[Image]) -> list[Features]:
        outputs = apply_in_batches(FrozenFeatures(backbone), variables, own, wanted=("features",))
        return [each["features"] for each in outputs]

    if (memory := FeatureMemory.active) is None:
        return computed(tiles)
    return [memory.features(tile, lambda own: computed([own])[0]) for tile in tiles]


def _tiling(cells: int) -> tuple[int, list[int], list[int]]:
    """Along one side: the tiles' length, their starts, and where one hands over to the next."""
    number = max(1, math.ceil((cells - _OVERLAP) / (_LARGEST_GRID - _OVERLAP)))
    length = _GRID_STEP * math.ceil((cells + (number - 1) * _OVERLAP) / number / _GRID_STEP)
    starts = np.linspace(0, max(cells - length, 0), number).round().astype(int).tolist()
    return (
        length,
        starts,
        [0, *((a + length + b) // 2 for a, b in itertools.pairwise(starts)), cells],
    )
