"""The field counter. `leafjax train` works out `model.scale`; here it is a setting."""

from leafjax.experiments.config import Experiment, preset


def get_config(variant: str = "") -> Experiment:
    return preset("field", variant)
