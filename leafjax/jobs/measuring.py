"""What is kept of a prediction once its photo is closed: traits, a picture and a mask."""

from typing import NamedTuple

from leafjax.io.arrays import Image
from leafjax.io.corrections import Correction
from leafjax.io.geo.ground import Ground
from leafjax.layouts.trays.regions import Region
from leafjax.models.counter import Model
from leafjax.models.prediction import Prediction
from leafjax.report.pictures import Picture
from leafjax.results.checks import as_checked
from leafjax.results.rows import CountRow
from leafjax.results.short_leaves import with_only
from leafjax.results.traits import Leaf, LeafSizes, Traits, leaf_sizes, leaves_of, plant_traits

Mask = tuple[str, bytes]
"""A file's suffix and content."""


class Counted(NamedTuple):
    """All that the results need of a photo or pot, so that it is not opened again."""

    prediction: Prediction
    picture: Picture | None = None
    mask: Mask | None = None
    traits: Traits | None = None
    sizes: LeafSizes | None = None

    def row(self, name: str, pot: Region | None = None) -> CountRow:
        row, col, outline = (pot.row, pot.col, pot.corners) if pot else (None, None, ())
        return CountRow(
            name, self.prediction, row, col, traits=self.traits, sizes=self.sizes, outline=outline
        )


class Measured(NamedTuple):
    prediction: Prediction
    leaves: list[Leaf]
    traits: Traits | None = None
    sizes: LeafSizes | None = None

    def counted(self, picture: Picture | None = None, mask: Mask | None = None) -> Counted:
        return Counted(self.prediction.without_maps(), picture, mask, self.traits, self.sizes)


class Measuring(NamedTuple):
    """As the arguments of `leafjax.count`."""

    masks: bool = False
    resolution: float | None = None
    min_leaf: float | None = None

    def ground(self, stated: Ground | None) -> Ground | None:
        """The user's resolution overrules the one that a file states."""
        if self.resolution is None:
            return stated
        return Ground(self.resolution, stated.stretch if stated else (1, 1))

    def measure(
        self, image: Image, ground: Ground | None, made: Prediction, *, is_checked: bool = False
    ) -> Measured:
        """The traits are of the whole plant, short leaves included. The user's dots all count."""
        if made.outlines is None or made.withheld:
            return Measured(made, [])
        traits = plant_traits(image, made.outlines, ground)
        leaves = leaves_of(made.outlines, 0 if made.points is None else len(made.points))
        sizes = leaf_sizes(leaves, ground)
        if self.min_leaf is None or is_checked:
            return Measured(made, leaves, traits, sizes)
        is_long = sizes.lengths >= self.min_leaf
        return Measured(
            with_only(made, is_long),
            [leaf for leaf, is_kept in zip(leaves, is_long, strict=True) if is_kept],
            traits,
            LeafSizes(sizes.areas[is_long], sizes.lengths[is_long]),
        )


def corrected(model: Model, image: Image, made: Prediction, check: Correction | None) -> Prediction:
    """With the user's dots, if there are any, and the model's outlines around them."""
    if check is None:
        return made
    search = model.counter.plant_search(model.variables)
    return as_checked(made, check, search.outlines_of(image, check.dots) if search else None)
