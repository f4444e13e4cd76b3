"""The bundled model `generated`: `rosette.py` from ImageNet weights, on generated plants alone.

    python train.py --config=configs/generated.py:cpu

Takes an hour. With no variant it is sized for a GPU, where it has not been run.
"""

from pathlib import Path

from leafjax.data.loading import DataConfig
from leafjax.data.splits import SplitConfig
from leafjax.training.experiment import Experiment, config_beside

BUILDER = Path(__file__).resolve().parents[1] / "datasets" / "rosettes.py"


def get_config(variant: str = "") -> Experiment:
    changes = {
        "data": DataConfig(builder=str(BUILDER), path=None),  # for validation
        "split": SplitConfig(),
        "train.start": None,
        "train.learning_rate": 1e-3,
        "train.warmup_steps": 300,
        "train.augment.generated_share": 1.0,
    }
    gpu = {} if variant else {"train.minutes": 8, "train.workers": 10}
    return config_beside(__file__, "rosette.py", variant).override(changes | gpu)
