"""Growth rates from the counted photos of generated plants, against their true rates.

Usage: python benchmarks/growth_rates.py OUT [SEED]
"""

import sys
from pathlib import Path

import numpy as np

import leafjax

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from scenes.series import PATTERN, write_series

PLANTS, DAYS = 100, 16


def main(out: Path, seed: int = 0) -> None:
    rates = write_series(out / "photos", PLANTS, DAYS, seed=seed)
    leafjax.count(out / "photos", out / "counts")
    plants = leafjax.growth(out / "counts", out / "growth", pattern=PATTERN).plants
    true = np.array([rates[plant.plant] for plant in plants])
    rate, low, high = np.array([plant.rate for plant in plants]).T
    errors = rate / true - 1
    print(f"Mean error {np.abs(errors).mean():.1%}, bias {errors.mean():+.1%}")
    print(f"The 90% intervals hold {np.mean((low <= true) & (true <= high)):.0%} of the rates")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
