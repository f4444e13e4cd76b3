"""The bundled model `rosette`: generated plants, A4 and KOMATSUNA. For one GPU."""

from leafjax.experiments.config import Experiment, travelling


def get_config(variant: str = "") -> Experiment:
    return travelling(("a4", "komatsuna"))
