"""The bundled model `rosette`: generated plants, A4 and KOMATSUNA. It was trained as `:cpu`."""

from leafjax.experiments.config import Experiment, travelling


def get_config(variant: str = "") -> Experiment:
    return travelling(variant, ("a4", "komatsuna"))
