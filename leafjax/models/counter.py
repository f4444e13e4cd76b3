"""The interface of every counter, the table of all, and a counter with its weights."""

import abc
import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any, ClassVar, NamedTuple, Protocol, Self

import jax
import pydantic

from leafjax.data.dataset import Dataset
from leafjax.data.geometry import Circle
from leafjax.errors import LeafjaxError
from leafjax.io.arrays import Image, Points
from leafjax.models import flags
from leafjax.models.calibration import Calibration
from leafjax.models.familiarity import Adaptation, Familiarity
from leafjax.models.prediction import Outlines, Prediction
from leafjax.models.tiles import Tiling
from leafjax.nn.backbones import Variables
from leafjax.nn.backbones.vit import ViTBackbone
from leafjax.settings import Registry, Settings

Outputs = dict[str, jax.Array]
"""A network's named results, each with a batch axis."""
Readers = Sequence[Callable[[], Image]]


class Counter(Settings, frozen=True):
    """The settings of a way to count, and the pure functions that they determine.

    A counter learns from labels in the training loop (`Supervised`), from dots in seconds
    (`CrossValidated`), or from images alone (`LabelFree`).
    """

    name: str
    thresholds: Settings = Settings()
    """All that turns the network's outputs into decisions. Calibration may fit some of it."""

    counts_fields: ClassVar[bool] = False
    """Whether its images hold many organs or plants, and not one plant's leaves."""

    @abc.abstractmethod
    def init(self, key: jax.Array) -> Variables: ...

    @abc.abstractmethod
    def predict(self, variables: Variables, images: Sequence[Image]) -> list[Prediction]:
        """For a batch of images of any sizes. `Model.predict` adds the intervals."""

    @property
    def ground_resolution(self) -> float | None:
        """Millimetres of ground to a pixel in the photos that it is made for."""
        return None

    @property
    def gives_outlines(self) -> bool:
        return False

    def zoomed(self, factor: float) -> Self:
        """The counter for photos that need enlarging by this factor to match its own."""
        raise LeafjaxError("This model cannot be rescaled.")

    def tiling(self, variables: Variables) -> Tiling | None:
        """How it counts an orthomosaic, if it can."""
        return None

    def plant_search(self, variables: Variables) -> "PlantSearch | None":
        """How it finds the plants of a tray, if it can."""
        return None

    def recipe(self, train: Dataset, validation: Dataset, *, is_new: bool) -> dict[str, Any] | None:
        """The settings with which `leafjax train` trains it anew or fine-tunes it, if it can."""
        return None

    def with_thresholds(self, **changes: Any) -> Self:
        return self.model_copy(update={"thresholds": self.thresholds.override(changes)})

    def uncalibrated(self) -> Self:
        return self.model_copy(update={"thresholds": type(self.thresholds)()})


class LabelFree(Counter, frozen=True):
    @abc.abstractmethod
    def fit(self, images: Readers) -> "Model": ...


class CrossValidated(Counter, frozen=True):
    """It learns so fast from a frozen backbone that it can hold out every dot in turn."""

    backbone: ViTBackbone

    most_validated: pydantic.PositiveInt | None = None
    """Of the photos, where counting all of them would take too long."""

    @abc.abstractmethod
    def sized_for(self, dataset: Dataset, seconds: float, *, is_new: bool) -> "CrossValidated":
        """With the settings that suit these dotted photos and this much time."""

    @abc.abstractmethod
    def fit(
        self, dataset: Dataset, validation: Dataset, start: Variables
    ) -> tuple["Model", list[Prediction]]:
        """From the backbone's weights or a whole model's.

        Also the counts of `validation`, a part of the dataset, each as if it were held out.
        """


class FoundPlant(NamedTuple):
    circle: Circle
    score: float
    prediction: Prediction


