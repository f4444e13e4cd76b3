"""DRN on set A4 of the Leaf Counting Challenge."""

from leafjax.experiments.config import Experiment, preset


def get_config(variant: str = "") -> Experiment:
    return preset("drn", variant, sets=("A4",))
