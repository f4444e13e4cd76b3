"""The bundled model `generated`, which sees generated plants alone. For one GPU."""

from pathlib import Path

from leafjax.experiments.config import Experiment, preset

BUILDER = Path(__file__).resolve().parents[1] / "datasets" / "rosettes.py"


def get_config(variant: str = "") -> Experiment:
    return preset("fused", variant).override(
        {
            "data.builder": str(BUILDER),
            "data.path": None,
            "train.start": None,
            "train.steps": 12000,
            "train.batch_size": 64,
            "train.learning_rate": 1e-3,
            "train.warmup_steps": 300,
            "train.validate_every": 3000,
            "train.workers": 14,
            "train.augment.camera": 0.8,
            "train.augment.generated_share": 1.0,
            "train.augment.generated_scenes": 60000,
        }
    )
