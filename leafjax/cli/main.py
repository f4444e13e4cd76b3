"""Count plant organs in images."""

import argparse
import collections
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from leafjax.cli.messages import SOME_FAILED, reporting
from leafjax.files import cache_folder

if TYPE_CHECKING:
    from leafjax.counting.rows import Counted

_MOST_ROWS_PRINTED = 20
_WHAT_NEXT = (
    "If a class in the report shows your organs, pass its --label. Otherwise dot some images "
    "and train a model on them (docs/training.md)."
)


def main(argv: Sequence[str] | None = None) -> None:
    args = _parser().parse_args(argv)
    # Read when JAX is imported. Compiling takes longer than counting a hundred photos.
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache_folder() / "compiled"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    with reporting():
        args.command(args)


def _count(args: argparse.Namespace) -> None:
    from leafjax.tasks.counting import count

    _conclude(count(args.images, args.out, model=args.model, tray=args.tray), args.out)


def _autocount(args: argparse.Namespace) -> None:
    from leafjax.models.segmenter import AutoCountConfig
    from leafjax.tasks.autocounting import autocount

    choices = {
        name: getattr(args, name) for name in ("examples", "label", "seed", "paper", "truth")
    }
    rows, model, metrics = autocount(args.images, args.out, **choices)
    assert isinstance(model.config, AutoCountConfig)
    organs = model.config.organs
    if organs is None or organs.doubt:
        why = "the photos are all of one kind" if organs is None else organs.doubt
        print(f"No class looks like separate organs: {why}. {_WHAT_NEXT}\n")
    if metrics is not None:
        names = {"mae": "MAE", "rmse": "RMSE", "r2": "R2", "f1": "point F1"}
        scores = (
            f"{names[key]} {metrics[key]:.2f}" for key in names if metrics.get(key) is not None
        )
        print(f"Against {metrics['n']} true counts: {', '.join(scores)}.\n")
    _conclude(rows, args.out)


def _conclude(rows: Sequence["Counted"], out: Path) -> None:
    if len(rows) <= _MOST_ROWS_PRINTED:
        print("\n".join(map(_line, rows)), end="\n\n")
    _sum_up(rows, out)
    if any(row.count is None for row in rows):
        sys.exit(SOME_FAILED)


def _convert(args: argparse.Namespace) -> None:
    from leafjax.tasks.converting import convert

    points = convert(
        args.annotations, args.out, to=args.to, images=args.images, only_class=args.only_class
    )
    print(f"Wrote {sum(map(len, points.values()))} points of {len(points)} images to {args.out}.")


def _demo(args: argparse.Namespace) -> None:
    from leafjax.tasks.demo import demo

    results = demo(args.out)
    print("\n".join(f"{_line(row)}; drawn with {truth}" for row, truth in results), end="\n\n")
    _sum_up([row for row, _ in results], args.out)


def _line(row: "Counted") -> str:
    interval = "" if row.low is None else f" ({row.low} to {row.high})"
    count = "no count" if row.count is None else f"{row.count}{interval}"
    place = "" if row.row is None else f", row {row.row}, column {row.col}"
    return f"{row.image}{place}: {count}" + (f", {row.flag}" if row.flags else "")


def _sum_up(rows: Sequence["Counted"], out: Path) -> None:
    flags = collections.Counter(flag for row in rows for flag in row.flags)
    unit = "photos" if all(row.row is None for row in rows) else "pots"
    print(f"Counted {sum(row.count is not None for row in rows)} of {len(rows)} {unit}.")
    if flags:
        print(f"To look at: {', '.join(f'{number} {flag}' for flag, number in flags.items())}.")
    print(f"The counts are in {out / 'counts.csv'}; open {out / 'report.html'} to check them.")


def point(text: str) -> tuple[float, float]:
    x, y = map(float, text.split(","))
    return x, y


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="leafjax", description=__doc__, allow_abbrev=False)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    about = "count the leaves in top-view photos of plants or trays"
    count = commands.add_parser("count", help=about, description=about)
    count.set_defaults(command=_count)
    add = count.add_argument
    add("images", nargs="+", metavar="IMAGES", help="files, and folders with their subfolders")
    add("--out", type=Path, required=True, metavar="DIR", help="for the tables and the report")
    add("--model", default="rosette", metavar="NAME|DIR", help="default: the bundled rosette")
    add(
        "--tray",
        nargs="?",
        const=True,
        default=False,
        metavar="RxC|FILE",
        help="count each pot of a tray; optionally its rows x columns, or a table of regions",
    )

    about = "count heads or seedlings in field photos, with no labels"
    autocount = commands.add_parser("autocount", help=about, description=about)
    autocount.set_defaults(command=_autocount)
    add = autocount.add_argument
    add("images", nargs="+", metavar="IMAGES", help="of one crop, at one scale")
    add("--out", type=Path, required=True, metavar="DIR", help="for the results and the model")
    add(
        "--example",
        type=point,
        action="append",
        default=[],
        dest="examples",
        metavar="X,Y",
        help="a pixel on an organ in the first image; repeatable",
    )
    add("--label", type=int, metavar="N", help="count this class of the report")
    add("--seed", type=int, default=0, metavar="N")
    add("--truth", type=Path, metavar="FILE", help="a table of image,count to score against")
    add("--paper", action="store_true", help="the published procedure: minutes for each image")

    about = "turn any tool's annotations into points.csv, or points into a tool's file"
    convert = commands.add_parser("convert", help=about, description=about)
    convert.set_defaults(command=_convert)
    add = convert.add_argument
    add("annotations", type=Path, metavar="ANNOTATIONS", help="a file, or a folder of them")
    add("--out", type=Path, required=True, metavar="FILE", help="a folder for labelme")
    add("--to", type=str.lower, choices=["csv", "labelme", "cvat", "via", "coco"], default="csv")
    add("--images", type=Path, metavar="DIR", help="the photos; needed for all but csv")
    add("--class", dest="only_class", metavar="NAME", help="keep only this class")

    about = "draw some plants, count them and write the report"
    demo = commands.add_parser("demo", help=about, description=about)
    demo.set_defaults(command=_demo)
    add = demo.add_argument
    add(
        "--out", type=Path, default=Path("leafjax-demo"), metavar="DIR", help="default: %(default)s"
    )
    return parser
