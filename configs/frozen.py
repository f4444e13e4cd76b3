"""A head on frozen DINOv2 features. `leafjax train` works out its scale; here it is a setting.

    python train.py --config=configs/frozen.py --data=WHEAT --workdir=runs/frozen

Takes a few minutes on two cores. docs/results.md has the scores of `leafjax train`, which uses it.
It has its own short schedule, so of the `train` settings only `start` applies.
"""

from leafjax.models.frozen.counter import FrozenCounter
from leafjax.nn.backbones.vit import ViTBackbone
from leafjax.training.experiment import Experiment


def get_config(variant: str = "") -> Experiment:
    model = FrozenCounter(
        backbone=ViTBackbone(weights="facebook/dinov2-with-registers-small", layers=(4, 8, 12)),
        scale=1.25,
        folds=4,
        width=64,
        depth=2,
        dropout=0.35,
        windows=700,
        steps=5000,
    )
    return Experiment(model=model).variant(variant, cpu={})
