"""The bundled model `rosette`: real and generated plants, with domain randomisation.

    python train.py --config=configs/rosette.py:cpu --data=DATA --workdir=runs/rosette

Takes an hour. docs/rosette.md says how DATA is made, and has the scores to expect.
With no variant it is sized for a GPU, where it has not been run.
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
            start="generated",
            steps=60000,
            minutes=12,
            batch_size=64,
            workers=6,
            optimizer="muon",
            learning_rate=7e-4,
            backbone_rate_share=0.4,
            warmup_steps=100,
            decay=True,
            gradient_clip=50.0,
            validate_every=4000,
            checkpoint="last",  # the validation plants cannot show what helps elsewhere
            augment=AugmentConfig(
                rotation=math.pi,
                zoom=0.2,
                quarter_turns=True,
                camera=0.8,
                lamp_share=0.25,
                generated_share=0.6,
                generated_scenes=40000,
                transplanted_share=0.5,
                copy_paste_share=0.6,
            ),
        ),
        data=DataConfig(path="data"),
        split=SplitConfig(by="plant", validation_share=0.16, validation_sets=("a4", "komatsuna")),
    )
    cpu = {
        "model.backbone.frozen_level": 1,
        "train.minutes": 60,
        "train.batch_size": 8,
        "train.workers": 0,
        "train.validate_every": 1000,
        "train.augment.generated_scenes": 12000,
    }
    return gpu.variant(variant, cpu=cpu)
