"""`rosette.py`, which has the settings, with A4 left out, to score on a source never seen.

    python train.py --config=configs/rosette_without_a4.py:cpu \\
        --config.train.minutes=7 --config.train.augment.generated_scenes=4000

Takes 7 minutes on two cores. Expect a |DiC| of about 1.2 on A4.
"""

from leafjax.training.experiment import Experiment, config_beside


def get_config(variant: str = "") -> Experiment:
    return config_beside(__file__, "rosette.py", variant).override({"data.sets": ("komatsuna",)})
