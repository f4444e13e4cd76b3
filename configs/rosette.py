"""The bundled model `rosette`: generated plants, A4 and KOMATSUNA.

It was trained as `:first`, and from there as `:cpu`.
"""

from typing import Any

from leafjax.experiments.config import Experiment, travelling

SETS = ("a4", "komatsuna")
FIRST: dict[str, Any] = {
    "train.optimizer": "adam",
    "train.batch_size": 4,
    "train.learning_rate": 6e-4,
    "train.backbone_rate_share": 0.5,
    "train.steps": 10000,
    "train.minutes": None,
}


def get_config(variant: str = "") -> Experiment:
    if variant == "first":
        return travelling("cpu", SETS).override(FIRST)
    return travelling(variant, SETS)
