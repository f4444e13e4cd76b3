"""A workdir: one experiment's record, and a folder for each of its runs."""

import json
import logging
from pathlib import Path
from typing import Any

from leafjax.data.dataset import Dataset, dataset_digest
from leafjax.data.fingerprints import Fingerprint, Photos
from leafjax.data.splits import Split
from leafjax.errors import LeafjaxError
from leafjax.evaluation.evaluator import Run
from leafjax.io.files import write_json
from leafjax.models.counter import Model
from leafjax.models.folder import DESCRIPTION_FILE, MODEL_FOLDER, load_model
from leafjax.training.experiment import Experiment
from leafjax.training.migrations import upgraded_experiment
from leafjax.training.paths import for_record, from_record, with_starts_hidden

log = logging.getLogger(__name__)

FORMAT_VERSION = 2
_RECORD_FILE = "experiment.json"
SPLIT_FILE = "split.json"
_LENGTHS = ("train.steps", "train.epochs", "train.minutes")


def run_folder(workdir: Path, fold: int | None) -> Path:
    return workdir / ("whole" if fold is None else f"fold{fold}")


def claim(workdir: Path, experiment: Experiment, dataset: Dataset, *, writes: bool = True) -> None:
    """Record the experiment, unless the workdir holds the work of another one."""
    data_digest = dataset_digest(dataset)
    if (workdir / _RECORD_FILE).exists() or has_work(workdir):
        earlier, earlier_digest = _read_record(workdir)
        changes = _changes(with_starts_hidden(earlier), with_starts_hidden(experiment))
        if earlier_digest != data_digest:
            changes.append("it had other images or labels")
        if changes and has_work(workdir):
            raise LeafjaxError(
                f"{workdir} was made with another config: {'; '.join(changes)}. "
                "Nothing was changed. Choose another folder."
            )
    if not writes:
        return
    experiment = for_record(experiment, workdir, data_digest)
    record = {"config": experiment.model_dump(), "data_digest": data_digest}
    write_json(workdir / _RECORD_FILE, {"format_version": FORMAT_VERSION, **record})


def read_experiment(workdir: Path) -> Experiment:
    experiment, data_digest = _read_record(workdir)
    return from_record(experiment, workdir, data_digest)


def has_work(workdir: Path) -> bool:
    return any(workdir.glob("*/checkpoints/*")) or any(workdir.glob(f"*/{MODEL_FOLDER}"))


def write_split(folder: Path, split: Split, only_class: str | None = None) -> None:
    record: dict[str, Any] = {
        part: [sample.fingerprint._asdict() for sample in samples]
        for part, samples in split._asdict().items()
    }
    counts = [sample.count for sample in split.train or split.test if sample.count is not None]
    mean_count = sum(counts) / max(len(counts), 1)
    write_json(folder / SPLIT_FILE, {"mean_count": mean_count, "only_class": only_class, **record})


def read_run(folder: Path, model: Model) -> Run | None:
    """None for a folder that does not say what it was trained on."""
    if not (path := folder / SPLIT_FILE).exists():
        return None
    try:
        split = json.loads(path.read_bytes())
        photos = split["train"] + split["validation"] + split["unused"]
        seen = Photos(Fingerprint(**photo) for photo in photos)
        return Run(folder.name, model, seen, split["mean_count"], split.get("only_class"))
    except (ValueError, KeyError, TypeError) as error:
        raise LeafjaxError(f"{path} is damaged: {error}") from error


def finished_runs(workdir: Path) -> list[Run]:
    runs = []
    for path in sorted(workdir.glob(f"*/{SPLIT_FILE}")):
        if not (path.parent / MODEL_FOLDER / DESCRIPTION_FILE).exists():
            log.warning("%s has not finished training and is left out", path.parent)
        elif run := read_run(path.parent, load_model(path.parent / MODEL_FOLDER)):
            runs.append(run)
    if not runs:
        raise LeafjaxError(f"{workdir} holds no finished run. Run train.py to its end first.")
    return runs


def _read_record(workdir: Path) -> tuple[Experiment, str]:
    path = workdir / _RECORD_FILE
    if not path.is_file():
        raise LeafjaxError(f"{workdir} is not a workdir of train.py: it has no {_RECORD_FILE}.")
    try:
        record = json.loads(path.read_bytes())
        if record["format_version"] > FORMAT_VERSION:
            raise LeafjaxError(f"{workdir} was made by a newer leafjax. Upgrade to open it.")
        if record["format_version"] < FORMAT_VERSION:
            record["config"] = upgraded_experiment(record["config"])
        return Experiment.model_validate(record["config"]), record["data_digest"]
    except (ValueError, KeyError, TypeError) as error:
        raise LeafjaxError(f"{path} is not a leafjax record: {error}") from error


def _changes(earlier: Experiment, now: Experiment) -> list[str]:
    before, after = earlier.flat(), now.flat()
    if kinds := [n for n in after if n.endswith(".name") and before.get(n) != after[n]]:
        return [f"{kinds[0]} was {before.get(kinds[0])}, not {after[kinds[0]]}"]

    def may_change(name: str, value: Any) -> bool:
        if name in _LENGTHS:
            return None in (value, before[name]) or value > before[name]
        # The data is compared by its content, and no checkpoint depends on the thresholds.
        return name.startswith(("data.", "model.thresholds.")) or name == "train.workers"

    return [
        f"{name} was {before[name]}, not {value}"
        for name, value in after.items()
        if value != before[name] and not may_change(name, value)
    ]
