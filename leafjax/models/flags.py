"""The reasons to look at a row."""

from collections.abc import Collection

UNREADABLE = "unreadable"
UNSUITABLE = "unsuitable for the model"
NO_DATA = "outside the data"
SOME_DATA = "partly outside the data"
NO_ORGANS = "no separate organs"
DOUBTFUL_CLASS = "unlike separate organs"
DOUBTFUL_CHOICE = "doubtful class"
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
    DOUBTFUL_CHOICE: "The automatic choice of class was not a clear one. Check it in the report.",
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


def by_gravity(raised: Collection[str]) -> tuple[str, ...]:
    """Each once. Those of another package's counter come last."""
    return tuple(sorted(dict.fromkeys(raised), key=gravity))


def gravity(flag: str) -> int:
    """0 for the gravest."""
    return [*MEANINGS, flag].index(flag)
