"""The outlines of a rosette's leaves, from its species' traits and its age."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from leafjax.data.textures import log_uniform, sometimes

PerLeaf = Float[np.ndarray, " leaves"]
"""Oldest first."""

_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_ALONG_BLADE = (1 - np.cos(np.linspace(0, math.pi, 64))) / 2
_ALONG_STALK = np.linspace(0, 1, 16, endpoint=False)


class Habit(NamedTuple):
    """A range for each trait of a group of species."""

    share: float
    leaves: tuple[float, float, float]
    """The fewest, the commonest and the most."""
    paired: int
    """How many leaves come in opposite pairs before the spiral starts."""
    expansion: tuple[float, float]
    """How many more leaves appear until one is fully grown."""
    stalk: tuple[float, float]
    """The petiole's share of a grown leaf's length."""
    breadth: tuple[float, float]
    """A late blade's width over its length."""
    widest: tuple[float, float]
    """Where along the blade that width is."""
    pointed: tuple[float, float]
    bud: float = 0.08
    """The length at which a leaf first shows, as a share of the longest."""
    lobes: float = 0.0
    notch: float = 0.0
    """Of the cotyledons."""
    teeth: float = 0.0
    """Their greatest depth, at the base of the blade, as a share of its width."""
    wings: float = 0.0
    """The greatest width of the wavy margin that runs down a petiole, likewise."""


# fmt: off
HABITS = {
    "arabidopsis": Habit(0.42, (2, 11, 34), 4, (5, 11), (0.3, 0.58), (0.36, 0.85), (0.45, 0.6),
                         (0.42, 0.62), bud=0.035),
    "toothed": Habit(0.17, (5, 13, 30), 4, (5, 11), (0.2, 0.52), (0.32, 0.7), (0.45, 0.68),
                     (0.45, 0.75), bud=0.04, teeth=0.6, wings=0.5),
    "crowded": Habit(0.06, (12, 22, 46), 4, (9, 18), (0.08, 0.42), (0.22, 0.7), (0.5, 0.7),
                     (0.42, 0.62), bud=0.05, wings=0.25),
    "cabbage": Habit(0.19, (2, 4, 11), 2, (1.8, 4), (0.25, 0.52), (0.58, 1.0), (0.42, 0.6),
                     (0.4, 0.6), bud=0.11, notch=0.22, teeth=0.15),
    "tobacco": Habit(0.07, (2, 4, 14), 2, (2.5, 5), (0.05, 0.3), (0.6, 1.0), (0.38, 0.52),
                     (0.42, 0.7)),
    "lettuce": Habit(0.03, (3, 7, 20), 2, (4, 8), (0.02, 0.2), (0.35, 0.75), (0.55, 0.72),
                     (0.45, 0.6), lobes=0.1),
    "rocket": Habit(0.03, (3, 8, 20), 2, (4, 8), (0.15, 0.4), (0.25, 0.45), (0.5, 0.7),
                    (0.5, 0.7), lobes=0.5, notch=0.15),
    "basil": Habit(0.03, (2, 6, 13), 99, (3, 6), (0.1, 0.35), (0.35, 0.8), (0.35, 0.5),
                   (0.55, 0.85)),
}
# fmt: on


class Leaves(NamedTuple):
    """A rosette whose centre is the origin and whose longest leaf is 1 long."""

    angle: PerLeaf
    length: PerLeaf
    stalk: PerLeaf
    """The petiole's length."""
    half_width: PerLeaf
    bend: PerLeaf
    """The midrib lies `bend * distance**2` to the side of the leaf's axis."""
    maturity: PerLeaf
    outlines: Float[np.ndarray, "leaves corners 2"]


def grow(rng: np.random.Generator, habit: Habit) -> Leaves:
    age = rng.triangular(*habit.leaves)
    rank = np.arange(int(age))
    paired = rank < habit.paired

    def scatter(spread: float) -> PerLeaf:
        return np.exp(rng.normal(0, spread, len(rank)))

    # A pair appears almost at once, and the two cotyledons long before the rest.
    born = rank + 0.9 - paired * (0.8 * (rank % 2) + 0.8) - 1.5 * (rank < 2)
    expansion = rng.uniform(*habit.expansion) * np.minimum(0.4 + rank / 14, 1.5)
    maturity = np.tanh(1.3 * ((age - born) / expansion) ** rng.uniform(1.15, 1.55))
    final = 1 + rng.uniform(0.04, 0.16) * np.minimum(rank - 4, 10)
    final[:2], final[2:4] = rng.uniform(0.32, 0.55), rng.uniform(0.55, 0.95)
    # Leaves that stand up look shorter from above.
    length = final * maturity * scatter(rng.uniform(0.03, 0.14))
    length = habit.bud + (1 - habit.bud) * length / length.max()

    stalk_share = (
        rng.uniform(*habit.stalk) * np.clip(1.35 * maturity - 0.05, 0.08, 1) * scatter(0.1)
    )
    # Cotyledons open before their petioles grow.
    stalk_share[:2] = rng.uniform(0.25, 0.58) * np.interp(age, (2.5, 4), (0.3, 1))
    stalk = length * np.minimum(stalk_share, 0.68)
    late = np.clip((rank - 2) / rng.uniform(3, 8), 0, 1)
    breadth = (1 - late) * rng.uniform(0.72, 0.98) + late * rng.uniform(*habit.breadth)
    breadth += (rng.uniform(0.6, 1.0) - breadth) * (1 - maturity) ** 2
    breadth *= scatter(0.09)
    if habit.paired < 4:
        breadth[2:] = rng.uniform(*habit.breadth) * scatter(0.12)[2:]
        breadth[:2] = rng.uniform(1.05, 1.75) if habit.notch else rng.uniform(0.5, 1.0)

    turn = np.where(paired, np.where(rank % 2, math.pi, math.pi / 2), _GOLDEN_ANGLE)
    turn[habit.paired : habit.paired + 2] = [math.pi / 2 + 0.2, 2.75][
        : max(0, len(rank) - habit.paired)
    ]
    angle = rng.choice([-1, 1]) * np.cumsum(turn + rng.normal(0, 0.05, len(rank)))
    angle += rng.uniform(0, 2 * math.pi) + rng.normal(0, rng.uniform(0.04, 0.22), len(rank))
    bend = rng.normal(rng.normal(0, 0.06), rng.uniform(0.03, 0.16), len(rank)) / length

    half_width = (length - stalk) * breadth / 2
    leaves = Leaves(angle, length, stalk, half_width, bend, maturity, np.empty(0))
    return leaves._replace(outlines=_outlines(rng, habit, leaves, late))


