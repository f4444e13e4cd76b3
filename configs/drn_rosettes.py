"""`drn_a4.py`, which has the settings, on generated rosettes: a first run that needs no data.

    python train.py --config=configs/drn_rosettes.py:cpu

Takes a few minutes on two cores.
"""

from pathlib import Path

from leafjax.data.loading import DataConfig
from leafjax.training.experiment import Experiment, config_beside

BUILDER = Path(__file__).resolve().parents[1] / "datasets" / "rosettes.py"


def get_config(variant: str = "") -> Experiment:
    changes = {"data": DataConfig(builder=str(BUILDER), path=None), "train.steps": 250}
    return config_beside(__file__, "drn_a4.py", variant).override(changes)
