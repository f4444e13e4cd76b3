"""A teacher for `rosette`: the same counter on DINOv2, to label other laboratories' photos.

    python train.py --config=configs/rosette_teacher.py --data=DATA --workdir=runs/teacher

It needs a GPU, and has not been run. scripts/label_rosettes.py then makes the labels.
"""

from leafjax.nn.backbones.vit import ViTBackbone
from leafjax.training.experiment import Experiment, config_beside


def get_config(variant: str = "") -> Experiment:
    changes = {
        "model.backbone": ViTBackbone(frozen_layers=3),
        "model.enlargement": 1,
        "data.sets": ("a4", "komatsuna"),
        "train.start": None,
        "train.minutes": 5,
        "train.batch_size": 32,
        "train.workers": 2,
        "train.learning_rate": 1.5e-3,
        "train.backbone_rate_share": 0.015,
    }
    return config_beside(__file__, "rosette.py", variant).override(changes)
