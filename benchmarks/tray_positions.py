"""How often a plant of a generated tray gets its true row and column, a flag, or neither.

Usage: python benchmarks/tray_positions.py [TRAYS [FIRST_SEED]]
"""

import collections
import math
import sys
from pathlib import Path

import numpy as np
from tabulate import tabulate

import leafjax
from leafjax.data.geometry import Circle
from leafjax.io.arrays import Image
from leafjax.models.flags import POSITION_DOUBTS
from leafjax.results.rows import CountRow

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from scenes.benches import Scene, photograph

EVENTS = ("nothing", "plants harvested", "pots removed", "few germinated")
OUTCOMES = ("right", "flagged", "silently wrong")
DAYS = (0, 3, 6)

Truth = dict[tuple[int, int], Circle]


def series(seed: int) -> tuple[Scene, str, list[tuple[Image, Truth]]]:
    """A tray, what happens to it, and its photos."""
    rng, event = np.random.default_rng([seed, 1]), EVENTS[seed % len(EVENTS)]
    grid = int(rng.integers(2, 5)), int(rng.integers(3, 7))
    pots = rng.choice(["square", "round", "none", "plate"], p=[0.45, 0.35, 0.1, 0.1])
    tray, bench = rng.choice([25, 65, 130, 225]), rng.choice([20, 110, 215, 245])
    margins = np.where(rng.random(4) < 0.3, rng.uniform(0.8, 2, 4), rng.uniform(0.25, 0.5, 4))
    has_card, gap = rng.random() < 0.25, rng.uniform(0.1, 0.4) if rng.random() < 0.2 else None
    margins[0] = rng.uniform(1, 1.6) if has_card else margins[0]
    margins[1] = margins[1] if gap is None else gap + rng.uniform(0.3, 0.9)
    scene = Scene(seed, grid, pots, int(tray), int(bench), tuple(margins), has_card, gap)
    places = [(row + 1, col + 1) for row, col in np.ndindex(grid)]
    axis = int(grid[0] == 2 or rng.random() < 0.5)
    number = rng.choice([1, 1, 2, grid[axis]])
    line = {place for place in places if place[axis] == number}
    unsown = {p for p in places if rng.random() < (0.8 if event == "few germinated" else 0.08)}
    photos = []
    for day in DAYS:
        empty = unsown | (line if event == "plants harvested" and day else set())
        removed = line if event == "pots removed" and day else ()
        shift, turn = rng.uniform(-0.15, 0.15, 2), rng.uniform(-2.5, 2.5)
        photos.append(photograph(scene, day, empty=empty, removed=removed, shift=shift, turn=turn))
    return scene, event, photos


def outcomes(rows: list[CountRow], truth: Truth) -> list[str]:
    """Of each true plant that has dots."""
    found = []
    for row in (row for row in rows if row.detected and truth):
        middle = np.median(row.points, axis=0)
        place = min(truth, key=lambda place: math.dist(truth[place][:2], middle))
        if math.dist(truth[place][:2], middle) < truth[place].radius:
            is_doubted = not set(row.flags).isdisjoint(POSITION_DOUBTS)
            found.append(OUTCOMES[1 if is_doubted else 0 if place == (row.row, row.col) else 2])
    return found


def main(trays: int = 60, first_seed: int = 1000) -> None:
    tally = collections.defaultdict(list)
    for seed in range(first_seed, first_seed + trays):
        scene, event, photos = series(seed)
        for option, tray in ("--tray", True), ("--tray RxC", scene.grid):
            rows = leafjax.count([image for image, _ in photos], tray=tray)
            for name, (_, truth) in zip(dict.fromkeys(r.image for r in rows), photos, strict=True):
                found = outcomes([row for row in rows if row.image == name], truth)
                tally[option, event] += found
                tally[option, "all"] += found
    table = [
        [*key, len(found), *(found.count(each) / len(found) for each in OUTCOMES)]
        for key, found in sorted(tally.items())
    ]
    print(tabulate(table, ["Option", "Event", "Plants", *OUTCOMES], "github", floatfmt=".1%"))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
