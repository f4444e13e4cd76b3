"""DRN (Farjon et al. 2021) on set A4 of the Leaf Counting Challenge.

    python train.py --config=configs/drn_a4.py:cpu --data=A4 --fold=all

Takes 16 minutes a fold on one slow core. Expect a |DiC| of about 1.0 and an AP of about 0.91.
Without `:cpu` it is the paper's setting, which needs a GPU and has not been run to the end.
"""

import math

from leafjax.data.augment import AugmentConfig
from leafjax.data.geometry import InputConfig
from leafjax.data.loading import DataConfig
from leafjax.data.splits import SplitConfig
from leafjax.models.drn import DRNCounter
from leafjax.nn.backbones.resnet import ResNetBackbone
from leafjax.training.experiment import Experiment
from leafjax.training.schedule import TrainConfig


def get_config(variant: str = "") -> Experiment:
    paper = Experiment(
        model=DRNCounter(
            input=InputConfig(short_side=800, long_side=1333),
            backbone=ResNetBackbone(depth=50, weights="timm/resnet50.tv_in1k"),
            level=3,
            width=256,
            gaussian_sizes=(7, 5, 5, 3),
        ),
        train=TrainConfig(
            epochs=100,
            batch_size=1,
            optimizer="adam",
            learning_rate=1e-5,
            gradient_clip=0.001,
            plateau=10,
            patience=50,
            augment=AugmentConfig(rotation=0.2, zoom=0.1, flips=True),
        ),
        data=DataConfig(path="data/lcc/training", sets=("A4",)),
        split=SplitConfig(by="plant", validation_share=0.25),
    )
    cpu = {
        "model.input": InputConfig(short_side=256, long_side=448),
        "model.backbone": ResNetBackbone(
            depth=18, weights="timm/resnet18.tv_in1k", top_level=4, frozen_level=2
        ),
        "model.level": 1,
        "model.width": 24,
        "model.pooled_gain": 16,
        "model.count_weight": 3,
        "train.start": "generated",  # has seen no real photo, so scores on public data stay fair
        "train.steps": 800,
        "train.batch_size": 4,
        "train.optimizer": "muon",
        "train.learning_rate": 1.5e-3,
        "train.backbone_rate_share": 0.4,
        "train.warmup_steps": 20,
        "train.decay": True,
        "train.gradient_clip": 1.0,
        "train.validate_every": 400,
        "train.augment": AugmentConfig(
            rotation=math.pi, zoom=0.25, warped_share=0.7, quarter_turns=True
        ),
        "split.validation_share": 0.1,
    }
    return paper.variant(variant, cpu=cpu)
