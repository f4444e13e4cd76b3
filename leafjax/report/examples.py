"""The best and worst predictions, drawn like Figure 6 of Farjon et al. 2021."""

import math
from collections.abc import Callable, Sequence

import jax.numpy as jnp
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from leafjax.counting.predict import predict
from leafjax.counting.prediction import Prediction
from leafjax.data.canvas import resize
from leafjax.data.images import read_image
from leafjax.data.sample import Image, Points, Sample
from leafjax.data.views import Plant, close_up, surroundings, to_closeup, transformed
from leafjax.models.folder import Model
from leafjax.models.fused import FusedConfig
from leafjax.models.inputs import InputConfig
from leafjax.models.network import NetworkConfig
from leafjax.ops.heatmaps import gaussian_heatmap
from leafjax.scoring.results import Result

ModelOf = Callable[[Sample], Model]

_EXAMPLES = 4
_PANEL_INCHES = 3.0
_LAST_GAUSSIAN_SIZE = 3
_FIELD_SIZE = InputConfig(short_side=600, long_side=600)


def examples_figure(results: Sequence[Result], model_of: ModelOf) -> Figure:
    """From the smallest error to the largest. A model that only counts gets one row of photos."""
    ranked = sorted(results, key=lambda result: abs(result.error))
    ranks = np.unique(np.linspace(0, len(ranked) - 1, _EXAMPLES).round().astype(int))
    finds_centres = ranked[0].prediction.peaks is not None
    panels_each = 2 if ranked[0].in_field else 4
    rows, columns = (len(ranks), panels_each) if finds_centres else (1, len(ranks))
    figure = Figure((columns * _PANEL_INCHES, rows * (_PANEL_INCHES + 0.6)), layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False).reshape(len(ranks), -1)
    for row, rank in zip(panels, ranks, strict=True):
        _draw_example(list(row), ranked[rank], model_of(ranked[rank].sample))
    return figure


def _as_the_network_saw_it(
    image: Image, prediction: Prediction, model: Model
) -> tuple[Image, Callable[[Points], Points]]:
    """The picture, and a function that moves the photo's points into it."""
    config, placing = model.config, prediction.placing
    if isinstance(config, FusedConfig) and placing is not None:
        plant = Plant(placing[0, 2], placing[1, 2], placing[0, 0])
        near, affine = surroundings(image, plant, config.closeup, reach=math.sqrt(2))
        closeup = close_up(near, transformed(plant, affine).placing(), config.closeup)
        return closeup, lambda points: to_closeup(points, placing, config.closeup)
    small = resize(image, config.input if isinstance(config, NetworkConfig) else _FIELD_SIZE)
    return small, lambda points: points * small.shape[1] / image.shape[1]


def _draw_example(panels: Sequence[Axes], result: Result, model: Model) -> None:
    sample, prediction = result.sample, result.prediction
    image = read_image(sample.file)
    again = next(predict(model, [image]))  # results do not keep their heat maps
    small, place = _as_the_network_saw_it(image, again, model)

    def show(axes: Axes, picture: np.ndarray, title: str, points: Points | None = None) -> None:
        frame = (0, picture.shape[1], picture.shape[0], 0)
        axes.imshow(picture, extent=frame, cmap="magma", vmin=0, vmax=1)
        if points is not None:
            x, y = place(points).T
            axes.scatter(x, y, s=12, c="#ff2d6f", edgecolors="w", linewidths=0.4)
        axes.set_title(title, fontsize=9, parse_math=False)

    for axes in panels:
        axes.set_axis_off()
    title = f"{sample.name[-40:]}\ntrue {sample.count}, predicted {prediction.count}"
    show(panels[0], small, title, sample.points)
    heatmap, stride = again.heatmap, getattr(model.config, "heatmap_stride", None)
    if len(panels) > 1:
        show(panels[-1], small, "Predicted centres", prediction.points)
    if heatmap is None or stride is None:
        return
    if sample.points is not None:
        present = jnp.ones(len(sample.points), bool)
        cells = jnp.asarray(place(sample.points) / stride)
        true = gaussian_heatmap(cells, present, shape=heatmap.shape, size=_LAST_GAUSSIAN_SIZE)
        show(panels[1], np.asarray(true), "True heat map")
    show(panels[2], heatmap, "Predicted heat map")
