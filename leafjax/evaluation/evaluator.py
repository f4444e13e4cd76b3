"""The one evaluator: each labelled image is scored by the models that have not seen it."""

import dataclasses
import logging
import statistics
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tqdm import tqdm

from leafjax.data.dataset import CheckedSample, Dataset, Sample
from leafjax.data.fingerprints import Photos
from leafjax.errors import LeafjaxError
from leafjax.evaluation.mask_scores import MaskScores, mask_scores
from leafjax.evaluation.metrics import Result, score
from leafjax.io.masks import read_leaves
from leafjax.iteration import grouped
from leafjax.models.counter import Model
from leafjax.models.predict import predict_samples
from leafjax.models.prediction import Prediction

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, eq=False)
class Run:
    """A model, and what is known of its training."""

    name: str
    model: Model
    seen: Photos
    """All photos of its data that it did not hold out."""
    mean_count: float
    """Of the training images: the guess that any model has to beat."""
    only_class: str | None = None

    def unseen(self, dataset: Dataset) -> Dataset:
        return [sample for sample in dataset if not self.seen.original_of(sample.fingerprint)]


class Evaluation(NamedTuple):
    results: list[Result]
    metrics: dict[str, Any]


def evaluate_runs(
    runs: Sequence[Run], dataset: Dataset, *, include_seen: bool = False
) -> Evaluation:
    by_run = {run: _predict(run, dataset if include_seen else run.unseen(dataset)) for run in runs}

    def result(sample: CheckedSample, own: Sequence[Run]) -> Result:
        made, masks = _average([by_run[run][sample] for run in own])
        guess = round(statistics.fmean(run.mean_count for run in own))
        in_field = own[0].model.counter.counts_fields
        return Result(sample, made, max(sample.shape), guess, in_field, masks)

    judges = {sample: [run for run in runs if sample in by_run[run]] for sample in dataset}
    if not (results := [result(sample, own) for sample, own in judges.items() if own]):
        raise LeafjaxError(
            f"All {len(dataset)} images were used in training. Hold some out (a split column, or "
            "train.py's --fold=K), give other data, or pass --include-seen."
        )
    if len(results) < len(dataset):
        log.info("Left out %d images that were used in training", len(dataset) - len(results))
    each = {
        run.name: [result(s, [run]) for s in samples] for run, samples in by_run.items() if samples
    }
    doubt = next(filter(None, (run.model.doubt for run in runs)), None)
    return evaluation_of(results, each, doubt, includes_seen=include_seen)


def evaluation_of(
    results: list[Result],
    by_run: Mapping[str, Sequence[Result]],
    doubt: str | None,
    *,
    includes_seen: bool,
) -> Evaluation:
    sets = grouped((result.sample.set_name, result) for result in results)
    parts = {
        "includes_seen_images": includes_seen,
        "doubt": doubt,
        "sets": {name: score(sets[name]) for name in sorted(sets)},
        "runs": {name: score(own) for name, own in by_run.items()},
    }
    return Evaluation(results, score(results) | parts)


def mean_counts(runs: Sequence[Run], dataset: Dataset) -> dict[Sample, int]:
    by_run = [_predict(run, dataset) for run in runs]
    return {sample: _average([each[sample] for each in by_run]).made.count for sample in dataset}


class _Scored(NamedTuple):
    """Masks are scored as they come, because all of them would fill the memory."""

    made: Prediction
    masks: MaskScores | None


def _predict(run: Run, samples: Dataset) -> dict[CheckedSample, _Scored]:
    def scored(sample: CheckedSample, made: Prediction) -> _Scored:
        masks = None
        if made.outlines is not None and sample.mask is not None:
            true = read_leaves(sample.mask, sample.shape)
            masks = mask_scores(made.outlines.in_photo(sample.shape), true, sample.count)
        return _Scored(dataclasses.replace(made, labels=None, outlines=None), masks)

    bar = tqdm(samples, desc=run.name, unit="image", disable=None, leave=False)
    pairs = zip(bar, predict_samples(run.model, samples), strict=True)
    return {sample: scored(sample, made) for sample, made in pairs}


def _average(each: Sequence[_Scored]) -> _Scored:
    """The mean count, with the first run's centres and masks."""
    estimate = statistics.fmean(made.estimate for made, _ in each)
    return each[0]._replace(made=dataclasses.replace(each[0].made, estimate=estimate))
