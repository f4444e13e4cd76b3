"""AutoCount's settings, and the way to each of its parts."""

import dataclasses
import math
from collections.abc import Sequence
from typing import ClassVar, Literal, Self

import jax
import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from leafjax.errors import LeafjaxError
from leafjax.io.arrays import Image
from leafjax.models import flags
from leafjax.models.autocount import paper
from leafjax.models.autocount.feature_probe import Probes
from leafjax.models.autocount.module import init_segmenter
from leafjax.models.autocount.prediction import (
    Finder,
    as_prediction,
    feature_scale,
    is_unlike,
    working_scale,
)
from leafjax.models.autocount.thresholds import (
    ColourClass,
    FeatureClass,
    OrganClass,
    PaperClass,
    Thresholds,
)
from leafjax.models.counter import LabelFree, Model, Readers
from leafjax.models.features import blank_backbone
from leafjax.models.prediction import Prediction
from leafjax.models.tiles import HALO, NO_OBJECTS, Objects, Tiling
from leafjax.nn.backbones import Variables
from leafjax.nn.backbones.vit import ViTBackbone

_TINY_SCALE = 0.25
_FEATURE_HALO = 96
_DECLINED = Prediction.without_count(flags.NO_ORGANS)


class AutoCount(LabelFree, frozen=True):
    name: Literal["autocount"] = "autocount"
    procedure: Literal["default", "paper"] = "default"
    seed: int = Field(default=0, ge=0, lt=2**32)
    label: NonNegativeInt | None = None
    """The organs' class, in place of the automatic choice."""
    examples: tuple[tuple[float, float], ...] = ()
    """Points on organs in the first image, to the same end."""
    evaluations: PositiveInt = 4000
    """Of Eq. 1 for each image, in the paper's procedure."""
    backbone: ViTBackbone | None = ViTBackbone()
    """Whose features give further classes. Fitting sets it to None if it went without."""

    resolution: PositiveFloat | None = None
    """Millimetres of ground to a pixel, if it was fitted to an orthomosaic."""
    trained_on: str | None = None
    """Set by fitting: a digest of all that the network depends on."""
    organs: OrganClass | None = None
    """Set by fitting."""
    doubt: str | None = None
    """Set by fitting: why its choice of class is not a clear one."""
    thresholds: Thresholds = Thresholds()

    counts_fields: ClassVar = True

    @property
    def ground_resolution(self) -> float | None:
        return self.resolution

    def zoomed(self, factor: float) -> Self:
        if isinstance(self.organs, PaperClass):
            return super().zoomed(factor)
        organs = self.organs and self.organs.override({"radius": self.organs.radius / factor})
        return self.model_copy(update={"organs": organs})

    @property
    def is_guided(self) -> bool:
        return self.label is not None or bool(self.examples)

    @property
    def search(self) -> paper.MaskSearch:
        return paper.MaskSearch(self.evaluations, self.seed)

    def init(self, key: jax.Array) -> Variables:
        variables = init_segmenter(key)
        if isinstance(self.organs, FeatureClass) and self.backbone:
            channels = len(self.backbone.layers) * self.backbone.width
            probe = Probes(np.zeros((channels, 1), np.float32), np.zeros(1, np.float32))
            variables["params"] |= {
                "backbone": blank_backbone(self.backbone, key),
                "probe": probe._asdict(),
            }
        return variables

    def fit(self, images: Readers) -> Model:
        from leafjax.models.autocount.fit import fit_autocount

        return fit_autocount(images, self).model

    def predict(self, variables: Variables, images: Sequence[Image]) -> list[Prediction]:
        """One by one: the paper's batch norm takes the statistics of a single image."""
        return [self._count_photo(variables, image) for image in images]

    def _count_photo(self, variables: Variables, image: Image) -> Prediction:
        if (organs := self.organs) is None or (organs.doubt and not self._insists):
            return _DECLINED
        if isinstance(organs, PaperClass):
            made = as_prediction(paper.segment(variables, image, organs, self.search), image)
            return self._judged(made, is_unlike=False)
        made = Finder(organs, self.backbone, variables, self.thresholds).in_photo(image)
        return self._judged(made, is_unlike=is_unlike(made, organs, image, self.thresholds))

    def tiling(self, variables: Variables) -> Tiling:
        if isinstance(organs := self.organs, PaperClass):
            raise LeafjaxError("The paper's procedure counts whole photos, not plots.")
        if organs is None:
            return Tiling(_TINY_SCALE, lambda own, _: [NO_OBJECTS] * len(own), lambda _: _DECLINED)
        sees_colour = isinstance(organs, ColourClass)
        scale = (working_scale if sees_colour else feature_scale)(organs.radius, self.thresholds)
        working = organs.override({"radius": organs.radius * scale})
        find = Finder(working, self.backbone, variables, self.thresholds).in_tile

        def count(objects: Objects) -> Prediction:
            made = Prediction(len(objects.points), objects.points, objects.scores)
            return self._judged(made, is_unlike=not objects.weights.all())

        halo = HALO if sees_colour else _FEATURE_HALO
        return Tiling(scale, lambda tiles, valid: list(map(find, tiles, valid)), count, halo)

    @property
    def _insists(self) -> bool:
        """The user's own choice, and the paper's, are counted even where they look wrong."""
        return self.is_guided or self.procedure == "paper"

    def _judged(self, made: Prediction, *, is_unlike: bool) -> Prediction:
        if not (is_unlike or (self.organs and self.organs.doubt)):
            return made.flagged(flags.DOUBTFUL_CHOICE) if self.doubt else made
        judged = made.flagged(flags.DOUBTFUL_CLASS) if self._insists else _DECLINED
        novelty = math.inf if is_unlike else made.novelty
        return dataclasses.replace(judged, novelty=novelty, size=made.size)
