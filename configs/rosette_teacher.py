"""A teacher for `rosette`: the same counter on DINOv2, to label other laboratories' photos.

    python train.py --config=configs/rosette_teacher.py:cpu --data=DATA --workdir=runs/teacher

scripts/label_rosettes.py then makes the labels. With no variant it is sized for a GPU, where it
has not been run.
"""

from leafjax.nn.backbones.vit import ViTBackbone
from leafjax.training.experiment import Experiment, config_beside


def get_config(variant: str = "") -> Experiment:
    changes = {
        "model.enlargement": 1,
        "data.sets": ("a4", "komatsuna"),
        "train.learning_rate": 1.5e-3,
    }
    gpu = {
        "model.backbone": ViTBackbone(frozen_layers=3),
        "train.minutes": 5,
        "train.batch_size": 32,
        "train.workers": 2,
        "train.backbone_rate_share": 0.015,
    }
    cpu = {
        "model.backbone": ViTBackbone(layers=(3, 6, 10), frozen_layers=10),
        "train.minutes": 25,
        "train.batch_size": 4,
        "train.warmup_steps": 20,
        "train.validate_every": 10000,
        "train.augment.generated_share": 0.4,
        "train.augment.generated_scenes": 3000,
    }
    student = config_beside(__file__, "rosette.py", variant)
    return student.override(changes | (cpu if variant else gpu))
