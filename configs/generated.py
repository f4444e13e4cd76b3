"""The bundled model `generated`, which sees generated plants alone. It was trained as `:cpu`."""

from pathlib import Path
from typing import Any

from leafjax.experiments.config import Experiment, travelling

BUILDER = Path(__file__).resolve().parents[1] / "datasets" / "rosettes.py"

FROM_IMAGENET: dict[str, Any] = {
    "data.builder": str(BUILDER),  # for validation
    "data.path": None,
    "train.start": None,
    "train.augment.generated_share": 1.0,
}
GPU = {"train.minutes": 3, "train.learning_rate": 1e-3, "train.warmup_steps": 300}
CPU = {
    "train.steps": 3600,
    "train.minutes": None,
    "train.batch_size": 4,
    "train.optimizer": "adam",
    "train.backbone_rate_share": 0.5,
    "train.learning_rate": 7e-4,
    "train.warmup_steps": 150,
    "train.validate_every": 600,
    "train.augment.generated_scenes": 5000,
}


def get_config(variant: str = "") -> Experiment:
    return travelling(variant, ()).override(FROM_IMAGENET).override(CPU if variant else GPU)
