"""The `leafjax` command: each subcommand calls its Python function and says how it went."""

import collections
import gc
import os
import shlex
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import leafjax
from leafjax.cli.arguments import parser
from leafjax.cli.compiled import keep_compiled_code
from leafjax.cli.messages import SOME_FAILED, reporting

if TYPE_CHECKING:
    from leafjax.results.rows import CountRow

_MOST_ROWS_PRINTED = 20
_WHAT_NEXT = (
    "If a class in the report shows your organs, pass its --label. Otherwise dot some images "
    "and train a model on them with leafjax train."
)
_SCORES = {"mae": "MAE", "rmse": "RMSE", "dic": "bias", "r2": "R2", "f1": "point F1"}
_MASK_SCORES = {"sbd": "SBD {:.2f}", "fbd": "FBD {:.2f}", "area_error": "area off by {:.1%}"}
_UNITS = {
    ("mm",): "in millimetres",
    ("px",): "in pixels; --resolution MM gives millimetres",
    ("mm", "px"): "in millimetres where a photo states its resolution, and otherwise in pixels",
}


def main(argv: Sequence[str] | None = None) -> None:
    arguments = vars(parser().parse_args(argv))
    keep_compiled_code()
    gc.set_threshold(100_000)  # the imports alone would set off hundreds of collections
    commands = _count, _autocount, _train, _evaluate, _convert, _growth, _review, _demo
    with reporting():
        by_name: dict[str, Any] = {command.__name__[1:]: command for command in commands}
        by_name[arguments.pop("command")](**arguments)


def _count(out: Path, **arguments: Any) -> None:
    rows = leafjax.count(out=out, **arguments)
    if arguments["shard"] is None:
        _conclude(rows, out)
    else:
        print(f"Kept {len(rows)} rows. When all parts have ended, run the command without --shard.")


def _autocount(out: Path, **arguments: Any) -> None:
    rows, model, metrics = leafjax.autocount(out=out, **arguments)
    organs = getattr(model.counter, "organs", None)
    if organs is None or organs.doubt:
        why = "the photos are all of one kind" if organs is None else organs.doubt
        print(f"No class looks like separate organs: {why}. {_WHAT_NEXT}\n")
    elif doubt := getattr(model.counter, "doubt", None):
        print(f"Class {organs.label} was counted, but {doubt}. {_WHAT_NEXT}\n")
    if metrics is not None:
        print(f"Against {metrics['n']} true counts: {_scores(metrics)}.\n")
    _conclude(rows, out)


def _train(out: Path, **arguments: Any) -> None:
    from leafjax.models.folder import unambiguous

    model, metrics = leafjax.train(out=out, **arguments)
    _sum_up_scores(metrics, "validation photo", out)
    if model.doubt:
        print("Label more photos, or train for longer, before you count with it.")
        return
    quote = subprocess.list2cmdline if os.name == "nt" else shlex.join
    print(f"Count with it: leafjax count PHOTOS --model {quote([unambiguous(out)])} --out RESULTS")


def _evaluate(out: Path, **arguments: Any) -> None:
    _sum_up_scores(leafjax.evaluate(out=out, **arguments), "photo", out)


def _sum_up_scores(metrics: Mapping[str, Any], image: str, out: Path) -> None:
    number, guessing = metrics["n"], metrics["guessing_the_mean"]["mae"]
    print(f"On {number} {image}{'s' * (number != 1)}: {_scores(metrics)}.")
    if known := [text.format(metrics[key]) for key, text in _MASK_SCORES.items() if key in metrics]:
        print(f"Against their masks: {', '.join(known)}.")
    verdict = ", so the model does no better on these" if metrics["mae"] >= guessing else ""
    if guessing:  # a lone photo is its own mean
        print(f"Always guessing the mean gives an MAE of {guessing:.2f}{verdict}.")
    if metrics["doubt"]:
        print(f"This model is unproven: {metrics['doubt']}.")
    print(f"Open {out / 'report.html'} to see the worst.")


def _scores(metrics: Mapping[str, Any]) -> str:
    known = (key for key in _SCORES if metrics.get(key) is not None)
    return ", ".join(f"{_SCORES[key]} {metrics[key]:.2f}" for key in known)


def _growth(out: Path, **arguments: Any) -> None:
    plants, groups, _ = result = leafjax.growth(out=out, **arguments)
    for name, members, (rate, low, high) in groups[:_MOST_ROWS_PRINTED]:
        interval = f" ({low:.3g} to {high:.3g})" if len(members) > 1 else ""
        print(f"{name}: {rate:.3g} {result.rate_name}{interval}, from {len(members)} plants")
    print(f"Fitted {sum(plant.rate is not None for plant in plants)} of {len(plants)} plants.")
    _list_flags(flag for plant in plants if plant.flag for flag in plant.flag.split("; "))
    print(f"The rates are in {out / 'plants.csv'}; open {out / 'report.html'} to check them.")
    if not groups:
        sys.exit(SOME_FAILED)


def _conclude(rows: Sequence["CountRow"], out: Path) -> None:
    if len(rows) <= _MOST_ROWS_PRINTED:
        print("\n".join(map(_line, rows)), end="\n\n")
    _sum_up(rows, out)
    if any(row.count is None and not row.checked for row in rows):
        sys.exit(SOME_FAILED)


def _review(**arguments: Any) -> None:
    leafjax.review(**arguments)


def _convert(out: Path, **arguments: Any) -> None:
    points = leafjax.convert(out=out, **arguments)
    print(f"Wrote {sum(map(len, points.values()))} points of {len(points)} images to {out}.")


def _demo(out: Path) -> None:
    from leafjax.api.demo import demo

    results = demo(out)
    print("\n".join(f"{_line(row)}; drawn with {truth}" for row, truth in results), end="\n\n")
    _sum_up([row for row, _ in results], out)


def _line(row: "CountRow") -> str:
    interval = "" if row.low is None else f" ({row.low} to {row.high})"
    count = "no count" if row.count is None else f"{row.count}{interval}"
    place = "" if row.row is None else f", row {row.row}, column {row.col}"
    place = place if row.plot is None else f", plot {row.plot}"
    return f"{row.image}{place}: {count}" + (f", {row.flag}" if row.flags else "")


def _sum_up(rows: Sequence["CountRow"], out: Path) -> None:
    from leafjax.results.rows import units_of

    unit = "plots" if rows[0].plot else "pots" if any(row.row for row in rows) else "photos"
    print(f"Counted {sum(row.count is not None for row in rows)} of {len(rows)} {unit}.")
    _list_flags(flag for row in rows for flag in row.flags)
    if units := tuple(units_of(rows)):
        print(f"The sizes are in {out / 'traits.csv'}, {_UNITS[units]}.")
    print(f"The counts are in {out / 'counts.csv'}; open {out / 'report.html'} to check them.")


def _list_flags(raised: Iterable[str]) -> None:
    if flags := collections.Counter(raised):
        print(f"To look at: {', '.join(f'{number} {flag}' for flag, number in flags.items())}.")
