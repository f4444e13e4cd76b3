"""The bundled `wheat` model: the fast field counter, on the patches of Global Wheat 2020.

    python train.py --config=configs/wheat.py:cpu --data=DATA --workdir=runs/wheat

DATA holds one folder for each set of 512-pixel patches. Takes 17 minutes on two cores.
docs/wheat.md has the scores to expect. Without `:cpu` it is sized for a GPU, and has not been run.
"""

from leafjax.training.experiment import Experiment, config_beside


def get_config(variant: str = "") -> Experiment:
    changes = {
        "model.backbone.stem_level": 2,
        "model.backbone.frozen_level": 0,
        "model.finest_level": 3,
        "model.scale": 0.72,
        "model.window": 192,
        "model.senses_size": True,
        "train.minutes": None,
        "train.backbone_rate_share": 0.7,
        "train.validate_every": 2000,
        "train.augment.zoom": 0.25,
        "train.augment.camera": 0.5,
        "train.augment.copy_paste_share": 0.0,
        "split.validation_share": 0.06,
    }
    experiment = config_beside(__file__, "field.py", variant).override(changes)
    return experiment.variant(variant, cpu={"train.steps": 12000})
