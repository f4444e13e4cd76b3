"""Batched prediction on images of any size."""

import collections
import dataclasses
import functools
import itertools
import math
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from leafjax.counting.peaks import find_peaks
from leafjax.data.canvas import Shape, canvas_shape, pad, resize
from leafjax.data.images import read_image
from leafjax.data.sample import Image, Points
from leafjax.errors import LeafjaxError
from leafjax.models.folder import Model
from leafjax.models.inputs import InputConfig, Outputs
from leafjax.models.network import NetworkConfig, Variables

_IMAGES_AT_A_TIME = 32
_DECODING_THREADS = 4

ImageSource = Image | Path | str | bytes


@dataclasses.dataclass(frozen=True)
class Prediction:
    estimate: float
    """The count before rounding."""
    peaks: Points | None = None
    """Every candidate centre, in pixels of the original image, best first."""
    scores: np.ndarray | None = None
    heatmap: np.ndarray | None = dataclasses.field(default=None, repr=False)

    @property
    def count(self) -> int:
        return max(0, math.floor(self.estimate + 0.5))

    @property
    def points(self) -> Points | None:
        """The leaf centres: the best peaks, no more of them than the count."""
        return None if self.peaks is None else self.peaks[: self.count]


class _Prepared(NamedTuple):
    canvas: Image
    extent: Shape
    original: Shape


def predict(model: Model, images: Iterable[ImageSource]) -> Iterator[Prediction]:
    """One prediction for each image file or RGB array, in order."""
    if isinstance(images, str | os.PathLike | bytes):
        raise LeafjaxError("predict takes a list of images; put a single image in a list.")
    prepare = functools.partial(_prepare, size=model.config.input)
    remaining = iter(images)
    with ThreadPoolExecutor(_DECODING_THREADS) as pool:
        while chunk := list(pool.map(prepare, itertools.islice(remaining, _IMAGES_AT_A_TIME))):
            yield from _predict_chunk(model, chunk)


def _prepare(source: ImageSource, size: InputConfig) -> _Prepared:
    if not isinstance(source, np.ndarray):
        source = read_image(source if isinstance(source, bytes) else Path(source))
    if source.dtype != np.uint8 or source.shape[2:] != (3,) or not source.size:
        raise LeafjaxError(f"Expected uint8 (height, width, 3), not {source.dtype} {source.shape}.")
    image = resize(source, size)
    extent = image.shape[0], image.shape[1]
    original = source.shape[0], source.shape[1]
    return _Prepared(pad(image, canvas_shape(extent, size)), extent, original)


@functools.partial(jax.jit, static_argnums=0)
def forward(
    config: NetworkConfig, variables: Variables, images: jax.Array, extents: jax.Array
) -> Outputs:
    # Full float32 on accelerators too, so that a count does not depend on the hardware.
    with jax.default_matmul_precision("highest"):
        outputs = config.build().apply(variables, images, extents)
    assert isinstance(outputs, dict)
    return {name: outputs[name] for name in ("count", "heatmap") if name in outputs}


def _predict_chunk(model: Model, chunk: list[_Prepared]) -> list[Prediction]:
    batch_size = 1 if jax.default_backend() == "cpu" else 8  # batching gains nothing on a CPU
    by_canvas = collections.defaultdict(list)
    for index, image in enumerate(chunk):
        by_canvas[image.canvas.shape].append(index)
    predictions = {}
    for indices in by_canvas.values():
        for start in range(0, len(indices), batch_size):
            members = indices[start : start + batch_size]
            filled = [chunk[index] for index in np.resize(members, batch_size)]
            canvases, extents, _ = map(np.stack, zip(*filled, strict=True))
            outputs = jax.device_get(forward(model.config, model.variables, canvases, extents))
            for row, index in enumerate(members):
                own = {name: value[row] for name, value in outputs.items()}
                predictions[index] = _prediction(own, chunk[index], model.config.heatmap_stride)
    return [predictions[index] for index in range(len(chunk))]


def _prediction(outputs: dict[str, np.ndarray], image: _Prepared, stride: int | None) -> Prediction:
    if not math.isfinite(estimate := float(outputs["count"])):
        raise LeafjaxError("The model gives a count that is not finite.")
    if stride is None:
        return Prediction(estimate)
    rows, columns = (math.ceil(side / stride) for side in image.extent)
    heatmap = outputs["heatmap"][:rows, :columns]
    peaks, scores = find_peaks(heatmap)
    shares = np.minimum(peaks * stride / [image.extent[::-1]], 1)
    return Prediction(estimate, shares * [image.original[::-1]], scores, heatmap)
