"""From model folders of formats 1 and 2, whose thresholds were constants, to the present one."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

_THRESHOLDS = Path(__file__).with_name("format2_thresholds.json")
"""Those constants, by counter. They never change, so that such a model counts as it did."""
_FIELD_RULES: dict[bool, tuple[Any, ...]] = {False: (0.5, 1.5, 1, None), True: (0.6, 1.35, 2, 10)}
"""Before 0.2.1 and in it: the masses of half an object and of one and a half, how often masses
were sharpened, and `relative_after`."""


def upgraded_counter(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A counter's settings, from a model folder or a workdir."""
    config = dict(stored)
    thresholds = json.loads(_THRESHOLDS.read_bytes()).get(config["name"], {})
    if "backbone" in config:
        config["backbone"] = {"name": "resnet", **config["backbone"]}
    if config["name"] == "fused":
        config |= {"outlines": False, "closeup": {**config["closeup"], "reach": 1.0}}
    if config["name"] == "field":
        del config["input"]
        config["window"] = config.pop("crop")
        *shape, thresholds["relative_after"] = _FIELD_RULES[config.pop("firm", False)]
        thresholds["count_map"] = _count_map(config.pop("gain", 1.0), *shape)
    return config | {"thresholds": thresholds}


def _count_map(gain: float, half: float, one_and_a_half: float, rounds: int) -> dict[str, Any]:
    """The gain, interpolation and sines of a field model, as knots."""
    masses = np.concatenate([np.arange(80) / 40, np.arange(20, 61) / 10])
    shares = np.interp(masses, (0, half, 1, one_and_a_half, 2, 6), (0, 0.5, 1, 1.5, 2, 6))
    for _ in range(rounds):
        shares -= np.sin(2 * np.pi * shares) / (2 * np.pi)
    return {"masses": (masses / gain).round(4).tolist(), "shares": shares.round(4).tolist()}


def upgraded_description(stored: Mapping[str, Any]) -> dict[str, Any]:
    config, calibration = upgraded_counter(stored["config"]), dict(stored.get("calibration") or {})
    if config["name"] == "autocount":
        config["backbone"] = None
    fitted = {
        "least_peak": stored.get("least_peak"),
        "novelty_limit": calibration.pop("novelty_limit", None),
    }
    config["thresholds"] |= {name: value for name, value in fitted.items() if value is not None}
    return {
        "config": config,
        "calibration": calibration | {"narrow_width": 3, "narrow_share": 0.35}
        if calibration
        else None,
        "counts": stored.get("counts", "what its training labels counted"),
        "doubt": stored.get("doubt"),
    }
