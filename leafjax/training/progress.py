"""How far a run is, early stopping and the plateau rule."""

import math
from typing import NamedTuple

from leafjax.training.config import TrainConfig


class Progress(NamedTuple):
    step: int = 0
    examples: int = 0
    """How far the stream of training examples has been read."""
    best_step: int = 0
    best_loss: float | None = None
    validations_without_gain: int = 0
    rate_factor: float = 1.0
    seconds: float = 0.0

    def after_step(self, batch_size: int) -> "Progress":
        return self._replace(step=self.step + 1, examples=self.examples + batch_size)

    def share_done(self, last_step: int, minutes: float | None) -> float:
        return max(self.step / last_step, self.seconds / 60 / (minutes or math.inf))

    def is_beaten_by(self, loss: float) -> bool:
        return loss < (math.inf if self.best_loss is None else self.best_loss)

    def after_validation(self, loss: float, config: TrainConfig) -> "Progress":
        if self.is_beaten_by(loss):
            return self._replace(best_step=self.step, best_loss=loss, validations_without_gain=0)
        waited = self.validations_without_gain + 1
        cut = 0.5 if waited % config.plateau == 0 else 1.0
        return self._replace(validations_without_gain=waited, rate_factor=self.rate_factor * cut)

    def is_out_of_patience(self, config: TrainConfig) -> bool:
        return self.validations_without_gain >= config.patience
