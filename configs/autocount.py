"""AutoCount on all images of `--data`. The variant `paper` is the published procedure."""

from leafjax.experiments.config import Experiment, preset


def get_config(variant: str = "") -> Experiment:
    return preset("autocount", variant)
