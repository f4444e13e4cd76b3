"""Generated photos of whole trays."""

from collections.abc import Collection, Mapping

import cv2
import numpy as np

from leafjax.data.textures import blend, blur, colour, filled
from leafjax.io.arrays import Image
from leafjax.synthetic.backdrops import soil
from leafjax.synthetic.foliage import LEAF_REACH, paint
from leafjax.synthetic.habits import HABITS, grow

Place = tuple[int, int]
"""(row, col), from 1."""

_PITCH, _WALL, _MARGIN = 300, 18, 60


def generate_tray(
    seed: int,
    grid: tuple[int, int],
    *,
    empty: Collection[Place] = (),
    ages: Mapping[Place, float] | None = None,
) -> tuple[Image, dict[Place, int]]:
    """Arabidopsis in square pots, with each pot's number of leaves. `ages` are in leaves."""
    rng = np.random.default_rng(seed)
    shape = grid[0] * _PITCH, grid[1] * _PITCH
    ground = soil(rng, shape, _PITCH, colour(100, 0.6, 0.3))
    image, counts = filled(shape, colour(210, 0.15, 0.3)), {}
    for row, col in np.ndindex(grid):
        top, left = row * _PITCH, col * _PITCH
        pot = np.s_[top + _WALL : top + _PITCH - _WALL, left + _WALL : left + _PITCH - _WALL]
        image[pot], counts[row + 1, col + 1] = ground[pot], 0
        if (row + 1, col + 1) in empty:
            continue
        span = (age := ages[row + 1, col + 1], age, age + 1e-6) if ages else (6, 12, 20)
        leaves = grow(rng, HABITS["arabidopsis"]._replace(leaves=span))
        side = round(_PITCH * (0.12 + 0.015 * len(leaves.angle)) / LEAF_REACH)
        sprite = paint(rng, leaves, side)
        down, across = (_PITCH - side) * rng.uniform(0.3, 0.7, 2)
        spot = image[top + int(down) :, left + int(across) :][:side, :side]
        spot[:] = blend(spot, sprite.image, blur(sprite.opacity, 0.6).astype(np.float32) / 255)
        counts[row + 1, col + 1] = int(sprite.labels.max())
    framed = cv2.copyMakeBorder(
        image, _MARGIN, _MARGIN, _MARGIN, _MARGIN, cv2.BORDER_CONSTANT, value=(215, 218, 214)
    )
    return blur(framed, 0.6), counts
