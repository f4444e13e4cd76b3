"""Score a workdir's models on images that they did not train on."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from leafjax.cli.compiled import keep_compiled_code
from leafjax.cli.messages import reporting


def main(argv: Sequence[str] | None = None) -> None:
    arguments = vars((parser := _parser()).parse_args(argv))
    if arguments["masks"] and not arguments["submission"]:
        parser.error("--masks goes with --submission")
    out = arguments.pop("out") or arguments["workdir"]
    keep_compiled_code()
    with reporting():
        from leafjax.api.experiments import evaluate_workdir

        if table := evaluate_workdir(out=out, **arguments):
            print(f"{table}\n\nWrote metrics.json, the predictions and pictures to {out}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--workdir", type=Path, required=True, metavar="DIR", help="as given to train.py")
    add("--data", metavar="DIR", help="default: the data of the training")
    add("--images", metavar="DIR", help="its photos, if they lie elsewhere")
    add("--class", dest="only_class", metavar="NAME", help="default: the class of the training")
    add("--out", type=Path, metavar="DIR", help="where the results go; default: the workdir")
    add("--submission", type=Path, metavar="DIR", help="write an LCC submission instead of scores")
    add("--masks", nargs="?", const="rosette", metavar="MODEL", help="add leaf masks to it")
    add("--include-seen", action="store_true", help="score the training images too")
    add("--fusion", choices=["likelihood", "least_variance", "mean"], help="for MSR")
    return parser
