"""AutoCount's part of the report: its candidate classes, and the sizes of the organs."""

from collections.abc import Sequence

import cv2
import numpy as np

from leafjax.io.arrays import Image, Labels
from leafjax.models.prediction import Prediction
from leafjax.report.pictures import data_address, jpeg

_HUES = np.array([[255, 40, 110], [0, 220, 255], [255, 225, 0], [170, 110, 255], [255, 255, 255]])


def preview_jpeg(image: Image, labels: Labels) -> bytes:
    """Neighbouring objects get different colours, so that a split shows."""
    labels = cv2.resize(labels, image.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    tinted = 0.35 * image + 0.65 * _HUES[labels.astype(int) % len(_HUES)]
    painted = np.where(labels[..., None] > 0, tinted, 0.7 * image).astype(np.uint8)
    return jpeg(painted)


def size_chart(predictions: Sequence[Prediction]) -> str | None:
    """Figure 2 of Ubbens et al. 2020, over all images."""
    from matplotlib.figure import Figure  # these are slow to import
    from scipy import stats

    from leafjax.report.charts import as_png

    pairs = ((p.clump_areas, p.areas) for p in predictions)
    measured = [(a, b) for a, b in pairs if a is not None and b is not None]
    before, after = (np.hstack([np.zeros(0), *(pair[n] for pair in measured)]) for n in (0, 1))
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
    return data_address(as_png(figure, dpi=150), "png")
