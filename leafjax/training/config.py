"""How a model is trained. The defaults are those of Farjon et al. 2021 and of their code."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from leafjax.data.augment import AugmentConfig
from leafjax.settings import Settings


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
    keep_last: bool = False
    """Whether, of the trained weights, only the last compete. A few validation images tend to
    favour early and timid ones."""
    patience: PositiveInt = 50
    """Stop after this many validations without gain."""
    plateau: PositiveInt = 10
    """Halve the rate after every so many validations without gain."""
