"""How often `growth` finds a difference between groups that do not differ.

Usage: python benchmarks/null_contrasts.py [EXPERIMENTS]
"""

import collections
import logging
import sys
import tempfile
from pathlib import Path

import measure  # noqa: F401  (puts the scenes on the path)
import numpy as np
from tabulate import tabulate

import leafjax

from scenes.experiments import write_experiment

DESIGNS = {
    "5 plants a group": {},
    "4 to 10, the fewest varying twice as much": {
        "sizes": (10, 8, 6, 4),
        "spreads": (0.02, 0.02, 0.02, 0.04),
    },
}


def false_alarms(design: dict, experiments: int, scratch: Path) -> dict[str, str]:
    found = collections.defaultdict(list)
    for seed in range(experiments):
        write_experiment(scratch, np.random.default_rng(seed), **design)
        for trait in "count", "area":
            options = {"pattern": "{date}.jpg", "group_by": ["line", "water"], "trait": trait}
            growth = leafjax.growth(scratch, metadata=scratch / "map.csv", **options)
            contrasts, effects = growth.compare()
            for each in (each for each in contrasts if each.measure == "rate"):
                found[each.kind].append(each.p < 0.05)
            pairs = [c for c in contrasts if (c.measure, c.kind) == ("rate", "groups")]
            found["any pair, adjusted"].append(any(each.p_adjusted < 0.05 for each in pairs))
            found["ANOVA"] += [each.p < 0.05 for each in effects if each.measure == "rate"]
    return {name: f"{np.mean(values):.1%}" for name, values in found.items()}


def main(experiments: int = 500) -> None:
    logging.getLogger("leafjax").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        rows = [
            {"Design": name} | false_alarms(design, experiments, Path(scratch))
            for name, design in DESIGNS.items()
        ]
    print(tabulate(rows, "keys", "github"))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
