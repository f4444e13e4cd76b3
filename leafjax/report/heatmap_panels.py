"""The best and worst predictions, drawn like Figure 6 of Farjon et al. 2021."""

import functools
from collections.abc import Sequence

import jax
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from leafjax.data.geometry import InputConfig, resized
from leafjax.evaluation.metrics import Result
from leafjax.io.arrays import Points
from leafjax.io.images import read_image
from leafjax.ops.heatmaps import gaussian_heatmap

_EXAMPLES = 4
_PANEL_INCHES = 3.0
_GAUSSIAN_SIZE = 3
_PHOTO_SIZE = InputConfig(short_side=600, long_side=600)
_FEWEST_SLOTS = 64
"""Dots are padded to this number, so that one compiled program draws all plants."""
_draw = jax.jit(gaussian_heatmap, static_argnames=("shape", "size"))


def examples_figure(results: Sequence[Result]) -> Figure:
    """From the smallest error to the largest. A model that only counts gets one row of photos."""
    ranked = sorted(results, key=lambda result: abs(result.error))
    ranks = np.unique(np.linspace(0, len(ranked) - 1, _EXAMPLES).round().astype(int))
    finds_centres = ranked[0].prediction.peaks is not None
    panels_each = 2 if ranked[0].in_field else 4
    rows, columns = (len(ranks), panels_each) if finds_centres else (1, len(ranks))
    figure = Figure((columns * _PANEL_INCHES, rows * (_PANEL_INCHES + 0.6)), layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False).reshape(len(ranks), -1)
    for row, rank in zip(panels, ranks, strict=True):
        _draw_example(list(row), ranked[rank])
    return figure


def _draw_example(panels: Sequence[Axes], result: Result) -> None:
    sample, made, heatmap = result.sample, result.prediction, result.prediction.heatmap
    view = heatmap.view if heatmap else functools.partial(resized, _PHOTO_SIZE)
    points = np.concatenate([sample.dots, np.zeros((0, 2)) if made.points is None else made.points])
    image, points = view(read_image(sample.file), points)
    true, predicted = np.split(points, [len(sample.dots)])

    def show(axes: Axes, picture: np.ndarray, title: str, dots: Points = points[:0]) -> None:
        frame = (0, picture.shape[1], picture.shape[0], 0)
        axes.imshow(picture, extent=frame, cmap="magma", vmin=0, vmax=1)
        axes.scatter(dots[:, 0], dots[:, 1], s=12, c="#ff2d6f", edgecolors="w", linewidths=0.4)
        axes.set_title(title, fontsize=9, parse_math=False)

    for axes in panels:
        axes.set_axis_off()
    title = f"{sample.name[-40:]}\ntrue {sample.count}, predicted {made.count}"
    show(panels[0], image, title, true)
    if len(panels) > 1:
        show(panels[-1], image, "Predicted centres", predicted)
    if heatmap is None or len(panels) < 4:
        return
    if sample.points is not None:
        slots = np.arange(max(_FEWEST_SLOTS, len(true)))
        cells = np.resize(true / heatmap.stride, (len(slots), 2))
        drawn = _draw(cells, slots < len(true), shape=heatmap.values.shape, size=_GAUSSIAN_SIZE)
        show(panels[1], np.asarray(drawn), "True heat map")
    show(panels[2], heatmap.values.astype(np.float32), "Predicted heat map")
