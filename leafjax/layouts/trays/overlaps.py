"""One owner for each pixel of a tray, whose plants were outlined one by one."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from leafjax.io.arrays import Labels, Points
from leafjax.models.prediction import NO_LEAVES, Outlines, Prediction


def without_overlaps(plants: Sequence[Prediction]) -> list[Prediction]:
    """A pixel that two plants claim goes to the leaf whose point is nearer."""
    own = [plant.outlines or NO_LEAVES for plant in plants]
    own = [each._replace(labels=each.labels.copy()) for each in own]
    starts = np.reshape([(each.left, each.top) for each in own], (-1, 2))
    stops = starts + np.reshape([each.labels.shape[::-1] for each in own], (-1, 2))
    for first in range(len(own)):
        start = np.maximum(starts[:first], starts[first, None])
        stop = np.minimum(stops[:first], stops[first, None])
        for second in np.flatnonzero((start < stop).all(axis=1)).tolist():
            pair = [(own[n], plants[n].points) for n in (first, second)]
            _share(pair, start[second], stop[second])
    return [
        dataclasses.replace(plant, outlines=plant.outlines and outlines)
        for plant, outlines in zip(plants, own, strict=True)
    ]


def labels_of_photo(plants: Sequence[Prediction], shape: tuple[int, ...]) -> Labels:
    """Numbered on from plant to plant, as their points are listed."""
    numbers = [0 if plant.points is None else len(plant.points) for plant in plants]
    whole = np.zeros(shape[:2], np.uint16 if sum(numbers) < 2**16 else np.int32)
    for plant, before in zip(plants, np.cumsum([0, *numbers]).tolist(), strict=False):
        labels, left, top = plant.outlines or NO_LEAVES
        box = whole[top : top + labels.shape[0], left : left + labels.shape[1]]
        np.copyto(box, labels.astype(whole.dtype) + before, where=labels > 0)
    return whole


def _share(
    pair: Sequence[tuple[Outlines, Points | None]], start: np.ndarray, stop: np.ndarray
) -> None:
    """In place, within the part of the photo that both boxes cover."""
    first, second = windows = [
        labels[start[1] - top : stop[1] - top, start[0] - left : stop[0] - left]
        for (labels, left, top), _ in pair
    ]
    rows, columns = np.nonzero((first > 0) & (second > 0))
    if not len(rows):
        return
    places, distances = np.column_stack([columns, rows]) + start[None] + 0.5, []
    for window, (outlines, points) in zip(windows, pair, strict=True):
        assert points is not None
        claims = window[rows, columns]
        distance = np.linalg.norm(places - points[claims - 1], axis=1)
        for label, pixels in zip(*np.unique(claims, return_counts=True), strict=True):
            if pixels == np.count_nonzero(outlines.labels == label):  # every point keeps a label
                distance[np.where(claims == label, distance, np.inf).argmin()] = -1
        distances.append(distance)
    loses = distances[0] >= distances[1]
    first[rows[loses], columns[loses]] = second[rows[~loses], columns[~loses]] = 0
