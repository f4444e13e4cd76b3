"""Generated series of one tray on a bench, with the true place of every plant."""

from collections.abc import Collection
from typing import Literal, NamedTuple

import numpy as np

from leafjax.data.geometry import Circle, affine_between, warp
from leafjax.data.textures import blend, blur, colour, filled, noise, shaded
from leafjax.io.arrays import Image
from leafjax.layouts.trays.lattice import axes_at
from leafjax.synthetic.backdrops import soil
from leafjax.synthetic.foliage import LEAF_REACH, paint
from leafjax.synthetic.habits import HABITS, grow

from scenes.trays import Place

Grey = int
_RIM = 0.06


class Scene(NamedTuple):
    """What stays the same from day to day. Lengths are in pitches."""

    seed: int
    grid: tuple[int, int] = (3, 4)
    pots: Literal["square", "round", "none", "plate"] = "square"
    """With "none" the plants stand on a plain sheet, and with "plate" on a round one."""
    tray: Grey | None = 65
    """None for loose pots on the bench."""
    bench: Grey = 215
    margins: tuple[float, float, float, float] = (0.4, 0.4, 0.4, 0.4)
    """The bench in view: left, top, right and bottom."""
    card: bool = False
    """A colour card, in the left margin."""
    neighbour: float | None = None
    """The gap to another tray, in the top margin."""
    pitch: int = 160


def photograph(
    scene: Scene,
    day: int = 0,
    *,
    empty: Collection[Place] = (),
    removed: Collection[Place] = (),
    shift: tuple[float, float] = (0, 0),
    turn: float = 0,
) -> tuple[Image, dict[Place, Circle]]:
    """`empty` pots have no plant, and `removed` ones are gone. `turn` is in degrees."""
    rng, pitch = np.random.default_rng([scene.seed, day]), scene.pitch
    tray, plants = _tray(scene, day, empty, removed)
    left, top, right, bottom = (round(pitch * margin) for margin in scene.margins)
    shape = top + len(tray) + bottom, left + tray.shape[1] + right
    image = filled(shape, np.full(3, scene.bench))
    image[top : top + len(tray), left : left + tray.shape[1]] = tray
    if scene.neighbour is not None and (end := top - round(pitch * scene.neighbour)) > 0:
        other = _tray(scene._replace(seed=scene.seed + 1000), day, (), ())[0][-end:]
        image[end - len(other) : end, left : left + tray.shape[1]] = other
    if scene.card:
        _draw_card(image[top:, left // 8 : left - left // 8], scene.seed)
    middle, linear = np.divide(shape[::-1], 2) + 0.5, axes_at(np.radians(turn))
    move = affine_between(middle, middle + np.multiply(shift, pitch), linear)
    image = warp(image, move, shape, border=(scene.bench,) * 3)
    light = rng.uniform(0.9, 1.1) + 0.04 * noise(rng, shape, max(shape) / 2)
    return blur(shaded(image, light + 0.015 * noise(rng, shape, 1)), 0.6), {
        place: Circle._make([*move @ [x + left, y + top, 1], radius])
        for place, (x, y, radius) in plants.items()
    }


def _tray(
    scene: Scene, day: int, empty: Collection[Place], removed: Collection[Place]
) -> tuple[Image, dict[Place, Circle]]:
    rng, pitch = np.random.default_rng(scene.seed), scene.pitch
    inside = pitch * np.array(scene.grid)
    diameter = round(float(np.hypot(*inside)))
    shape = (diameter,) * 2 if scene.pots == "plate" else tuple(inside + 2 * round(_RIM * pitch))
    top, left = ((shape - inside) // 2).tolist()
    ground, half = soil(rng, shape, pitch, colour(100, 0.6, 0.3)), rng.uniform(0.39, 0.46) * pitch
    image = filled(shape, np.full(3, scene.bench if scene.tray is None else scene.tray))
    y, x = np.indices(shape)
    if scene.pots == "plate":
        image[np.hypot(x - diameter / 2, y - diameter / 2) > diameter / 2] = scene.bench
    plants = {}
    for row, col in np.ndindex(scene.grid):
        place, middle = (row + 1, col + 1), np.add([left, top], pitch * np.add([col, row], 0.5))
        if place in removed:
            continue
        if scene.pots in ("square", "round"):
            cell = np.s_[
                top + row * pitch : top + (row + 1) * pitch,
                left + col * pitch : left + (col + 1) * pitch,
            ]
            distance = np.hypot if scene.pots == "round" else np.maximum
            pot = distance(abs(x[cell] - middle[0]), abs(y[cell] - middle[1])) < half
            image[cell][pot] = ground[cell][pot]
        if place not in empty:
            plants[place] = _plant(image, middle, pitch, day, [scene.seed, row, col])
    return image, plants


def _plant(image: Image, middle: np.ndarray, pitch: int, day: int, seed: list[int]) -> Circle:
    rng = np.random.default_rng(seed)
    side = round(pitch * min(0.4, rng.uniform(0.17, 0.25) + 0.02 * day) / LEAF_REACH)
    left, top = np.maximum(middle + pitch * rng.uniform(-0.12, 0.12, 2) - side / 2, 0).astype(int)
    leaves = grow(rng, HABITS["arabidopsis"]._replace(leaves=(5 + day, 6 + day, 8 + day)))
    sprite, spot = paint(rng, leaves, side), image[top:, left:][:side, :side]
    shown = np.s_[: len(spot), : spot.shape[1]]
    opacity = blur(sprite.opacity, 0.6).astype(np.float32) / 255
    spot[:] = blend(spot, sprite.image[shown], opacity[shown])
    return Circle(left + side / 2, top + side / 2, side * LEAF_REACH)


def _draw_card(strip: Image, seed: int) -> None:
    rng, step = np.random.default_rng(seed), max(4, strip.shape[1] // 4)
    strip[: 6 * step] = 25
    for row, col in np.ndindex(6, 4):
        patch = strip[row * step :, col * step :][step // 8 : step - step // 8]
        patch[:, step // 8 : step - step // 8] = rng.integers(30, 250, 3)
