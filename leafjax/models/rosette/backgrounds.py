"""New backgrounds behind real plants."""

import cv2
import numpy as np
from jaxtyping import UInt8

from leafjax.data.geometry import Circle
from leafjax.data.textures import blend
from leafjax.io.arrays import Image, Points
from leafjax.synthetic.backdrops import cast_shadow

Opacity = UInt8[np.ndarray, "height width"]

_LEAST_DOTS_ON_MASK = 0.8


def plant_mask(image: Image, points: Points, plant: Circle) -> Opacity | None:
    """255 on the green parts that hold the dots. None where colour does not part out the plant."""
    red, green, blue = np.moveaxis(cv2.GaussianBlur(image, (0, 0), 0.7).astype(np.float32), -1, 0)
    greenness = (2 * green - red - blue) / (red + green + blue + 30)
    columns, rows = np.clip(points.astype(int), 0, np.array([image.shape[1::-1]]) - 1).T
    on_leaves = float(np.median(greenness[rows, columns]))
    mask = (greenness > 0.45 * on_leaves).astype(np.uint8)
    too_much = mask.sum() > np.pi * plant.radius**2
    if on_leaves < 0.08 or too_much or mask[rows, columns].mean() < _LEAST_DOTS_ON_MASK:
        return None
    # Withered leaves are not green, but they are counted.
    for spot in zip(columns.tolist(), rows.tolist(), strict=True):
        if not mask[spot[::-1]]:
            cv2.circle(mask, spot, max(1, round(0.06 * plant.radius)), (1,), -1)
    parts = cv2.connectedComponents(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((3, 3))))[1]
    kept = np.isin(parts, parts[rows, columns]) & (parts > 0)
    return cv2.GaussianBlur(kept * np.uint8(255), (0, 0), 0.6)


def transplant(
    image: Image, mask: Opacity, plant: Circle, backdrop: Image, rng: np.random.Generator
) -> Image:
    opacity = mask.astype(np.float32) / 255
    behind = cast_shadow(rng, cv2.resize(backdrop, mask.shape[::-1]), opacity, plant.radius)
    return blend(behind, image, opacity)
