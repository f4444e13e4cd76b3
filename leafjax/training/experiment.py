"""An experiment, and the files in configs/ that each state one."""

import runpy
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from leafjax.data.augment import OPTIONAL_AUGMENTATIONS
from leafjax.data.loading import DataConfig
from leafjax.data.splits import SplitConfig
from leafjax.errors import LeafjaxError
from leafjax.models.counter import AnyCounter
from leafjax.settings import Settings
from leafjax.training.schedule import TrainConfig


class Experiment(Settings, frozen=True):
    model: AnyCounter
    train: TrainConfig = TrainConfig()
    data: DataConfig = DataConfig()
    split: SplitConfig = SplitConfig()

    @model_validator(mode="after")
    def _check_augmentation(self) -> Self:
        offered = getattr(self.model, "augmentations", ())
        for name in OPTIONAL_AUGMENTATIONS:
            if getattr(self.train.augment, name) and name not in offered:
                raise ValueError(f"the counter {self.model.name} has no train.augment.{name}")
        return self

    def variant(self, name: str, **variants: Mapping[str, Any]) -> Self:
        """With the changes of the variant that the user named, if any."""
        if name and name not in variants:
            known = " or ".join(f":{each}" for each in variants)
            raise LeafjaxError(f"There is no variant :{name}. Use {known}, or none.")
        return self.override(variants.get(name, {}))


def load_config(spec: str) -> Experiment:
    """Run `FILE.py[:variant]` and return what its `get_config(variant)` gives."""
    file, colon, variant = spec.rpartition(".py:")
    path, variant = (Path(f"{file}.py"), variant) if colon else (Path(spec), "")
    if not path.is_file() or path.suffix != ".py":
        raise LeafjaxError(f"There is no config file {path}. Try --config=configs/drn_a4.py:cpu.")
    get_config = runpy.run_path(str(path)).get("get_config")
    if get_config is None:
        raise LeafjaxError(f"{path} does not define get_config(variant).")
    return get_config(variant)


def config_beside(file: str, name: str, variant: str) -> Experiment:
    """For a config that differs little from another in its folder."""
    return load_config(f"{Path(file).with_name(name)}:{variant}")
