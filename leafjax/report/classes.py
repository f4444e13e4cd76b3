"""AutoCount's part of the report: its candidate classes, and the sizes of the organs."""

import io
import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from leafjax.counting.rows import Counted
from leafjax.data.canvas import rescale
from leafjax.data.sample import Image
from leafjax.models.folder import Model
from leafjax.models.segmenter import AutoCountConfig, PaperClass
from leafjax.report.pictures import data_address, jpeg
from leafjax.unlabelled import organ_scale, paper
from leafjax.unlabelled.colour_probe import respond
from leafjax.unlabelled.fit import OrganClass
from leafjax.unlabelled.splitting import Instances

_VIEW_PIXELS = 400_000
_VIEW_SIDE = 1000
_HUES = np.array([[255, 40, 110], [0, 220, 255], [255, 225, 0], [170, 110, 255], [255, 255, 255]])


class ClassView(NamedTuple):
    label: int | None
    source: str
    doubt: str | None
    is_chosen: bool


def class_views(model: Model, classes: Sequence[OrganClass], image: Image) -> list[ClassView]:
    """Each class over the image, or its middle if it is very large. The chosen one is first."""
    config = model.config
    assert isinstance(config, AutoCountConfig)
    if config.organs is None:
        return []
    scale = min(1.0, max(0.4, math.sqrt(_VIEW_PIXELS / (image.shape[0] * image.shape[1]))))
    small = rescale(image, scale)
    top, left = (max(0, side - _VIEW_SIDE) // 2 for side in small.shape[:2])
    view = small[top : top + _VIEW_SIDE, left : left + _VIEW_SIDE]
    views = []
    for organs in [config.organs, *(c for c in classes if c.label != config.organs.label)]:
        if isinstance(organs, PaperClass):
            found, shown = paper.segment(model.variables, image, organs, config), small
        else:
            radius = min(organs.radius * scale, 40)  # more would only be slow
            found, shown = (
                organ_scale.instances(respond(organs.probe, view), radius, organs.smoothing),
                view,
            )
        source = data_address(jpeg(_painted(shown, found)), "jpeg")
        views.append(ClassView(organs.label, source, organs.doubt, organs is config.organs))
    return views


def _painted(image: Image, found: Instances) -> Image:
    """Neighbouring objects get different colours, so that a split shows."""
    labels = cv2.resize(found.labels, image.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    tinted = 0.35 * image + 0.65 * _HUES[labels.astype(int) % len(_HUES)]
    return np.where(labels[..., None] > 0, tinted, 0.7 * image).astype(np.uint8)


def size_chart(rows: Sequence[Counted]) -> str | None:
    """Figure 2 of Ubbens et al. 2020, over all images."""
    from matplotlib.figure import Figure  # these two are slow to import
    from scipy import stats

    before = np.concatenate([[], *(row.clump_areas for row in rows if row.clump_areas is not None)])
    after = np.concatenate([[], *(row.areas for row in rows if row.areas is not None)])
    if len(np.unique(after)) < 3:
        return None
    figure = Figure((7, 2.6), layout="constrained")
    axes, edges = figure.subplots(), np.linspace(0, np.quantile(before, 0.99), 50)
    for name, areas, colour in (
        ("Before splitting", before, "#d1495b"),
        ("After", after, "#00798c"),
    ):
        axes.stairs(
            np.histogram(areas, edges)[0],
            edges,
            fill=True,
            alpha=0.55,
            color=colour,
            label=f"{name}: {len(areas):,}",
        )
    for name, curve, style in (
        ("Normal fit", stats.norm(*stats.norm.fit(after)), "-"),
        ("Gamma fit", stats.gamma(*stats.gamma.fit(after, floc=0)), "--"),
    ):
        heights = len(after) * np.diff(curve.cdf(edges))
        axes.plot((edges[1:] + edges[:-1]) / 2, heights, style, color="#003d5b", lw=1.2, label=name)
    axes.set(xlabel="Area in pixels", ylabel="Objects", xlim=(0, edges[-1]))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=150)
    return data_address(file.getvalue(), "png")
