"""The bundled model `rosette`: A4 and KOMATSUNA, with domain randomisation for other laboratories.

    python train.py --config=configs/rosette.py:first --workdir=runs/first
    python train.py --config=configs/rosette.py:cpu --config.train.start=runs/first/whole/model

Takes 55 and 35 minutes on two cores. Expect a validation |DiC| of about 0.85 on A4 and 0.25 on
KOMATSUNA. With no variant it is sized for a GPU, where it has not been run.
"""

import math

from leafjax.data.augment import AugmentConfig
from leafjax.data.loading import DataConfig
from leafjax.data.splits import SplitConfig
from leafjax.models.rosette.closeups import CloseUpConfig
from leafjax.models.rosette.counter import FusedCounter
from leafjax.nn.backbones.resnet import ResNetBackbone
from leafjax.training.experiment import Experiment
from leafjax.training.schedule import TrainConfig


def get_config(variant: str = "") -> Experiment:
    gpu = Experiment(
        model=FusedCounter(
            backbone=ResNetBackbone(depth=18, weights="timm/resnet18.tv_in1k", top_level=4),
            closeup=CloseUpConfig(side=192, magnification=1.8),
            width=64,
        ),
        train=TrainConfig(
            start="generated",
            steps=30000,
            minutes=4.5,
            batch_size=64,
            workers=15,
            optimizer="muon",
            learning_rate=5e-4,
            backbone_rate_share=0.4,
            warmup_steps=100,
            decay=True,
            gradient_clip=50.0,
            validate_every=1500,
            augment=AugmentConfig(
                rotation=math.pi,
                zoom=0.2,
                quarter_turns=True,
                camera=0.8,
                generated_share=0.7,
                generated_scenes=40000,
                transplanted_share=0.5,
            ),
        ),
        data=DataConfig(path="data", sets=("a4", "komatsuna")),
        split=SplitConfig(by="plant", validation_share=0.16),
    )
    cpu = {
        "model.backbone.frozen_level": 1,
        "train.minutes": 32,
        "train.batch_size": 8,
        "train.workers": 0,
        "train.learning_rate": 1e-3,
        "train.warmup_steps": 30,
        "train.validate_every": 1000,
        "train.augment.generated_share": 0.6,
        "train.augment.generated_scenes": 12000,
    }
    first = cpu | {
        "train.steps": 10000,
        "train.minutes": None,
        "train.batch_size": 4,
        "train.optimizer": "adam",
        "train.learning_rate": 6e-4,
        "train.backbone_rate_share": 0.5,
    }
    return gpu.variant(variant, cpu=cpu, first=first)
