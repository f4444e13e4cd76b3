"""`rosette` with A4 left out, to score on a source that it never saw."""

from leafjax.experiments.config import Experiment, travelling


def get_config(variant: str = "") -> Experiment:
    return travelling(variant, ("komatsuna",))
