"""MSR (Farjon et al. 2021) on set A4 of the Leaf Counting Challenge.

    python train.py --config=configs/msr_a4.py:cpu --data=A4 --fold=all

Takes 10 minutes a fold on one slow core. Expect a |DiC| of about 1.1.
Without `:cpu` it is the paper's setting, which needs a GPU and has not been run to the end.
"""

from leafjax.data.augment import AugmentConfig
from leafjax.data.geometry import InputConfig
from leafjax.data.loading import DataConfig
from leafjax.data.splits import SplitConfig
from leafjax.models.msr import MSRCounter
from leafjax.nn.backbones.resnet import ResNetBackbone
from leafjax.training.experiment import Experiment
from leafjax.training.schedule import TrainConfig


def get_config(variant: str = "") -> Experiment:
    paper = Experiment(
        model=MSRCounter(
            input=InputConfig(short_side=800, long_side=1333),
            backbone=ResNetBackbone(depth=50, weights="timm/resnet50.tv_in1k"),
            levels=(3, 4, 5, 6, 7),
            width=256,
            fusion="likelihood",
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
        "model.width": 64,
        "train.steps": 1500,
        "train.batch_size": 2,
        "train.learning_rate": 7e-4,
        "train.backbone_rate_share": 0.25,
        "train.warmup_steps": 50,
        "train.decay": True,
        "train.gradient_clip": 1.0,
        "train.validate_every": 250,
        "train.augment.quarter_turns": True,
        "train.augment.warped_share": 0.2,
        "split.validation_share": 0.15,
    }
    return paper.variant(variant, cpu=cpu)
