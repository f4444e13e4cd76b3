"""`rosette.py`, which has the settings, with KOMATSUNA left out, to score on a source never seen.

    python train.py --config=configs/rosette_without_komatsuna.py:cpu --data=DATA

Takes an hour. docs/results.md has the scores of a shorter run.
"""

from leafjax.training.experiment import Experiment, config_beside


def get_config(variant: str = "") -> Experiment:
    changes = {"data.sets": ("a4",), "split.validation_sets": ("a4",)}
    return config_beside(__file__, "rosette.py", variant).override(changes)
