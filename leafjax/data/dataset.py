"""Samples, which every reader yields, and datasets, whose images have all been checked."""

import dataclasses
import hashlib
import logging
import statistics
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from leafjax.data.fingerprints import Fingerprint, fingerprint
from leafjax.data.geometry import Circle, Shape
from leafjax.errors import LeafjaxError, raise_if_any
from leafjax.io.annotations.alignment import stray_points
from leafjax.io.arrays import Points
from leafjax.io.geo.ground import read_ground
from leafjax.io.images import read_image
from leafjax.iteration import in_threads

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, eq=False)
class Sample:
    """An image and what is known of it. None means unknown, never zero."""

    name: str
    """The image's path relative to the data folder."""
    file: Path | bytes = dataclasses.field(repr=False)
    """The image file, or its content."""
    set_name: str
    count: int | None = None
    points: Points | None = None
    mask: Path | bytes | None = dataclasses.field(default=None, repr=False)
    """A label image of its leaves, or of the whole plant in one colour."""
    plant_side: float | None = None
    """The longer side of the plant's box in its mask, in pixels."""
    circle: Circle | None = None
    """The plant as a model found it, where there are no dots to tell."""
    resolution: float | None = None
    """Millimetres of ground to a pixel."""
    plant: str | None = None
    fold: int | None = None
    split: str | None = None

    @property
    def dots(self) -> Points:
        """The points, or none where they are unknown."""
        return np.zeros((0, 2)) if self.points is None else self.points

    @property
    def file_name(self) -> str:
        return PurePosixPath(self.name).name


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class CheckedSample(Sample):
    fingerprint: Fingerprint

    @property
    def shape(self) -> Shape:
        return self.fingerprint.height, self.fingerprint.width


Dataset = Sequence[CheckedSample]


def check_samples(samples: Sequence[Sample]) -> Dataset:
    """Refuse unreadable images and stray points, and warn of counts that differ from their dots."""
    results = list(in_threads(_checked, samples))
    dotted_sets = {s.set_name for s in samples if s.points is not None and len(s.points)}
    for sample in samples:
        dots = 0 if sample.points is None else len(sample.points)
        if sample.count not in (None, dots) and sample.set_name in dotted_sets:
            log.warning(
                "%s: the count is %d but its dots number %d", sample.name, sample.count, dots
            )
    raise_if_any([result for result in results if isinstance(result, str)], "the data")
    return [result for result in results if not isinstance(result, str)]


def _checked(sample: Sample) -> CheckedSample | str:
    """Or what is wrong with it."""
    try:
        photo = fingerprint(sample.name, read_image(sample.file))
    except LeafjaxError as error:
        return f"{sample.name}: {error}"
    fault = stray_points(sample.name, sample.points, photo.width, photo.height)
    facts: dict[str, Any] = vars(sample) | {"fingerprint": photo}
    return fault or CheckedSample(**facts)


def labelled(dataset: Dataset) -> Dataset:
    counted = [sample for sample in dataset if sample.count is not None]
    if counted and len(counted) < len(dataset):
        example = next(sample.name for sample in dataset if sample.count is None)
        log.info("%d images have no count, such as %s", len(dataset) - len(counted), example)
    return counted


def with_resolutions(dataset: Dataset, *, required: bool) -> Dataset:
    """With the ground resolutions that its GeoTIFFs state."""
    grounds = (read_ground(sample.file, required=required) for sample in dataset)
    return [
        dataclasses.replace(sample, resolution=ground.resolution) if ground else sample
        for sample, ground in zip(dataset, grounds, strict=True)
    ]


def median_resolution(dataset: Dataset) -> float | None:
    known = [sample.resolution for sample in dataset if sample.resolution]
    return statistics.median(known) if known else None


def dataset_digest(dataset: Dataset) -> str:
    """Changes with any image or label, and not with the place where the data lies."""
    total = hashlib.sha256()
    for sample in dataset:
        points = None if sample.points is None else sample.points.tolist()
        labels = sample.count, points, sample.plant, sample.fold, sample.split
        total.update(repr((sample.fingerprint.digest, labels)).encode())
    return total.hexdigest()
