"""What `leafjax train` trains within its time, and which of the models it keeps."""

import dataclasses
import logging
import time
from pathlib import Path
from typing import NamedTuple

from leafjax.data.dataset import Dataset
from leafjax.data.loading import DataConfig
from leafjax.data.splits import Split, SplitConfig, make_split
from leafjax.errors import LeafjaxError
from leafjax.evaluation.evaluator import Evaluation, evaluate_runs, evaluation_of
from leafjax.io.files import write_json
from leafjax.models.counter import COUNTERS, CrossValidated, Model
from leafjax.models.features import frozen_weights_if_any
from leafjax.nn.backbones.vit import ViTBackbone
from leafjax.training import distillation
from leafjax.training.cross_validation import cross_validate, dotted
from leafjax.training.experiment import Experiment
from leafjax.training.planning import Kind, plan
from leafjax.training.speed import relative_speed
from leafjax.training.workdir import finished_runs

log = logging.getLogger(__name__)

_USUAL_MINUTES = 20
_SPLIT = SplitConfig(validation_share=0.15)
_TRAINING_SHARE, _OTHER_MINUTES = 0.95, 0.5
"""Checking, calibrating and scoring get the rest of the time."""
_PHOTOS_FOR_A_NETWORK, _MINUTES_FOR_A_NETWORK = 10, 1.0
_TEACHING_SHARE = 0.2
_LEAST_SECONDS = 120
"""A slow computer gives the head less to do, but no less than a usual one does in this time."""
DOTS_FILE = "model_labelled.json"


class Task(NamedTuple):
    data: DataConfig
    labelled: Dataset
    unlabelled: Dataset
    kind: Kind
    start: str | None
    parent: Model | None
    """The model `start`."""
    begun: Experiment | None
    """The network's run, if the workdir holds one."""
    backbone: ViTBackbone | None
    minutes: float | None
    steps: int | None


class Outcome(NamedTuple):
    model: Model
    evaluation: Evaluation
    split: Split


def train_own_model(task: Task, workdir: Path) -> Outcome:
    """For a field, a head on frozen features first. Then the network, if it has a chance."""
    began, minutes = time.monotonic(), task.minutes or _USUAL_MINUTES
    head = _train_head(task, 60 * minutes) if task.kind == "field" else None
    left = max(_TRAINING_SHARE * minutes - _OTHER_MINUTES, minutes / 2)
    if head is None:
        return _train_network(task, task.labelled, workdir, left)
    left -= (time.monotonic() - began) / 60
    is_asked = task.minutes or len(task.labelled) >= _PHOTOS_FOR_A_NETWORK
    if not (task.steps or task.begun or (is_asked and left >= _MINUTES_FOR_A_NETWORK)):
        return head

    if task.unlabelled and not task.steps:
        seconds, left = 60 * _TEACHING_SHARE * left, (1 - _TEACHING_SHARE) * left
        if not task.begun:  # a run goes on with the dots that it began with
            dots = distillation.teachers_dots(head.model, task.unlabelled, task.labelled, seconds)
            write_json(workdir / DOTS_FILE, dots)
    taught = distillation.model_labelled(
        task.unlabelled, distillation.read_dots(workdir / DOTS_FILE)
    )
    if taught:
        log.info("The network also learns from %d photos that the head has dotted", len(taught))
    elif len(task.labelled) < 2:
        return head
    is_student = len(task.unlabelled) >= len(task.labelled) and bool(taught)
    dataset = [*_with_validation(task.labelled, taught), *taught]
    network = _train_network(task, dataset, workdir, left, is_student=is_student)
    own, teachers = network.evaluation.results, head.evaluation.results
    if not distillation.is_nearly_as_good(own, teachers):
        log.info("Keeping the head on frozen features")
        return head
    log.info("Keeping the network, which is faster")
    return network._replace(model=distillation.with_best_intervals(network.model, head.model))


def _train_head(task: Task, seconds: float) -> Outcome | None:
    """None without dots or pretrained weights, or if a network is to be fine-tuned."""
    if not (dataset := dotted(task.labelled)):
        return None
    if task.parent is None:
        start = frozen_weights_if_any(
            task.backbone, "only the network is trained, which needs more photos"
        )
        counter = start and COUNTERS.parse({"name": "frozen", "backbone": task.backbone})
    else:
        start, counter = task.parent.variables, task.parent.counter.uncalibrated()
    if start is None or not isinstance(counter, CrossValidated):
        return None
    log.info("Training a head on frozen features")
    if seconds > _LEAST_SECONDS and not task.steps:
        seconds = max(seconds * relative_speed(), _LEAST_SECONDS)
    sized = counter.sized_for(dataset, seconds, is_new=task.parent is None)
    # The network is compared with it on these.
    shared = make_split(task.labelled, _SPLIT, None).validation if sized.most_validated else ()
    model, results = cross_validate(sized, dataset, start, shared)
    evaluation = evaluation_of(results, {"whole": results}, model.doubt, includes_seen=True)
    return Outcome(model, evaluation, Split(list(task.labelled), [], [], []))


def _with_validation(labelled: Dataset, taught: Dataset) -> Dataset:
    """Only the user's own labels validate. If they are few, all of them do."""
    if not taught:
        return labelled
    has_many = len(labelled) >= _PHOTOS_FOR_A_NETWORK
    held_out = set(make_split(labelled, _SPLIT, None).validation if has_many else labelled)
    return [dataclasses.replace(s, split="validation") if s in held_out else s for s in labelled]


def _train_network(
    task: Task, dataset: Dataset, workdir: Path, minutes: float, *, is_student: bool = False
) -> Outcome:
    # A head needs neither Orbax nor tensorboardX, which imports PyTorch if that is installed.
    from leafjax.training.runs import train_runs

    if (number := sum(bool(sample.count) for sample in dataset)) < 2:
        raise LeafjaxError(
            f"This training needs at least two photos with dots or counts, and there is {number}. "
            "One is enough only for a dotted field, with DINOv2's weights."
        )
    split = make_split(dataset, _SPLIT, None)
    is_own = task.parent is not None and not isinstance(task.parent.counter, CrossValidated)
    start, parent = (task.start, task.parent.counter) if task.parent and is_own else (None, None)
    experiment = plan(split, task.kind, start, parent, task.begun, is_student=is_student)
    # How long the head took varies, and a run that has begun cannot be shortened.
    minutes = max(minutes, (task.begun and task.begun.train.minutes) or 0)
    length = (
        {"train.minutes": None, "train.steps": task.steps}
        if task.steps
        else {"train.minutes": minutes}
    )
    train_runs(
        experiment.override(length | {"data": task.data, "split": _SPLIT}), dataset, workdir, None
    )
    (run,) = finished_runs(workdir)
    return Outcome(run.model, evaluate_runs([run], split.validation, include_seen=True), split)
