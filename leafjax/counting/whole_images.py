"""Counting with the models that see the whole photo."""

import functools
import math

import jax
import numpy as np

from leafjax.counting.peaks import find_peaks
from leafjax.counting.prediction import Prediction
from leafjax.data.canvas import canvas_shape, pad, resize
from leafjax.data.sample import Image
from leafjax.models.convolution import WITH_EIGEN
from leafjax.models.folder import Model
from leafjax.models.inputs import Outputs
from leafjax.models.network import NetworkConfig, Variables


@functools.partial(jax.jit, static_argnums=0, compiler_options=WITH_EIGEN)
def forward(
    config: NetworkConfig, variables: Variables, images: jax.Array, extents: jax.Array
) -> Outputs:
    # Full float32 on accelerators too, so that a count does not depend on the hardware.
    with jax.default_matmul_precision("highest"):
        outputs = config.build().apply(variables, images, extents)
    assert isinstance(outputs, dict)
    return {name: outputs[name] for name in ("count", "heatmap") if name in outputs}


def count_whole(model: Model, image: Image) -> Prediction:
    config = model.config
    assert isinstance(config, NetworkConfig)
    small = resize(image, config.input)
    extent = small.shape[0], small.shape[1]
    canvas = pad(small, canvas_shape(extent, config.input))
    outputs = jax.device_get(forward(config, model.variables, canvas[None], np.array([extent])))
    estimate = float(outputs["count"][0])
    # These models give no spread of their own; errors of counting grow like the count's root.
    deviation = math.sqrt(max(estimate, 1))
    if (stride := config.heatmap_stride) is None:
        return Prediction(estimate, deviation=deviation)
    rows, columns = (math.ceil(side / stride) for side in extent)
    heatmap = outputs["heatmap"][0, :rows, :columns]
    peaks, scores = find_peaks(heatmap)
    shares = np.minimum(peaks * stride / [extent[::-1]], 1)
    return Prediction(estimate, shares * [image.shape[1::-1]], scores, heatmap, deviation)
