"""What decides whether there is a plant, which peaks are leaves, and which flags are raised."""

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat

from leafjax.settings import Settings


class Thresholds(Settings, frozen=True):
    """Validation sets the last three. The others were chosen on generated scenes."""

    likely_plant: PositiveFloat = 0.2
    """The finder's score from which a place gets a close-up."""
    sure_plant: PositiveFloat = 0.35
    """And from which it outranks larger and more central places."""
    same_plant: PositiveFloat = 0.7
    """Two places are one plant within this share of its radius."""
    same_plant_in_tray: PositiveFloat = 0.85
    least_evidence: PositiveFloat = 0.9
    """For a plant: the finder's score plus the mean of the two best leaves'."""
    outline_weight: NonNegativeFloat = 0.12
    neutral_outline: float = 3.0
    """The evidence also gains the first for each unit by which the mean logit of the plant's pixels
    passes the second. Moss and clutter get faint outlines."""
    most_outline_gain: NonNegativeFloat = 0.2
    few_leaves: PositiveFloat = 6
    """Moss seldom passes for more, so with more leaves a faint outline takes away less."""
    seedling_score: NonNegativeFloat = 0.25
    """The finder's, for a plant of one or two leaves. Any two round marks look like cotyledons."""
    strong_evidence: PositiveFloat = 1.0
    """The same where many places were searched."""
    closer_look: PositiveFloat = 2.5
    """If nothing is found, a thumbnail so many times as large is searched for a seedling."""
    second_guesses: NonNegativeInt = 3
    """And then so many more of the finder's likely places get a close-up."""
    single_plant: NonNegativeFloat = 0.7
    pair_reach: PositiveFloat = 1.3
    """Below the first score, the finder looks again for two plants, within so many radii."""
    pair_evidence: PositiveFloat = 1.3
    """Which each of them needs, since a lobed leaf may pass for a plant."""
    worst_aim: PositiveFloat = 0.2
    """A close-up is taken again if its centre or size is off by this share of the radius."""
    least_rival_size: PositiveFloat = 0.25
    """Of the main plant's radius. A weed's seedling at a grown plant's foot needs no flag."""
    leaf_tip: PositiveFloat = 1.2
    """A leaf is cut off if the frame is within so many times its dot's distance from the centre."""
    heart: PositiveFloat = 0.7
    """With the frame within this share of the radius, leaves are lost that left no dot."""
    frame_contact: PositiveFloat = 0.2
    """And area is lost if the outline runs along the frame for this share of the radius."""
    edge_logit: float = 0.0
    """The height of the foreground map at which a plant begins."""
    least_peak: NonNegativeFloat = 0.3
    """The height from which a peak of the heat map is given as a leaf."""
    novelty_limit: PositiveFloat | None = None
    """A close-up whose novelty passes this is unlike the training data."""
