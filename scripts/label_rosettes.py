"""Model-labelled dots and masks from a teacher, which may be the student itself, to train on.

    python scripts/label_rosettes.py TEACHER DATA OUT

A photo is kept if it shows one plant, and the teacher counts it alike in four turns and flips.
Where DATA has masks they stand, and the teacher only adds the leaves that they leave out.
"""

import sys
from pathlib import Path

import numpy as np

from leafjax.data.dataset import Sample
from leafjax.data.loading import read_samples
from leafjax.io.arrays import UNLABELLED, Image, Labels, Points
from leafjax.io.files import write_csv, write_whole
from leafjax.io.images import read_image
from leafjax.io.masks import encode_labels, read_leaves
from leafjax.iteration import in_threads
from leafjax.models import flags
from leafjax.models.counter import Model
from leafjax.models.folder import load_model

_SPREAD, _SPREAD_SHARE = 0.3, 0.04
"""The counts' standard deviation may be so much, and so much more for each leaf."""
_MOST_OVERLAP = 0.3


def teachers_labels(teacher: Model, image: Image) -> tuple[Points, Labels] | None:
    """From the view that has as many dots as the views count on average."""
    places = np.moveaxis(np.indices(image.shape[:2])[::-1], 0, -1) + 0.5
    views = [
        (np.rot90(image[::flip], turns), np.rot90(places[::flip], turns), flip, turns)
        for turns, flip in enumerate((1, -1, 1, -1))
    ]
    made = teacher.predict([np.ascontiguousarray(view[0]) for view in views])
    counts = np.array([each.estimate for each in made])
    is_steady = counts.std() < _SPREAD + _SPREAD_SHARE * counts.mean()
    has_rival = np.mean([flags.SEVERAL in each.flags for each in made]) > 0.3
    gaps = [abs(len(each.points) - counts.mean()) for each in made if each.points is not None]
    if not is_steady or has_rival or counts.mean() < 1.5 or min(gaps) > 1:
        return None
    best, (view, sources, flip, turns) = made[np.argmin(gaps)], views[np.argmin(gaps)]
    assert best.points is not None and best.outlines is not None
    columns, rows = np.minimum(best.points, np.subtract([view.shape[1::-1]], 1)).astype(int).T
    return sources[rows, columns], np.rot90(best.outlines.in_photo(view.shape), -turns)[::flip]


def with_true_leaves(sample: Sample, points: Points, labels: Labels) -> tuple[Points, Labels]:
    assert sample.mask is not None
    true, dots = read_leaves(sample.mask, labels.shape), [*sample.dots]
    merged = np.where((true == 0) & (labels > 0), UNLABELLED, true)
    for number, point in enumerate(points, 1):
        if np.mean(true[labels == number] > 0) < _MOST_OVERLAP:
            merged[(labels == number) & (true == 0)] = true.max() + number
            dots.append(point)
    return np.array(dots), merged


def main(teacher_folder: str, data: str, out: str) -> None:
    teacher, samples = load_model(teacher_folder), read_samples(data)
    samples = [sample for sample in samples if sample.split != "test"]
    rows: list[tuple[object, ...]] = [("image", "x", "y")]
    found = in_threads(lambda sample: teachers_labels(teacher, read_image(sample.file)), samples)
    for sample, own in zip(samples, found, strict=True):
        if own is not None and isinstance(sample.file, Path):
            points, labels = with_true_leaves(sample, *own) if sample.mask else own
            write_whole(Path(out, "images", sample.name), sample.file.read_bytes())
            mask = Path(out, "labels", sample.name).with_suffix(".png")
            write_whole(mask, encode_labels(labels, labels.shape)[1])
            rows += [(sample.name, x, y) for x, y in points.round(1).tolist()]
    write_csv(Path(out, "points.csv"), rows)
    print(f"Kept {len({row[0] for row in rows[1:]})} of {len(samples)} photos")


if __name__ == "__main__":
    main(*sys.argv[1:])
