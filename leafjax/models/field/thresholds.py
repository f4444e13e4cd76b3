"""What turns the field counter's density map into objects, and their masses into a count."""

from pydantic import NonNegativeFloat, PositiveFloat

from leafjax.models.count_map import CountMap
from leafjax.models.object_counts import ObjectThresholds


class Thresholds(ObjectThresholds, frozen=True):
    smoothing: PositiveFloat = 0.5
    height_of_one: PositiveFloat = 0.17
    """Of the smoothed density, at an object that is certain."""
    reach: PositiveFloat = 5
    """In cells. Density farther from any peak is haze, and does not add up to objects."""
    count_map: CountMap = CountMap(
        masses=(0, 0.25, 0.4, 0.6, 0.8, 1.2, 1.4, 1.6, 2.3, 2.7, 3),
        shares=(0, 0, 0.05, 0.5, 1, 1, 1.5, 2, 2, 3, 3),
    )
    relative_after: PositiveFloat | None = 10
    shared_error: NonNegativeFloat = 0.03
    object_variance: NonNegativeFloat = 0.1
