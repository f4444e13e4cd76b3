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


def main(argv: Sequence[str] | None = None) -> None:
    args = _parser().parse_args(argv)
    # Read when JAX is imported. Compiling takes longer than counting a hundred photos.
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache_folder() / "compiled"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    with reporting():
        args.command(args)


def _count(args: argparse.Namespace) -> None:
    from leafjax.tasks.counting import count

    rows = count(args.images, args.out, model=args.model)
    if len(rows) <= _MOST_ROWS_PRINTED:
        print("\n".join(map(_line, rows)))
    _sum_up(rows, args.out)
    if any(row.count is None for row in rows):
        sys.exit(SOME_FAILED)


def _demo(args: argparse.Namespace) -> None:
    from leafjax.tasks.demo import demo

    results = demo(args.out)
    print("\n".join(f"{_line(row)}; drawn with {truth}" for row, truth in results))
    _sum_up([row for row, _ in results], args.out)


def _line(row: "Counted") -> str:
    interval = "" if row.low is None else f" ({row.low} to {row.high})"
    count = "no count" if row.count is None else f"{row.count}{interval}"
    return f"{row.image}: {count}" + (f", {row.flag}" if row.flags else "")


def _sum_up(rows: Sequence["Counted"], out: Path) -> None:
    flags = collections.Counter(flag for row in rows for flag in row.flags)
    print(f"\nCounted {sum(row.count is not None for row in rows)} of {len(rows)} photos.")
    if flags:
        print(f"To look at: {', '.join(f'{number} {flag}' for flag, number in flags.items())}.")
    print(f"The counts are in {out / 'counts.csv'}; open {out / 'report.html'} to check them.")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="leafjax", description=__doc__, allow_abbrev=False)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    about = "count the leaves in top-view photos of single plants"
    count = commands.add_parser("count", help=about, description=about)
    count.set_defaults(command=_count)
    add = count.add_argument
    add("images", nargs="+", metavar="IMAGES", help="files, and folders with their subfolders")
    add("--out", type=Path, required=True, metavar="DIR", help="for the tables and the report")
    add("--model", default="rosette", metavar="NAME|DIR", help="default: the bundled rosette")

    about = "draw some plants, count them and write the report"
    demo = commands.add_parser("demo", help=about, description=about)
    demo.set_defaults(command=_demo)
    add = demo.add_argument
    add(
        "--out", type=Path, default=Path("leafjax-demo"), metavar="DIR", help="default: %(default)s"
    )
    return parser
