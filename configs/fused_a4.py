"""The fused counter on set A4 of the Leaf Counting Challenge."""

from leafjax.experiments.config import Experiment, preset


def get_config(variant: str = "") -> Experiment:
    return preset("fused", variant, sets=("A4",))
