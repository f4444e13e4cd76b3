"""`rosette.py`, which has the settings, with KOMATSUNA left out, to score on a source never seen.

    python train.py --config=configs/rosette_without_komatsuna.py:cpu --fold=0 \\
        --config.train.minutes=9 --config.train.augment.generated_scenes=4000

Takes 9 minutes on two cores. Expect a |DiC| of about 1.8 on KOMATSUNA.
"""

from leafjax.training.experiment import Experiment, config_beside


def get_config(variant: str = "") -> Experiment:
    return config_beside(__file__, "rosette.py", variant).override({"data.sets": ("a4",)})
