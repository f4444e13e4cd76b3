"""What held-out images showed about a model's errors."""

import math

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from leafjax.settings import Settings

COVERAGE = 0.9


class Calibration(Settings, frozen=True):
    images: PositiveInt
    """How many it rests on."""
    deviations: NonNegativeFloat
    """So many of a prediction's deviations either way hold the true count 90% of the time."""
    novelty_limit: PositiveFloat | None = None
    """A photo whose novelty passes this is unlike the training data."""

    def interval(self, estimate: float, deviation: float) -> tuple[int, int]:
        """The whole numbers within reach of the estimate, and always the nearest one."""
        reach, nearest = self.deviations * deviation, math.floor(estimate + 0.5)
        low, high = math.ceil(estimate - reach), math.floor(estimate + reach)
        return max(0, min(low, nearest)), max(0, high, nearest)
