"""How a model is trained, and how far a run has come by those rules.

The defaults are those of Farjon et al. 2021 and of their code.
"""

import math
from typing import Literal, NamedTuple

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from leafjax.data.augment import AugmentConfig
from leafjax.settings import Settings

_LAST_RATE_SHARE = 0.02


class TrainConfig(Settings, frozen=True):
    epochs: PositiveInt = 100
    steps: PositiveInt | None = None
    """Replaces `epochs`. Raising either lengthens a finished run."""
    minutes: PositiveFloat | None = None
    """Ends the run sooner if time runs out first. A decaying rate then follows the clock."""
    batch_size: PositiveInt = 1
    """Over all devices; rounded up to a multiple of their number."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    start: str | None = None
    """A bundled model's name or a model folder to fine-tune, in place of an ImageNet backbone."""
    workers: NonNegativeInt = 0
    """Processes that prepare batches, which a GPU needs. 0 means threads."""
    augment: AugmentConfig = AugmentConfig()
    bfloat16: bool | None = None
    """None means on accelerators only."""

    optimizer: Literal["adam", "muon"] = "adam"
    """Muon is for the 3 x 3 convolutions, with Adam for the rest. It needs far fewer steps."""
    learning_rate: PositiveFloat = 1e-5
    backbone_rate_share: NonNegativeFloat = 1.0
    warmup_steps: NonNegativeInt = 0
    decay: bool = False
    """Whether the rate falls in a straight line to 2% over the run."""
    gradient_clip: PositiveFloat = 0.001

    validate_every: PositiveInt | None = None
    """Steps between validations, each with a checkpoint. None means one epoch."""
    validate_start: bool = False
    """Whether the starting weights compete too, so that fine-tuning cannot end up worse."""
    checkpoint: Literal["best", "last"] = "best"
    """Which of the trained weights become the model: by validation loss, or the last."""
    patience: PositiveInt | None = 50
    """Stop after this many validations without gain. None means never."""
    plateau: PositiveInt | None = 10
    """Halve the rate after every so many validations without gain. None means never."""


class Progress(NamedTuple):
    step: int = 0
    examples: int = 0
    """How far the stream of training examples has been read."""
    best_step: int = 0
    best_loss: float | None = None
    """Of the weights that are to become the model."""
    lowest_loss: float | None = None
    """Of any validation."""
    validations_without_gain: int = 0
    rate_factor: float = 1.0
    seconds: float = 0.0

    def after_step(self, batch_size: int) -> "Progress":
        return self._replace(step=self.step + 1, examples=self.examples + batch_size)

    def share_done(self, last_step: int, minutes: float | None) -> float:
        return max(self.step / last_step, self.seconds / 60 / (minutes or math.inf))

    def after_validation(self, loss: float, config: TrainConfig) -> "Progress":
        if all(other is None or loss < other for other in (self.lowest_loss, self.best_loss)):
            return self._replace(lowest_loss=loss, validations_without_gain=0)
        waited = self.validations_without_gain + 1
        cut = 0.5 if config.plateau and waited % config.plateau == 0 else 1.0
        return self._replace(validations_without_gain=waited, rate_factor=self.rate_factor * cut)

    def is_out_of_patience(self, config: TrainConfig) -> bool:
        return self.validations_without_gain >= (config.patience or math.inf)


def learning_rate(config: TrainConfig, step: int, share_done: float) -> float:
    """The rate of a step, counted from 0, before any cuts on a plateau."""
    rising = min(1, (step + 1) / (config.warmup_steps + 1))
    falling = max(_LAST_RATE_SHARE, 1 - share_done) if config.decay else 1
    return config.learning_rate * rising * falling
