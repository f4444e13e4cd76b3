"""The field counter. `leafjax train` works out its scale and zoom; here they are settings.

    python train.py --config=configs/field.py:cpu --data=WHEAT --config.model.scale=F

Takes 20 minutes. At the scale that `leafjax train` finds, expect an MAE of about 2.7 heads.
Without `:cpu` it is sized for a GPU, where it has not been run.
"""

import math

from leafjax.data.augment import AugmentConfig
from leafjax.data.splits import SplitConfig
from leafjax.models.field.counter import FieldCounter
from leafjax.nn.backbones.resnet import ResNetBackbone
from leafjax.training.experiment import Experiment
from leafjax.training.schedule import TrainConfig


def get_config(variant: str = "") -> Experiment:
    gpu = Experiment(
        model=FieldCounter(
            backbone=ResNetBackbone(
                depth=18, weights="timm/resnet18.tv_in1k", top_level=4, frozen_level=1
            ),
            width=64,
            scale=1.0,
            window=144,
        ),
        train=TrainConfig(
            start="generated",
            steps=20000,
            minutes=20,
            batch_size=32,
            optimizer="muon",
            learning_rate=2e-3,
            backbone_rate_share=0.35,
            warmup_steps=40,
            decay=True,
            gradient_clip=50.0,
            validate_every=500,
            checkpoint="last",  # a few validation photos tend to favour early and timid weights
            patience=None,
            plateau=None,
            augment=AugmentConfig(
                rotation=math.pi,
                zoom=0.2,
                warped_share=0.6,
                quarter_turns=True,
                camera=0.3,
                copy_paste_share=0.15,
            ),
        ),
        split=SplitConfig(validation_share=0.15),
    )
    return gpu.variant(variant, cpu={"train.batch_size": 8})
