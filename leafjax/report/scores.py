"""The files and the printed table of an evaluation."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tabulate import tabulate

from leafjax.evaluation.evaluator import Evaluation
from leafjax.evaluation.metrics import Result, centre_curve
from leafjax.io.files import write_csv, write_json, write_whole
from leafjax.io.images import read_image
from leafjax.report.charts import precision_recall_chart, save_figure
from leafjax.report.heatmap_panels import examples_figure
from leafjax.report.pages import render
from leafjax.report.pictures import data_address, picture

_POINT_FILES = ("centres.csv", "precision_recall.csv", "precision_recall.png")
SCORE_FILES = ("metrics.json", "predictions.csv", "examples.png", "report.html", *_POINT_FILES)
_WORST_SHOWN = 24
_MASK_COLUMNS = {"sbd": ("SBD", ".3f"), "fbd": ("FBD", ".3f"), "area_error": ("Area error", ".1%")}


def write_scores(out: Path, evaluation: Evaluation, *, is_validation: bool = False) -> None:
    results, metrics = evaluation
    counts = [
        (sample.name, sample.set_name, sample.count, made.count, round(made.estimate, 3))
        for sample, made, *_ in results
    ]
    write_csv(out / "predictions.csv", [("image", "set", "true", "count", "estimate"), *counts])
    save_figure(examples_figure(results), out / "examples.png")

    centres = [
        (sample.name, round(x, 2), round(y, 2), round(score, 3))
        for sample, made, *_ in results
        if made.points is not None and made.point_scores is not None
        for (x, y), score in zip(made.points.tolist(), made.point_scores.tolist(), strict=True)
    ]
    if results[0].prediction.peaks is not None:
        write_csv(out / "centres.csv", [("image", "x", "y", "score"), *centres])
    if (curve := centre_curve(results)) is not None:
        rows = np.column_stack(curve).round(5).tolist()
        write_csv(out / "precision_recall.csv", [("score", "recall", "precision"), *rows])
        save_figure(precision_recall_chart(curve), out / "precision_recall.png")
    write_whole(out / "report.html", _worst_page(results, metrics, is_validation))
    write_json(out / "metrics.json", metrics)


def _worst_page(results: Sequence[Result], metrics: Mapping[str, Any], is_validation: bool) -> str:
    fields, cards = results[0].in_field, []
    for result in sorted(results, key=lambda result: -abs(result.error))[:_WORST_SHOWN]:
        shown = picture(read_image(result.sample.file), result.sample.points, field=fields)
        cards.append((result, data_address(shown.jpeg, "jpeg"), shown.box))
    return render(
        "errors.html", cards=cards, metrics=metrics, fields=fields, is_validation=is_validation
    )


def metrics_table(metrics: Mapping[str, Any]) -> str:
    """Each run and set where there are several, then all images, then the trivial guess."""
    parts = [(kind, metrics[kind]) for kind in ("runs", "sets") if len(metrics[kind]) > 1]
    rows = {f"{kind[:-1]} {name}": part[name] for kind, part in parts for name in part}
    return scores_table(rows | {"all": metrics, "guessing the mean": metrics["guessing_the_mean"]})


def scores_table(rows: Mapping[str, Mapping[str, Any]]) -> str:
    """Markdown, with standard deviations in brackets."""

    def with_spread(scores: Mapping[str, Any], name: str) -> str:
        spread = scores[f"{name}_sd"]
        return f"{scores[name]:.2f}" + ("" if spread is None else f" ({spread:.2f})")

    masks = {key: own for key, own in _MASK_COLUMNS.items() if any(key in s for s in rows.values())}
    cells = [
        [
            label,
            scores["n"],
            with_spread(scores, "dic"),
            with_spread(scores, "abs_dic"),
            f"{scores['agreement']:.0%}",
            with_spread(scores, "mse"),
            *("" if scores.get(name) is None else f"{scores[name]:.3f}" for name in ("r2", "ap")),
            *(
                format(scores[key], form) if key in scores else ""
                for key, (_, form) in masks.items()
            ),
        ]
        for label, scores in rows.items()
    ]
    header = ["", "Images", "DiC", "Abs. DiC", "Agreement", "MSE", "R2", "AP"]
    header += [name for name, _ in masks.values()]
    return tabulate(cells, header, "github", disable_numparse=True)
