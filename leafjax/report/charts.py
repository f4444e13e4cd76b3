"""Charts of scores."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from leafjax.data.matching import Curve
from leafjax.io.files import write_whole

_DPI = 110
_GREEN = "#2a7f3f"


def as_png(figure: Figure, dpi: int = _DPI) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=dpi)
    return file.getvalue()


def save_figure(figure: Figure, path: Path) -> None:
    """In the format of its suffix. Text stays text, for editing."""
    file = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "pdf.fonttype": 42}):
        figure.savefig(file, format=path.suffix[1:], dpi=_DPI)
    write_whole(path, file.getvalue())


def precision_recall_chart(curve: Curve) -> Figure:
    figure = Figure((4.5, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(curve.recall, curve.precision, color=_GREEN)
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
    axes.set_title(f"Leaf centres: AP {curve.average_precision:.3f}")
    axes.grid(alpha=0.3)
    return figure


def learning_curve_chart(scores: Mapping[int, Mapping[str, Any]]) -> Figure:
    """The pooled score at each size, with each run's own score as a grey dot."""
    labels = {"agreement": "Agreement", "mse": "MSE", "abs_dic": "|DiC|"}
    figure = Figure((10, 3.2), layout="constrained")
    for axes, (name, label) in zip(figure.subplots(1, 3), labels.items(), strict=True):
        runs = [(size, run[name]) for size in scores for run in scores[size]["runs"].values()]
        axes.plot(*zip(*runs, strict=True), ".", color="0.6")
        axes.plot(list(scores), [score[name] for score in scores.values()], "o-", color=_GREEN)
        axes.set(xlabel="Training images", ylabel=label, xticks=list(scores))
        axes.set_ylim(0, 1.1 * max(value for _, value in runs) or 1)
        axes.grid(alpha=0.3)
    return figure
