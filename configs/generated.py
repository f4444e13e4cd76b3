"""The bundled model `generated`: `rosette.py` from ImageNet weights, on generated plants alone.

    python train.py --config=configs/generated.py:cpu

Takes 20 minutes on two cores. Expect a |DiC| of about 1.3 on A4 and 3.4 on KOMATSUNA.
"""

from pathlib import Path

from leafjax.data.loading import DataConfig
from leafjax.training.experiment import Experiment, config_beside

BUILDER = Path(__file__).resolve().parents[1] / "datasets" / "rosettes.py"


def get_config(variant: str = "") -> Experiment:
    from_imagenet = {
        "data": DataConfig(builder=str(BUILDER), path=None),  # for validation
        "train.start": None,
        "train.augment.generated_share": 1.0,
    }
    gpu = {"train.minutes": 3, "train.learning_rate": 1e-3, "train.warmup_steps": 300}
    cpu = {
        "train.steps": 3600,
        "train.minutes": None,
        "train.batch_size": 4,
        "train.optimizer": "adam",
        "train.learning_rate": 7e-4,
        "train.backbone_rate_share": 0.5,
        "train.warmup_steps": 150,
        "train.validate_every": 600,
        "train.augment.generated_scenes": 5000,
    }
    rosette = config_beside(__file__, "rosette.py", variant)
    return rosette.override(from_imagenet | (cpu if variant else gpu))
