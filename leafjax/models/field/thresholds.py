"""What turns a density map into objects, and their masses into a count."""

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat

from leafjax.settings import Settings


class Thresholds(Settings, frozen=True):
    height_of_one: PositiveFloat = 0.17
    """Of the smoothed density, at an object that is certain."""
    reach: PositiveFloat = 5
    """In cells. Density farther from any peak is haze, and does not add up to objects."""
    gain: PositiveFloat = 1.0
    """On each object's mass. Validation counts set it."""
    levelling: NonNegativeFloat = 1.0
    """The share that is taken off of the excess mass of a photo's usual object."""
    few_objects: PositiveFloat = 10
    """So many show their usual mass half as well as a great many."""
    half_masses: tuple[PositiveFloat, PositiveFloat] = (0.6, 1.35)
    """Those of half an object, and of one and a half. The network gives look-alikes too much, and
    pairs too little."""
    sharpenings: NonNegativeInt = 2
    """How often masses are drawn to whole numbers, or many faint ones would pass for an object."""
    shared_error: NonNegativeFloat = 0.02
    """The share of a count by which all its objects may be off alike."""
