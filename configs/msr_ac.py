"""MSR on sets A1 to A4 of the Leaf Counting Challenge together."""

from leafjax.experiments.config import Experiment, preset


def get_config(variant: str = "") -> Experiment:
    return preset("msr", variant, sets=("A1", "A2", "A3", "A4"))
