"""From model folders of formats 1 and 2, whose thresholds were constants, to the present one."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_THRESHOLDS = Path(__file__).with_name("format2_thresholds.json")
"""Those constants, by counter. They never change, so that such a model counts as it did."""
_FIELD_BEFORE_0_2_1 = {"levelling": 0.0, "half_masses": (0.5, 1.5), "sharpenings": 1}


def upgraded_counter(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A counter's settings, from a model folder or a workdir."""
    config = dict(stored)
    thresholds = json.loads(_THRESHOLDS.read_bytes()).get(config["name"], {})
    if "backbone" in config:
        config["backbone"] = {"name": "resnet", **config["backbone"]}
    if config["name"] == "field":
        del config["input"]
        config["window"] = config.pop("crop")
        thresholds["gain"] = config.pop("gain", 1.0)
        thresholds |= {} if config.pop("firm", False) else _FIELD_BEFORE_0_2_1
    return config | {"thresholds": thresholds}


def upgraded_description(stored: Mapping[str, Any]) -> dict[str, Any]:
    config, calibration = upgraded_counter(stored["config"]), dict(stored.get("calibration") or {})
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
