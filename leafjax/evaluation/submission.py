"""A submission to the Leaf Counting Challenge: `A1.csv` to `A5.csv`, rows of `file name,count`.

Leaf masks go beside them, named like the challenge's own: `A1/plant003_label.png`.
"""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

from leafjax.data.dataset import CheckedSample, Sample
from leafjax.errors import LeafjaxError, raise_if_any
from leafjax.io.files import as_csv, write_own
from leafjax.io.masks import encode_labels
from leafjax.iteration import grouped
from leafjax.models.counter import Model
from leafjax.models.predict import predict_samples
from leafjax.models.prediction import NO_LEAVES

LCC_SETS = ("A1", "A2", "A3", "A4", "A5")


def plan_submission[S: Sample](samples: Sequence[S], folder: Path) -> dict[Path, list[S]]:
    """The images of each file, or an error if they cannot make a valid submission."""
    in_order = sorted(samples, key=lambda sample: sample.file_name)
    files = grouped((folder / f"{sample.set_name.upper()}.csv", sample) for sample in in_order)
    problems = []
    for path, members in files.items():
        if path.stem not in LCC_SETS:
            problems.append(f"the set {members[0].set_name} is not named A1, A2, A3, A4 or A5")
        homes = {sample.file.parent for sample in members if isinstance(sample.file, Path)}
        if len(homes) > 1:
            problems.append(f"set {path.stem} is in several folders; give only the test sets")
        places = folder, path.with_suffix("")
        if any(place.resolve() in homes or any(place.glob("*_rgb.*")) for place in places):
            problems.append(f"{path} would lie among photos, where it is taken for their truth")
    raise_if_any(problems, "the submission")
    return files


def leaf_masks(plan: Mapping[Path, Sequence[CheckedSample]], model: Model) -> dict[Path, bytes]:
    """Each image's file of labels."""
    files = {}
    for table, samples in plan.items():
        for sample, made in zip(samples, predict_samples(model, samples), strict=True):
            labels = (made.outlines or NO_LEAVES).in_photo(sample.shape)
            suffix, content = encode_labels(labels, sample.shape)
            plant = Path(sample.file_name).stem.removesuffix("_rgb")
            files[table.with_suffix("") / f"{plant}_label.{suffix}"] = content
    return files


def write_submission(
    plan: Mapping[Path, Sequence[Sample]],
    counts: Mapping[Sample, int],
    masks: Mapping[Path, bytes] | None = None,
) -> None:
    tables = {path: as_csv((s.file_name, counts[s]) for s in plan[path]) for path in plan}
    write_own({**tables, **(masks or {})}, "the submission")
    for path, samples in plan.items():
        validate_submission_file(path, [sample.file_name for sample in samples])


def validate_submission_file(path: Path, images: Sequence[str]) -> None:
    """No header, and exactly one row with a whole number for each image."""
    rows = list(csv.reader(path.read_text(encoding="utf-8").splitlines()))
    if any(len(row) != 2 or not row[1].isdecimal() for row in rows):
        raise LeafjaxError(f"{path} has a row that is not `file name,integer`.")
    if sorted(name for name, _ in rows) != sorted(set(images)):
        raise LeafjaxError(f"{path} does not have exactly one row for each image.")
