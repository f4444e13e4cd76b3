"""The fused counter on set A4 of the Leaf Counting Challenge.

    python train.py --config=configs/fused_a4.py:cpu --data=A4 --fold=all

Takes 22 minutes a fold on one slow core. Expect a |DiC| of about 0.8 and an AP of 0.95.
Without `:cpu` it is sized for a GPU, where it has not been run.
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
            closeup=CloseUpConfig(side=192, magnification=2.3, reach=1.25),
            width=64,
        ),
        train=TrainConfig(
            start="generated",  # has seen no real photo, so scores on public data stay fair
            steps=1500,
            batch_size=32,
            workers=2,
            optimizer="muon",
            learning_rate=7e-4,
            backbone_rate_share=0.4,
            warmup_steps=50,
            decay=True,
            gradient_clip=50.0,
            validate_every=750,
            augment=AugmentConfig(
                rotation=math.pi, zoom=0.2, quarter_turns=True, camera=0.5, generated_share=0.1
            ),
        ),
        data=DataConfig(path="data/lcc/training", sets=("A4",)),
        split=SplitConfig(by="plant", validation_share=0.14),
    )
    cpu = {
        "model.backbone.frozen_level": 1,
        "train.steps": 700,
        "train.batch_size": 8,
        "train.workers": 0,
        "train.learning_rate": 1e-3,
        "train.warmup_steps": 30,
        "train.validate_every": 350,
    }
    return gpu.variant(variant, cpu=cpu)
