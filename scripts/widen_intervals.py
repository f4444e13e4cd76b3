"""Fit a model's intervals and its flag `uncertain` on sources that were left out of training.

Usage: python scripts/widen_intervals.py MODEL OUT LEFT_OUT_MODEL DATA LEFT_OUT_MODEL DATA...

Each LEFT_OUT_MODEL has MODEL's recipe and never saw its DATA. Their scores are printed, with
intervals that were fitted on the other sources, and then on all.
"""

import dataclasses
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tabulate import tabulate

from leafjax.data.dataset import check_samples, labelled
from leafjax.data.fingerprints import Photos
from leafjax.data.loading import read_samples
from leafjax.evaluation.evaluator import Run, evaluate_runs
from leafjax.models import flags
from leafjax.models.calibration import Calibration, LeftOut, widened
from leafjax.models.folder import load_model, save_model
from leafjax.report.scores import scores_table

LARGE_ERROR = 3


def left_out(model_folder: str, data: str) -> LeftOut:
    model, dataset = load_model(model_folder), labelled(check_samples(read_samples(Path(data))))
    counts = [sample.count or 0 for sample in dataset]
    run = Run(data, model, Photos([]), statistics.fmean(counts))
    results, metrics = evaluate_runs([run], dataset)
    print(scores_table({data: metrics}), end="\n\n")
    assert model.calibration is not None
    return LeftOut(model.calibration, [result.prediction for result in results], counts)


def shares(source: LeftOut, calibration: Calibration) -> list[float]:
    """Of the true counts within their interval, of the rows flagged, and of the large errors."""
    rows = []
    for made, true in zip(source.predictions, source.counts, strict=True):
        low, high = calibration.interval(made.estimate, made.deviation)
        has_other_flag = bool(set(made.flags) - {flags.UNCERTAIN})
        is_flagged = has_other_flag or calibration.is_wide(made.count, low, high)
        rows.append([low <= true <= high, is_flagged, abs(made.count - true) >= LARGE_ERROR])
    holds, flagged, is_large = np.array(rows).T
    return [holds.mean(), flagged.mean(), flagged[is_large].mean()]


def main(model_folder: str, out: str, pairs: Sequence[str]) -> None:
    sources = {data: left_out(own, data) for own, data in zip(pairs[::2], pairs[1::2], strict=True)}
    rows = []
    for name, source in sources.items():
        others = [each for each in sources.values() if each is not source]
        calibrations = {
            "Its own validation": source.calibration,
            "The other sources": widened(source.calibration, others),
            "All sources": widened(source.calibration, [source, *others]),
        }
        rows += [[name, basis, *shares(source, own)] for basis, own in calibrations.items()]
    header = ["Left out", "Fitted on", "Intervals hold", "Flagged", "Of the large errors"]
    print(tabulate(rows, header, "github", floatfmt=".0%"))
    model = load_model(model_folder)
    assert model.calibration is not None
    calibration = widened(model.calibration, list(sources.values()))
    save_model(dataclasses.replace(model, calibration=calibration), Path(out))
    print(f"\nWrote {out}, with {calibration}")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3:])
