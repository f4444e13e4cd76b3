"""An experiment's config, and the presets that the files in configs/ start from."""

import math
import runpy
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from leafjax.data.splits import SplitConfig
from leafjax.errors import LeafjaxError
from leafjax.models import ModelConfig
from leafjax.models.segmenter import AutoCountConfig
from leafjax.settings import Settings
from leafjax.training.config import TrainConfig


class DataConfig(Settings, frozen=True):
    path: str | None = "data/lcc/training"
    """What `--data` sets. None where a builder generates the images."""
    sets: tuple[str, ...] = ()
    """Which sets to take from a folder that holds several. Empty means all."""
    images: str | None = None
    """The photos' folder, if they do not lie with their annotations."""
    only_class: str | None = None
    builder: str | None = None
    """A Python file with a TFDS builder to read the data through."""


class Experiment(Settings, frozen=True):
    model: ModelConfig
    train: TrainConfig = TrainConfig()
    data: DataConfig = DataConfig()
    split: SplitConfig = SplitConfig()

    @model_validator(mode="after")
    def _check_augmentation(self) -> Self:
        augment = self.train.augment
        if self.model.name != "fused" and (augment.generated_share or augment.transplanted_share):
            raise ValueError("only the fused counter trains on generated plants and backgrounds")
        if self.model.name != "field" and augment.twin_share:
            raise ValueError("only the field counter trains on twins")
        return self


_CPU: dict[str, Any] = {
    "model.input": {"short_side": 256, "long_side": 448},
    "model.backbone": {
        "depth": 18,
        "weights": "timm/resnet18.tv_in1k",
        "top_level": 4,
        "frozen_level": 2,
    },
    "train.batch_size": 2,
    "train.learning_rate": 7e-4,
    "train.backbone_rate_share": 0.25,
    "train.warmup_steps": 50,
    "train.decay": True,
    "train.gradient_clip": 1.0,
    "train.validate_every": 250,
    "train.augment.quarter_turns": True,
    "train.augment.warped_share": 0.2,
    "split.validation_share": 0.15,
}
_CPU_BY_MODEL: dict[str, dict[str, Any]] = {
    "drn": {
        "model.level": 1,
        "model.width": 24,
        "model.pooled_gain": 16,
        "model.count_weight": 10,
        "train.learning_rate": 1e-3,
        "train.steps": 2250,
    },
    "msr": {"model.width": 64, "train.steps": 1500},
    "baseline": {"train.steps": 1500},
}


_FUSED: dict[str, Any] = {
    "train.start": "generated",
    "train.steps": 4000,
    "train.batch_size": 32,
    "train.optimizer": "muon",
    "train.learning_rate": 5e-4,
    "train.backbone_rate_share": 0.4,
    "train.warmup_steps": 100,
    "train.decay": True,
    "train.gradient_clip": 50.0,
    "train.validate_every": 1000,
    "train.augment": {
        "rotation": math.pi,
        "zoom": 0.2,
        "quarter_turns": True,
        "camera": 0.5,
    },
    "split.validation_share": 0.2,
}
_FUSED_CPU: dict[str, Any] = {
    "model.backbone.frozen_level": 1,
    "train.steps": 700,
    "train.batch_size": 8,
    "train.learning_rate": 1e-3,
    "train.warmup_steps": 30,
    "train.validate_every": 350,
}
_FIELD: dict[str, Any] = {
    "model.firm": True,
    "train.steps": 20000,
    "train.minutes": 20,
    "train.learning_rate": 2e-3,
    "train.backbone_rate_share": 0.35,
    "train.warmup_steps": 40,
    "train.validate_every": 500,
    "train.keep_last": True,
    "train.augment.warped_share": 0.6,
    "train.augment.camera": 0.3,
    "train.augment.twin_share": 0.15,
    "split.validation_share": 0.15,
}
_TRAVELLING: dict[str, Any] = {
    "data.path": "data",
    "train.augment.camera": 0.8,
    "train.augment.generated_share": 0.6,
    "train.augment.transplanted_share": 0.5,
    "split.validation_share": 0.16,
}
_TRAVELLING_GPU: dict[str, Any] = {
    "train.batch_size": 64,
    "train.steps": 30000,
    "train.minutes": 4.5,
    "train.validate_every": 1500,
    "train.workers": 15,
    "train.augment.generated_share": 0.7,
    "train.augment.generated_scenes": 40000,
}
_TRAVELLING_CPU: dict[str, Any] = {
    "train.steps": 30000,
    "train.minutes": 32,
    "train.validate_every": 1000,
    "train.augment.generated_scenes": 12000,
}


def preset(model: str, variant: str = "", *, sets: tuple[str, ...] = ()) -> Experiment:
    """Ours for `fused`, `field` or `autocount`, or the paper's for `drn`, `msr` or `baseline`.

    Variant `cpu` sizes it for two cores.
    """
    if model == "autocount":
        procedure = "default" if variant in ("", "cpu") else variant
        return Experiment(model=AutoCountConfig()).override({"model.procedure": procedure})
    if variant not in ("", "cpu"):
        raise LeafjaxError(f"There is no variant :{variant}. Use :cpu, or none for the full size.")
    plain = Experiment.model_validate({"model": {"name": model}, "data": {"sets": sets}})
    if model == "field":
        return (
            plain.override(_FUSED)
            .override(_FIELD)
            .override({"train.batch_size": 8} if variant else {})
        )
    if model == "fused":
        return plain.override(_FUSED).override(_FUSED_CPU if variant else {})
    return plain.override(_CPU | _CPU_BY_MODEL[model]) if variant else plain


def travelling(variant: str, sets: tuple[str, ...]) -> Experiment:
    """The fused counter for other people's photos: these sets mixed with generated plants."""
    mixed = preset("fused", variant, sets=sets).override(_TRAVELLING)
    return mixed.override(_TRAVELLING_CPU if variant else _TRAVELLING_GPU)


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
