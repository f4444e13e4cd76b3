"""`drn_a4.py`, which has the settings, on set A1 of the Leaf Counting Challenge.

    python train.py --config=configs/drn_a1.py:cpu --data=data/lcc/training --fold=all

Takes about as long as on A4. Its score has not been measured.
"""

from leafjax.training.experiment import Experiment, config_beside


def get_config(variant: str = "") -> Experiment:
    return config_beside(__file__, "drn_a4.py", variant).override({"data.sets": ("A1",)})
