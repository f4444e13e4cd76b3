"""Generated aerial views of a crop with a known number of heads."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from leafjax.data.textures import (
    SUBPIXEL_BITS,
    Colour,
    blend,
    blur,
    colour,
    filled,
    fixed_point,
    log_uniform,
    noise,
    shaded,
)
from leafjax.io.arrays import Image, Points

_HEAD_COLOURS = (
    (25, 0.7, 0.85),
    (8, 0.65, 0.6),
    (48, 0.55, 0.92),
    (40, 0.15, 0.92),
    (300, 0.4, 0.6),
)
_CLOSEST = 0.7
"""The least distance between two heads, over the sum of their radii."""


class Crop(NamedTuple):
    """What all photos of one field share."""

    head: Colour
    leaf: Colour
    radius: float
    """Of a typical head, in pixels."""
    cover: float
    """The share of the ground that heads cover."""
    touching: float
    """The share of heads that lean on another."""
    hollow: float
    """The share of heads that are rings."""
    elongation: float


def random_crop(seed: int) -> Crop:
    rng = np.random.default_rng(seed)
    hue, saturation, value = _HEAD_COLOURS[rng.integers(len(_HEAD_COLOURS))]
    return Crop(
        head=colour(hue + rng.normal(0, 4), saturation, value),
        leaf=colour(rng.uniform(75, 125), rng.uniform(0.35, 0.7), rng.uniform(0.4, 0.65)),
        radius=log_uniform(rng, 5, 18),
        cover=log_uniform(rng, 0.02, 0.14),
        touching=rng.uniform(0, 0.4),
        hollow=rng.choice([0, 0.3, 0.8]),
        elongation=rng.uniform(1.05, 1.5),
    )


def generate_field(
    crop: Crop, index: int, shape: tuple[int, int] = (768, 1024)
) -> tuple[Image, Points]:
    rng = np.random.default_rng(index)
    image = _canopy(rng, crop, shape)
    heads = _place_heads(rng, crop, shape)
    paint, opacity = filled(shape, crop.head), np.zeros(shape, np.uint8)
    turn = np.exp(1j * np.linspace(0, 2 * math.pi, 20, endpoint=False))
    for x, y, radius in heads.tolist():
        stretch = math.sqrt(rng.uniform(1, crop.elongation))
        rim = (turn.real * stretch + 1j * turn.imag / stretch) * rng.normal(1, 0.07, len(turn))
        rim *= radius * np.exp(1j * rng.uniform(0, math.pi))
        rings = [rim, 0.45 * rim] if rng.random() < crop.hollow else [rim]
        outlines = [fixed_point(np.column_stack([x + r.real, y + r.imag])) for r in rings]
        own = crop.head * rng.normal(1, 0.08) * rng.normal(1, 0.03, 3)
        cv2.fillPoly(paint, outlines, own.tolist(), cv2.LINE_8, SUBPIXEL_BITS)
        cv2.polylines(paint, outlines, True, (0.75 * own).tolist(), 1, cv2.LINE_8, SUBPIXEL_BITS)
        cv2.fillPoly(opacity, outlines, (255,), cv2.LINE_AA, SUBPIXEL_BITS)
    paint = shaded(paint, 1 + 0.12 * noise(rng, shape, crop.radius / 4))
    image = blend(image, paint, opacity.astype(np.float32) / 255)
    light = rng.uniform(0.9, 1.1) + 0.06 * noise(rng, shape, 400) + 0.03 * noise(rng, shape, 1)
    return shaded(blur(image, 0.7), light), heads[:, :2]


def _canopy(rng: np.random.Generator, crop: Crop, shape: tuple[int, int]) -> Image:
    """Long leaves over shaded soil, lighter towards the top."""
    soil = filled(shape, colour(28, 0.3, 0.22))
    image = shaded(soil, 1 + 0.3 * noise(rng, shape, crop.radius) + 0.15 * noise(rng, shape, 2))
    along = np.linspace(-1, 1, 9)
    for height in np.linspace(0.3, 1.15, round(shape[0] * shape[1] / (4 * crop.radius**2))):
        length, width = crop.radius * rng.uniform([2, 0.25], [5, 0.65])
        spine, edge = length * (along + 1j * rng.normal(0, 0.2) * along**2), width * (1 - along**2)
        outline = np.concatenate([spine + 1j * edge, (spine - 1j * edge)[::-1]])
        outline = (
            outline * np.exp(1j * rng.uniform(0, math.pi))
            + rng.uniform(0, shape[1])
            + 1j * rng.uniform(0, shape[0])
        )
        own = (
            crop.leaf * height * rng.normal(1, 0.15) * rng.normal(1, 0.04, 3)
            + 60 * rng.random() ** 8
        )
        corners = fixed_point(np.column_stack([outline.real, outline.imag]))
        cv2.fillPoly(image, [corners], own.tolist(), cv2.LINE_AA, SUBPIXEL_BITS)
    return shaded(image, 1 + 0.12 * noise(rng, shape, 1.5 * crop.radius))


def _place_heads(rng: np.random.Generator, crop: Crop, shape: tuple[int, int]) -> np.ndarray:
    """Rows of (x, y, radius)."""
    wanted = round(
        crop.cover * rng.uniform(0.7, 1.3) * shape[0] * shape[1] / (math.pi * crop.radius**2)
    )
    heads = np.zeros((0, 3))
    while len(heads) < wanted:
        radius, place = crop.radius * math.exp(rng.normal(0, 0.16)), rng.uniform(0, shape[::-1])
        if len(heads) and rng.random() < crop.touching:
            other, angle = heads[rng.integers(len(heads))], rng.uniform(0, 2 * math.pi)
            gap = (radius + other[2]) * rng.uniform(_CLOSEST, 1.0)
            place = other[:2] + gap * np.array([math.cos(angle), math.sin(angle)])
        gaps = np.linalg.norm(heads[:, :2] - place[None], axis=1) / (heads[:, 2] + radius)
        if (gaps >= _CLOSEST).all() and ((place > 0) & (place < shape[::-1])).all():
            heads = np.vstack([heads, [*place, radius]])
    return heads
