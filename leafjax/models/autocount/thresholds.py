"""What fitting finds out about the organs, and what turns their map into single objects."""

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from leafjax.settings import Settings


class ColourClass(Settings, frozen=True):
    """A class of the network, restated as a rule on colour and measured."""

    label: NonNegativeInt | None
    """None if the user's examples fitted no class and made their own."""
    probe: tuple[float, ...]
    radius: PositiveFloat
    """Of a typical organ, in the photos' pixels."""
    smoothing: PositiveFloat
    """Of the surface that is split, in radii."""
    doubt: str | None = None
    """Why the class does not look like separate organs, if it does not."""


class FeatureClass(Settings, frozen=True):
    """A class of DINOv2's features. The linear rule for it is among the model's weights."""

    label: NonNegativeInt
    radius: PositiveFloat
    smoothing: PositiveFloat = 0.35
    doubt: str | None = None


class PaperClass(Settings, frozen=True):
    """A class of the network with the a and b of Eq. 2."""

    label: NonNegativeInt
    least_area: NonNegativeInt
    peak_distance: PositiveInt
    doubt: str | None = None


MeasuredClass = ColourClass | FeatureClass
OrganClass = MeasuredClass | PaperClass


class Thresholds(Settings, frozen=True):
    """Of the default procedure. Areas are in those of a typical organ."""

    working_radius: PositiveFloat = 7.0
    """Photos are resized to give organs this radius."""
    feature_radius: PositiveFloat = 18.0
    """And to give them this one where DINOv2 sees them: a little over one cell."""
    activations: tuple[float, float] = (0.45, 0.55)
    """The bounds on Eq. 1's threshold, which would otherwise find organs where there are none."""
    least_area: NonNegativeFloat = 0.15
    """Set by fitting."""
    least_peak: NonNegativeFloat = 0.0
    """Of the response within an object."""
    faint_peak: NonNegativeFloat = 0.25
    clear_peak: PositiveFloat = 1.1
    """A photo's clearness is the usual height of its peaks above the first, over the second."""
    least_clearness: PositiveFloat = 0.45
    """A photo's faint response from features is divided by its clearness, but by no less."""
    least_familiar_clearness: NonNegativeFloat = 0.6
    own_size_after: PositiveInt | None = None
    """With so many objects, a photo whose organs are larger goes half by their size."""
    largest_hole: NonNegativeFloat = 0.7
    pair_area: PositiveFloat = 1.7
    """An object above this area, and below `largest_clump`, may be divided."""
    largest_clump: PositiveFloat = 7.0
    pair_length: PositiveFloat = 1.35
    """It is a pair if it is so many times as long as wide."""
    unusual_size: PositiveFloat = 3.5
    """Or a clump if the logarithm of its area is so many median deviations above the median."""
    most_cover: PositiveFloat = 0.45
    """A photo is unlike the others if its objects cover more of it."""
    size_ratios: tuple[float, float] = (0.35, 2.8)
    """Or if their median area is outside these, where there are at least `fewest_to_judge`."""
    fewest_to_judge: PositiveInt = 8
    usual_area: PositiveFloat | None = None
    """Set by fitting: the median."""
    usual_ratios: tuple[PositiveFloat, PositiveFloat] = (0.5, 2.0)
    """A photo whose median area is outside so many times that is tried at other scales."""
    giant_share: PositiveFloat = 0.4
    """Or if more of their area is in objects of twice the upper ratio."""


FOR_FEATURES = {
    "least_peak": 0.65,
    "own_size_after": 4,
    "size_ratios": (0.2, 8.0),
    "usual_ratios": (0.33, 4.0),
}
"""Features know an organ over a wide range of sizes, and give faint answers to its look-alikes."""
