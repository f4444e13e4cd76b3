"""Matching detections to true points, by the PCK criterion (Farjon et al. 2021, Section 4.2)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy  # loads its parts when they are first used
from jaxtyping import Bool, Float

from leafjax.data.dataset import Sample
from leafjax.io.arrays import Points

_PCK_SHARE = 0.1
_PLANT_BOX_OVER_POINT_BOX = 1.5


class Matches(NamedTuple):
    """The detections of one image, and how many points it truly has."""

    scores: Float[np.ndarray, " detections"]
    hits: Bool[np.ndarray, " detections"]
    true_points: int


class Curve(NamedTuple):
    scores: Float[np.ndarray, " thresholds"]
    recall: Float[np.ndarray, " thresholds"]
    precision: Float[np.ndarray, " thresholds"]

    @property
    def average_precision(self) -> float:
        """The area under the curve, interpolated at all points."""
        envelope = np.maximum.accumulate(self.precision[::-1])[::-1]
        return float(np.sum(np.diff(self.recall, prepend=0) * envelope))

    @property
    def best_threshold(self) -> float | None:
        """For the highest F1: midway between the last score that is taken and the next."""
        if not self.recall.any():
            return None
        f1 = self.recall * self.precision / np.maximum(self.recall + self.precision, 1e-9)
        best = int(f1.argmax())
        return float(np.append(self.scores.astype(float), 0.0)[best : best + 2].mean())


def match_sample(
    sample: Sample, detected: Points, scores: np.ndarray, image_side: int, *, in_field: bool
) -> Matches:
    """Against the sample's dots, within the radius that suits a field or one plant."""
    assert sample.points is not None
    radius = neighbour_radius(sample.points) if in_field else None
    radius = radius or pck_radius(sample.points, sample.plant_side, image_side)
    return match_points(detected, scores, sample.points, radius)


def pck_radius(true: Points, plant_side: float | None, image_side: int) -> float:
    """A tenth of the plant's size: from its mask, else its points, else (one point) the image."""
    if plant_side is None and len(true) > 1:
        plant_side = _PLANT_BOX_OVER_POINT_BOX * float(np.ptp(true, axis=0).max())
    return _PCK_SHARE * (plant_side or image_side)


def neighbour_gaps(points: Points) -> np.ndarray:
    """Each point's distance to the nearest other."""
    return scipy.spatial.KDTree(points).query(points, 2)[0][:, 1]


def neighbour_radius(true: Points) -> float | None:
    """For fields: half the median distance between neighbours. None with under two points."""
    return float(np.median(neighbour_gaps(true))) / 2 if len(true) > 1 else None


def point_f1(images: Sequence[Matches]) -> float:
    """Over all detections of all images, which hold at least one true point."""
    hits = sum(int(image.hits.sum()) for image in images)
    return 2 * hits / sum(len(image.hits) + image.true_points for image in images)


def match_points(
    detected: Points, scores: Float[np.ndarray, " detections"], true: np.ndarray, radius: float
) -> Matches:
    """In order of score, each detection takes the nearest free true point within the radius."""
    hits, free = np.zeros(len(detected), bool), np.ones(len(true), bool)
    for index in np.argsort(-scores, kind="stable"):
        distances = np.where(free, np.linalg.norm(true - detected[index], axis=-1), np.inf)
        if distances.min(initial=np.inf) <= radius:
            hits[index], free[distances.argmin()] = True, False
    return Matches(scores, hits, len(true))


def precision_recall(images: Sequence[Matches]) -> Curve:
    """Pool the images, which hold at least one true point. Every unmatched detection is false."""
    scores = np.concatenate([image.scores for image in images])
    order = np.argsort(-scores, kind="stable")
    found = np.concatenate([image.hits for image in images])[order].cumsum()
    # No threshold parts equal scores, so their order must not count.
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    true_points = sum(image.true_points for image in images)
    return Curve(scores[order][ends], found[ends] / true_points, found[ends] / (ends + 1))
