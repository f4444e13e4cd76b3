"""The ResNet regression baseline on set A4 of the Leaf Counting Challenge."""

from leafjax.experiments.config import Experiment, preset


def get_config(variant: str = "") -> Experiment:
    return preset("baseline", variant, sets=("A4",))
