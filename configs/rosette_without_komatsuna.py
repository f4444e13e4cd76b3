"""`rosette.py`, which has the settings, with KOMATSUNA left out, to score on a source never seen.

    python train.py --config=configs/rosette_without_komatsuna.py --data=DATA

docs/results.md adds the model-labelled sets, and has the scores to expect.
"""

from leafjax.training.experiment import Experiment, config_beside


def get_config(variant: str = "") -> Experiment:
    changes = {"data.sets": ("a4",), "split.validation_sets": ("a4",)}
    return config_beside(__file__, "rosette.py", variant).override(changes)
