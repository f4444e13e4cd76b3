"""Train a counting model. Run the same command again to resume."""

import argparse
import contextlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from leafjax.cli.compiled import keep_compiled_code
from leafjax.cli.messages import reporting
from leafjax.errors import LeafjaxError

DEFAULT_CONFIG = f"{Path(__file__).parents[2] / 'configs' / 'fused.py'}:cpu"


def main(argv: Sequence[str] | None = None) -> None:
    args, overrides = _parser().parse_known_args(argv)
    if not args.distributed:  # hosts compile together, and their caches may differ
        keep_compiled_code()
    with reporting():
        if bool(args.test) != bool(args.submission) or (args.masks and not args.submission):
            raise LeafjaxError("--test and --submission go together, and --masks needs both.")
        if args.submission and args.sizes:
            raise LeafjaxError("A learning curve writes no submission. Leave out one of them.")
        from leafjax.models.folder import unambiguous
        from leafjax.training.cluster import join
        from leafjax.training.experiment import load_config
        from leafjax.training.migrations import upgraded_settings

        if args.distributed:
            if args.sizes:
                raise LeafjaxError("A learning curve runs in one process. Leave out --distributed.")
            join(args.distributed)

        experiment = load_config(args.config or DEFAULT_CONFIG)
        shortcuts = {"data.path": args.data, "train.steps": args.steps}
        changes = upgraded_settings(dict(_change(each, experiment.flat()) for each in overrides))
        if start := changes.get("train.start"):
            changes["train.start"] = unambiguous(start)
        experiment = experiment.override(
            changes | {name: value for name, value in shortcuts.items() if value is not None}
        )
        if args.print_config:
            print("\n".join(f"--config.{k}={v}" for k, v in experiment.flat().items()))
            return

        from leafjax.api.experiments import Submission, run_experiment
        from leafjax.data.loading import DataConfig

        name = Path(args.config or "fused").name.replace(".py", "").replace(":", "_")
        workdir = args.workdir or Path("runs", name)
        test = args.test and Submission.of(DataConfig(path=args.test), args.submission, args.masks)
        if table := run_experiment(experiment, workdir, args.fold, args.sizes, test):
            print(table)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="--config.NAME=VALUE changes any setting, as in --config.train.batch_size=8.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--config", metavar="FILE[:cpu]", help="default: the fused counter, sized for a laptop")
    add("--data", metavar="DIR", help="default: the config's, mostly data/lcc/training")
    add("--workdir", type=Path, metavar="DIR", help="default: runs/ and the config's name")
    add("--fold", type=fold, metavar="K|all", help="hold out fold K, or cross-validate")
    add("--steps", type=int, metavar="N", help="train up to this step")
    add("--sizes", type=sizes, metavar="N,N,...", help="a learning curve over these set sizes")
    add("--test", metavar="DIR", help="the challenge's test sets, to count after training")
    add("--submission", type=Path, metavar="DIR", help="where their counts go")
    add("--masks", nargs="?", const="rosette", metavar="MODEL", help="add leaf masks to them")
    add(
        "--distributed",
        nargs="?",
        const="auto",
        metavar="HOST:PORT,PROCESSES,RANK",
        help="train in several processes; Slurm and TPU VMs need no value",
    )
    add("--print-config", action="store_true", help="list every setting and stop")
    return parser


def fold(text: str) -> int | Literal["all"]:
    return "all" if text == "all" else int(text)


def sizes(text: str) -> list[int]:
    return [int(size) for size in text.split(",")]


def _change(argument: str, present: Mapping[str, Any]) -> tuple[str, Any]:
    """Values stay text, which pydantic then reads as each setting's type asks."""
    flag, equals, text = argument.partition("=")
    if not flag.startswith("--config.") or not equals:
        raise LeafjaxError(f"Unknown argument {argument}. Settings go as --config.NAME=VALUE.")
    if isinstance(present.get(name := flag.removeprefix("--config.")), tuple):
        return name, [*filter(None, (item.strip("'\" ") for item in text.strip("()[]").split(",")))]
    with contextlib.suppress(ValueError):
        if text.startswith(('"', "{")):
            return name, json.loads(text)
    return name, None if text.lower() in ("none", "null") else text