def _outlines(
    rng: np.random.Generator, habit: Habit, leaves: Leaves, late: PerLeaf
) -> Float[np.ndarray, "leaves corners 2"]:
    """Out along one margin and back along the other."""
    number = len(late)
    length, stalk, half_width, late = (
        values[:, None, None] for values in (leaves.length, leaves.stalk, leaves.half_width, late)
    )
    along = _ALONG_BLADE[None, None]

    def each_side(low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, (number, 2, 1))

    widest = (
        rng.uniform(*habit.widest) + rng.normal(0, 0.03, (number, 1, 1)) + each_side(-0.03, 0.03)
    )
    skewed = along ** (math.log(0.5) / np.log(widest))
    profile = (4 * skewed * (1 - skewed)) ** (
        0.48 + (rng.uniform(*habit.pointed) - 0.48) * np.sqrt(late + 0.1)
    )
    teeth = (along * rng.uniform(3, 8) + each_side(0, 1)) % 1
    profile *= 1 - sometimes(rng, 0.5, 0.02, 0.16) * late * (1 - teeth) * (along < 0.85)
    if habit.teeth:
        saw = ((along * rng.uniform(4, 9) + each_side(0, 1)) % 1) ** rng.uniform(0.7, 2)
        fading = np.clip(1 - along / rng.uniform(0.45, 1.3), 0, 1) ** 0.6
        profile *= 1 - habit.teeth * rng.uniform(0.25, 1.2) * late * (saw - 0.25) * fading
    if habit.lobes:
        waves = np.sin(along * rng.uniform(18, 34) + each_side(0, 1.5)) / 2 + 0.5
        profile *= 1 - habit.lobes * rng.uniform(0.5, 1.5) * waves * np.minimum(3 * late, 1)
    profile *= 1 + rng.uniform(0, 0.07) * np.sin(along * each_side(4, 12) + each_side(0, 7))
    curled = each_side(0, 1) < rng.uniform(0, 0.2)
    profile *= np.where(curled, each_side(0.35, 0.8), each_side(0.9, 1.1))

    # The blade runs down into its petiole.
    stalk_width = np.minimum(log_uniform(rng, 0.05, 0.16) * half_width + 0.003, 0.6 * half_width)
    flare = rng.uniform(0, 0.3) * half_width * (0.3 + late)
    down = _ALONG_STALK[None, None] + np.zeros((number, 2, 1))
    wing = habit.wings * rng.uniform(0, 1) * late * half_width * down ** rng.uniform(0.4, 1.5)
    wing *= 1 + rng.uniform(0, 0.7) * np.sin(down * rng.uniform(9, 24) + each_side(0, 7))
    blade = np.maximum(half_width * profile, (stalk_width + flare + wing[..., -1:]) * (along < 0.4))
    across = np.concatenate([stalk_width + flare * down**5 + wing, blade], axis=-1)
    notch = habit.notch * rng.uniform(0.5, 1.3) * (np.arange(number) < 2)[:, None, None]
    reach = along - notch * np.exp(-9 * profile**2) * (along > 0.6)
    # A notched cotyledon is a kidney: its shoulders hang back beside the petiole.
    reach -= rng.uniform(0, 1) * notch * np.sin(np.pi * np.minimum(profile, 1)) * (along < 0.4)
    distance = np.concatenate([stalk * down, stalk + (length - stalk) * reach], axis=-1)

    across = across * np.array([[[1], [-1]]]) + leaves.bend[:, None, None] * distance**2
    margins = (distance + 1j * across) * np.exp(1j * leaves.angle)[:, None, None]
    outlines = np.concatenate([margins[:, 0], margins[:, 1, ::-1]], axis=-1)
    return np.stack([outlines.real, outlines.imag], axis=-1)
