"""MSR on set A2 of the Leaf Counting Challenge."""

from leafjax.experiments.config import Experiment, preset


def get_config(variant: str = "") -> Experiment:
    return preset("msr", variant, sets=("A2",))
