"""Train a counting model. Run the same command again to resume."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from leafjax.cli.messages import reporting
from leafjax.errors import LeafjaxError

if TYPE_CHECKING:
    from leafjax.settings import Settings


def main(argv: Sequence[str] | None = None) -> None:
    args, overrides = _parser().parse_known_args(argv)
    with reporting():
        from leafjax.experiments.config import load_config, preset
        from leafjax.models.folder import unambiguous
        from leafjax.training import cluster

        if args.distributed:
            if args.sizes:
                raise LeafjaxError("A learning curve runs in one process. Leave out --distributed.")
            cluster.join(args.distributed)

        experiment = load_config(args.config) if args.config else preset("fused", "cpu")
        shortcuts = {"data.path": args.data, "train.steps": args.steps}
        changes = _changes(overrides, experiment)
        if start := changes.get("train.start"):
            changes["train.start"] = unambiguous(start)
        experiment = experiment.override(
            changes | {name: value for name, value in shortcuts.items() if value is not None}
        )
        if args.print_config:
            print("\n".join(f"--config.{k}={v}" for k, v in experiment.flat().items()))
            return
        name = Path(args.config or "fused").name.replace(".py", "").replace(":", "_")
        workdir = args.workdir or Path("runs") / name

        from leafjax.experiments.evaluation import load_models
        from leafjax.experiments.runs import train_runs, training_data
        from leafjax.report.results import metrics_table, scores_table
        from leafjax.tasks.evaluating import score_into
        from leafjax.tasks.learning_curve import learning_curve

        dataset = training_data(experiment)
        if args.sizes:
            scores = learning_curve(experiment, dataset, workdir, args.fold, args.sizes)
            print(scores_table({f"trained on {size}": scores[size] for size in scores}))
            return
        train_runs(experiment, dataset, workdir, args.fold)
        if args.fold == "all" and cluster.is_leader():
            print(metrics_table(score_into(workdir, load_models(workdir), dataset)))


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


def _changes(arguments: Sequence[str], settings: "Settings") -> dict[str, Any]:
    changes: dict[str, Any] = {}
    present = settings.flat()
    for argument in arguments:
        flag, equals, text = argument.partition("=")
        if not flag.startswith("--config.") or not equals:
            raise LeafjaxError(f"Unknown argument {argument}. Settings go as --config.NAME=VALUE.")
        name = flag.removeprefix("--config.")
        if isinstance(present.get(name), tuple):
            items = filter(None, (item.strip("'\" ") for item in text.strip("()[]").split(",")))
            changes[name] = [item if settings.takes_text(name) else _value(item) for item in items]
        else:
            is_text = settings.takes_text(name) and text.lower() != "none" and text[:1] != '"'
            changes[name] = text if is_text else _value(text)
    return changes


def _value(text: str) -> Any:
    try:
        return None if text.lower() == "none" else json.loads(text)
    except ValueError:
        return text
