"""Score a workdir's models on images that they did not train on."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from leafjax.cli.messages import reporting


def main(argv: Sequence[str] | None = None) -> None:
    args = _parser().parse_args(argv)
    with reporting():
        from leafjax.experiments.config import DataConfig
        from leafjax.experiments.dataset import load_dataset
        from leafjax.experiments.evaluation import evaluate, load_models, submit
        from leafjax.experiments.workdir import read_experiment
        from leafjax.report.results import metrics_table

        own_data = read_experiment(args.workdir).data
        models = load_models(args.workdir, fusion=args.fusion)
        dataset = load_dataset(own_data if args.data is None else DataConfig(path=args.data))
        if args.submission:
            submit(models, dataset, args.submission)
            return
        out = args.out or args.workdir
        print(metrics_table(evaluate(models, dataset, out, include_seen=args.include_seen)))
        print(f"\nWrote metrics.json, the predictions and pictures to {out}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--workdir", type=Path, required=True, metavar="DIR", help="as given to train.py")
    add("--data", metavar="DIR", help="default: the data of the training")
    add("--out", type=Path, metavar="DIR", help="where the results go; default: the workdir")
    add("--submission", type=Path, metavar="DIR", help="write an LCC submission instead of scores")
    add("--include-seen", action="store_true", help="score the training images too")
    add("--fusion", choices=["likelihood", "least_variance", "mean"], help="for MSR")
    return parser
