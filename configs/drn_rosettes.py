"""DRN on generated rosettes: a first run that needs no data."""

from pathlib import Path

from leafjax.experiments.config import Experiment, preset

BUILDER = Path(__file__).resolve().parents[1] / "datasets" / "rosettes.py"


def get_config(variant: str = "") -> Experiment:
    changes = {"data.builder": str(BUILDER), "data.path": None, "train.steps": 500}
    return preset("drn", variant).override(changes)
