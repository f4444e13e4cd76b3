"""How often growth takes a tray for turned round, on simulated counts.

Usage: python benchmarks/turned_trays.py [SERIES]
"""

import sys

import numpy as np

from leafjax.series.tray_turns import find_turn

SHAPES = (2, 3), (3, 4), (4, 5), (6, 6), (8, 12)
KINDS = {
    "Alike plants": (False, 0.0),
    "Two genotypes": (True, 0.0),
    "Alike plants, empty pots": (False, 0.15),
    "Two genotypes, empty pots": (True, 0.15),
}


def simulate(rng: np.random.Generator, *, has_genotypes: bool, empty: float) -> np.ndarray:
    """Counts by photo, row and column, with late seedlings, missed plants and harvests."""
    shape = SHAPES[rng.integers(len(SHAPES))]
    days = np.arange(rng.integers(4, 16))[:, None, None] * rng.choice([1, 2, 3])
    rates = rng.normal(0.7, 0.05, shape) * (rng.choice([0.6, 1], shape) if has_genotypes else 1)
    ages = days + (rng.uniform(-1, 10) + rng.normal(0, 1.2, shape))[None]
    true = (2 + rates[None] * ages) * (ages > 0) * (rng.random(shape) >= empty)[None]
    errors = rng.standard_t(5, true.shape) * rng.uniform(0.1, 0.3) * np.sqrt(true + 4)
    counts = np.maximum(np.round(true + errors), 1) * (true > 0) * (rng.random(true.shape) > 0.01)
    for _ in range(rng.integers(3)):
        row, column = np.indices(shape)
        choices = [column == rng.integers(shape[1]), row < shape[0] / 2, rng.random(shape) < 0.3]
        counts[rng.integers(1, len(days)) :, choices[rng.integers(3)]] = 0
    return counts


def main(series: int = 1000) -> None:
    rng = np.random.default_rng(0)
    print("| Trays | False alarms | Found, turned for good | Found, turned for one photo |")
    print("| --- | --- | --- | --- |")
    for name, (has_genotypes, empty) in KINDS.items():
        alarms = np.zeros(3)
        for _ in range(series):
            counts = simulate(rng, has_genotypes=has_genotypes, empty=empty)
            at = int(rng.integers(1, len(counts)))
            for position, photos in enumerate([slice(0), slice(at, None), slice(at, at + 1)]):
                turned = counts.copy()
                turned[photos] = counts[photos, ::-1, ::-1]
                alarms[position] += find_turn(turned) is not None
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in alarms / series)} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
