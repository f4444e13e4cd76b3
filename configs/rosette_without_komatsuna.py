"""`rosette` with KOMATSUNA left out. With `--fold=0`, it does not see that fold of A4 either."""

from leafjax.experiments.config import Experiment, travelling


def get_config(variant: str = "") -> Experiment:
    return travelling(variant, ("a4",))
