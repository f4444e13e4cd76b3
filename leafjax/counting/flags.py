"""The reasons to look at a row."""

import dataclasses

import numpy as np

from leafjax.counting.prediction import Prediction
from leafjax.data.sample import Points
from leafjax.data.views import Plant

UNREADABLE = "unreadable"
UNSUITABLE = "unsuitable for the model"
NO_DATA = "outside the data"
SOME_DATA = "partly outside the data"
NO_ORGANS = "no separate organs"
DOUBTFUL_CLASS = "unlike separate organs"
OFF_GRID = "plants outside the grid"
UNCERTAIN_POSITION = "uncertain position"
UNPROVEN = "unproven model"
UNFAMILIAR = "unlike the training data"
SEVERAL = "several plants"
CUT_OFF = "cut off by the frame"
NO_PLANT = "no plant"
UNCERTAIN = "uncertain"

MEANINGS = {
    UNREADABLE: "The file is broken or is no image, so it has no count.",
    UNSUITABLE: "The model cannot count this photo, so it has no count.",
    NO_DATA: "Most of the plot is off the raster or on no-data, so it has no count.",
    SOME_DATA: "The count and the area are those of the part with data.",
    NO_ORGANS: "Nothing here looks like separate organs, so there is no count.",
    DOUBTFUL_CLASS: "The chosen class was counted, but its objects may not be organs.",
    OFF_GRID: "The stated grid does not hold all the plants, so rows and columns may be wrong.",
    UNCERTAIN_POSITION: "The tray's grid could not be fixed, so rows and columns may be wrong.",
    UNPROVEN: "The model has not shown on its validation photos that it can count.",
    UNFAMILIAR: "The model saw nothing like this, so its count and interval may be far off.",
    SEVERAL: "Only the most prominent plant here was counted. A whole tray needs --tray.",
    CUT_OFF: "Leaves outside the photo cannot be counted.",
    NO_PLANT: "Counted as 0. Check that the pot is really empty.",
    UNCERTAIN: "The interval is wide.",
}
"""In order of gravity."""
POSITION_DOUBTS = (OFF_GRID, UNCERTAIN_POSITION)
"""A row with one of these may be of another pot than it says."""

_LEAF_TIP = 1.2
"""At least this much farther from the plant's centre than the leaf's middle."""
_HEART = 0.7
_LEAST_RIVAL_SIZE = 0.25


def of_plant(
    made: Prediction, plant: Plant, shape: tuple[int, ...], *, has_rival: bool
) -> Prediction:
    """With the flags that the plant's place in the photo calls for."""
    assert made.points is not None
    reasons = {
        SEVERAL: has_rival,
        CUT_OFF: _is_cut_off(made.points, plant, shape),
    }
    return dataclasses.replace(made, flags=tuple(name for name in reasons if reasons[name]))


def _is_cut_off(points: Points, plant: Plant, shape: tuple[int, ...]) -> bool:
    if not len(points):
        return False
    tips = plant.centre[None] + _LEAF_TIP * (points - plant.centre[None])
    # A plant with its heart near the edge has lost leaves that left no dot.
    heart = plant.centre[None] + _HEART * plant.radius * np.array([[-1], [1]])
    marks = np.concatenate([tips, heart])
    return bool(((marks < 0) | (marks > [shape[1::-1]])).any())


def is_rival(other: Plant, main: Plant) -> bool:
    """A weed's seedling at a grown plant's foot is no reason to look."""
    return other.radius > _LEAST_RIVAL_SIZE * main.radius


def is_wide(count: int, low: int, high: int) -> bool:
    return high - low > max(1, min(count / 2, 3), 0.35 * count)