class PlantSearch(Protocol):
    def outlines_of(self, image: Image, points: Points) -> Outlines | None:
        """Of the leaves of one plant that these dots lie on, if it gives outlines."""

    def all_plants(self, image: Image, most: int) -> list[FoundPlant]:
        """Surest first."""

    def overlooked(
        self, image: Image, boxes: Sequence[Sequence[float]], known: Sequence[FoundPlant]
    ) -> list[list[FoundPlant]]:
        """What a closer look finds in each (x, y, width, height), apart from known plants."""

    def of_pot(self, image: Image, plants: Sequence[FoundPlant]) -> Prediction:
        """The count of a pot that holds these plants, or none."""

    def is_rival(self, other: Circle, main: Circle) -> bool:
        """Whether a second plant is large enough to be worth a flag."""


@dataclasses.dataclass(frozen=True)
class Model:
    """A trained counter."""

    counter: Counter
    variables: Variables = dataclasses.field(repr=False)
    calibration: Calibration | None = None
    counts: str = "what its training labels counted"
    """What the model takes for one object, for the report."""
    doubt: str | None = None
    """Why its validation does not prove that it can count, if it does not."""
    familiarity: Familiarity | None = None
    """With it, a field model adapts to photos that are unlike its own, or flags them."""

    def predict(self, images: Sequence[Image]) -> list[Prediction]:
        made = self.counter.predict(self.variables, images)
        if self.familiarity is not None:
            made = [
                self.adapted([image], [each])[1][0]
                for image, each in zip(images, made, strict=True)
            ]
        return list(map(self.calibrated, made))

    def adapted(
        self, images: Sequence[Image], made: Sequence[Prediction] | None = None
    ) -> tuple[Adaptation, Sequence[Prediction]]:
        """To images of one scale and light, of which it has perhaps `made` predictions as it is."""

        def count(own: Sequence[Image], zoom: float) -> list[Prediction]:
            return self.counter.zoomed(zoom).predict(self.variables, own)

        if self.familiarity is None:
            return Adaptation(), made or []
        found, made = self.familiarity.adaptation(count, images, made)
        return found, [
            each if found.is_familiar or each.withheld else each.flagged(flags.UNFAMILIAR)
            for each in made
        ]

    def calibrated(self, made: Prediction) -> Prediction:
        """With its interval, and the flags that the model's validation calls for."""
        if not math.isfinite(made.estimate):
            raise LeafjaxError("The model gives a count that is not finite.")
        raised, low, high = list(made.flags), None, None
        if self.doubt and not made.withheld:
            raised.append(flags.UNPROVEN)
        if made.count == 0 and not (made.withheld or self.counter.counts_fields):
            raised.append(flags.NO_PLANT)
        if self.calibration and not made.withheld:
            low, high = self.calibration.interval(made.estimate, made.deviation)
            if self.calibration.is_wide(made.count, low, high):
                raised.append(flags.UNCERTAIN)
        return dataclasses.replace(made, low=low, high=high, flags=flags.by_gravity(raised))

    def scaled(self, resolution: float | None, zoom: float | None = None) -> "Model":
        """For photos that need this `zoom`, or else that have so many millimetres to a pixel."""
        is_given = zoom is not None
        if zoom is None and resolution and self.counter.ground_resolution:
            zoom = resolution / self.counter.ground_resolution
        if zoom is None:
            return self
        own = self.familiarity and self.familiarity.zoomed(zoom, is_given=is_given)
        return dataclasses.replace(self, counter=self.counter.zoomed(zoom), familiarity=own)


COUNTERS = Registry[Counter](
    "counter",
    {
        "fused": "leafjax.models.rosette.counter:FusedCounter",
        "field": "leafjax.models.field.counter:FieldCounter",
        "frozen": "leafjax.models.frozen.counter:FrozenCounter",
        "autocount": "leafjax.models.autocount.counter:AutoCount",
        "drn": "leafjax.models.drn:DRNCounter",
        "msr": "leafjax.models.msr:MSRCounter",
        "baseline": "leafjax.models.baseline:BaselineCounter",
    },
)
AnyCounter = Annotated[pydantic.SerializeAsAny[Counter], pydantic.BeforeValidator(COUNTERS.parse)]
