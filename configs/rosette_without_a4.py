"""`rosette.py`, which has the settings, with A4 left out, to score on a source never seen.

    python train.py --config=configs/rosette_without_a4.py:cpu --data=DATA

Takes an hour. docs/results.md has the scores of a shorter run.
"""

from leafjax.training.experiment import Experiment, config_beside


def get_config(variant: str = "") -> Experiment:
    changes = {"data.sets": ("komatsuna",), "split.validation_sets": ("komatsuna",)}
    return config_beside(__file__, "rosette.py", variant).override(changes)
