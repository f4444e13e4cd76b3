"""`fused_a4.py`, which has the settings, on all sets of `--data`. With `:cpu`, the default config.

    python train.py --data=KOMATSUNA --fold=0 --steps=1500 --config.train.validate_every=500

Takes 7 minutes on two cores. Expect a |DiC| of about 0.3.
"""

from leafjax.training.experiment import Experiment, config_beside


def get_config(variant: str = "") -> Experiment:
    return config_beside(__file__, "fused_a4.py", variant).override({"data.sets": ()})
