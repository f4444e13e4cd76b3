"""What lies behind and beside the plants: soil, moss, pots, benches, labels and clutter."""

import string
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from leafjax.data.geometry import Shape, warp
from leafjax.data.textures import (
    Colour,
    blend,
    blur,
    colour,
    filled,
    log_uniform,
    noise,
    ramp,
    shaded,
    sometimes,
)
from leafjax.io.arrays import Image


class Pots(NamedTuple):
    middle: np.ndarray
    """Of the main pot, as (x, y)."""
    pitch: float
    """From one pot's middle to the next."""
    in_tray: bool


def backdrop(
    rng: np.random.Generator, shape: Shape, pots: Pots, green: Colour, radius: float
) -> Image:
    """For a plant of this colour, which moss and clutter may share, and this size."""
    kind = rng.random()
    if kind < 0.05:
        image = _plain(rng, shape)
    elif kind < 0.1:
        image = _agar(rng, shape, pots, radius)
    elif kind < 0.18:
        image = _mat(rng, shape, radius)
        if rng.random() < 0.5:
            image = _plug(rng, image, pots.middle, radius / 2)
        if rng.random() < 0.4:
            image = _potted(rng, image, _bench(rng, shape), pots)
    elif kind < 0.4:
        image = _bench(rng, shape)
        _clutter(rng, image, int(rng.integers(6)), green)
        if rng.random() < 0.65:
            image = _plug(rng, image, pots.middle, radius)
    elif kind < 0.52:
        image = _tufts(rng, soil(rng, shape, pots.pitch, green), pots.middle, green, radius)
    else:
        bench = _bench(rng, shape)
        _clutter(rng, bench, int(rng.integers(5)), green)
        ground = _tufts(rng, soil(rng, shape, pots.pitch, green), pots.middle, green, radius)
        image = _potted(rng, ground, bench, pots)
    if rng.random() < 0.25:
        _label(rng, image, pots)
    if rng.random() < 0.12:
        _clutter(rng, image, 1, green)
    return image


def _plug(rng: np.random.Generator, image: Image, middle: np.ndarray, radius: float) -> Image:
    """The stained sponge that a hydroponic plant grows from."""
    shape, size = image.shape[:2], radius * log_uniform(rng, 0.18, 1.1)
    x, y = middle + rng.normal(0, 0.2 * size, 2)
    distance = np.hypot(*np.meshgrid(np.arange(shape[1]) - x, np.arange(shape[0]) - y))
    stains = noise(rng, shape, size * rng.uniform(0.3, 1)) * rng.uniform(0.03, 0.3)
    sponge = filled(
        shape, colour(rng.uniform(20, 110), rng.uniform(0, 0.3), rng.uniform(0.05, 0.9))
    )
    return blend(image, shaded(sponge, 1 + stains), ramp((size - distance) / 2).astype(np.float32))


def _plain(rng: np.random.Generator, shape: Shape) -> Image:
    """Black, as in a fluorescence image or a cut-out, or a card that may have writing on it."""
    is_dark = rng.random() < 0.55
    return card(rng, shape, is_dark=is_dark, written_share=0.3 if is_dark else 0.7)


def card(
    rng: np.random.Generator, shape: Shape, *, is_dark: bool = False, written_share: float = 1
) -> Image:
    level = sometimes(rng, 0.5, 0, 25) if is_dark else 255 - sometimes(rng, 0.5, 0, 90)
    image = filled(shape, np.full(3, level))
    for _ in range(int(sometimes(rng, written_share, 1, 3))):
        ink, size = 255 * is_dark + rng.normal(0, 40, 3), shape[0] * log_uniform(rng, 0.03, 0.25)
        x, y = rng.uniform(0, 0.5, 2) * shape[::-1]
        for line in range(1, rng.integers(2, 6)):
            _write(rng, image, (x, y + 1.4 * size * line), size, ink, int(rng.integers(3, 12)))
    return image


def _write(
    rng: np.random.Generator,
    image: Image,
    place: Sequence[float],
    height: float,
    ink: Colour,
    letters: int,
) -> None:
    text = "".join(rng.choice(list(string.ascii_letters + 3 * string.digits + " -"), letters))
    stroke, corner = int(1 + height * rng.uniform(0, 0.1)), [int(each) for each in place]
    font = cv2.FONT_HERSHEY_SIMPLEX
    cv2.putText(image, text, corner, font, height / 28, ink.tolist(), stroke, cv2.LINE_AA)


def _agar(rng: np.random.Generator, shape: Shape, pots: Pots, radius: float) -> Image:
    """A plate with a moulded grid, drops of water, and roots that show through."""
    gel = colour(rng.uniform(30, 260), rng.uniform(0, 0.3), rng.uniform(0.1, 0.95))
    light = 1 + 0.05 * noise(rng, shape, shape[0] / 2)
    if strength := sometimes(rng, 0.5, -0.3, 0.4):
        period = int(radius * rng.uniform(0.8, 3))
        light[rng.integers(period) :: period] += strength
        light[:, rng.integers(period) :: period] += strength
    if strength := sometimes(rng, 0.4, 0.1, 0.5):
        drops = noise(rng, shape, radius * log_uniform(rng, 0.05, 0.4))
        light += strength * ramp(1 - 4 * np.abs(drops - 1.4))
    image, root = shaded(filled(shape, gel), light), gel * 0.5 + rng.uniform(60, 125)
    for _ in range(rng.integers(1, 9)):
        turns = rng.uniform(0, 7) + np.cumsum(rng.normal(0, 0.35, 20))
        steps = radius * rng.uniform(0.05, 0.2) * np.column_stack([np.cos(turns), np.sin(turns)])
        path = (pots.middle + np.cumsum(steps, axis=0)).astype(np.int32)
        cv2.polylines(image, [path], False, root.tolist(), int(1 + radius / 70), cv2.LINE_AA)
    return _potted(rng, image, _bench(rng, shape), pots) if rng.random() < 0.4 else image


def _mat(rng: np.random.Generator, shape: Shape, radius: float) -> Image:
    """The coloured mesh or foam that laboratories lay over the soil."""
    x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in shape[::-1]))
    turn, wave = rng.uniform(0, np.pi), 2 * np.pi / max(3, radius * log_uniform(rng, 0.03, 0.25))
    cos, sin = float(wave * np.cos(turn)), float(wave * np.sin(turn))
    weave = np.sin(x * cos + y * sin) + np.sin((y * cos - x * sin) * rng.uniform(0.6, 1))
    holes = ramp(weave + 0.3 * noise(rng, shape, 4) + rng.uniform(-0.8, 0.5))
    paint = colour(rng.uniform(190, 290), rng.uniform(0, 0.85), rng.uniform(0.1, 0.8))
    return shaded(filled(shape, paint), 1 - rng.uniform(0.15, 0.9) * holes)


def _tufts(
    rng: np.random.Generator, image: Image, middle: np.ndarray, green: Colour, radius: float
) -> Image:
    """Now and then, cushions of moss between the leaves, as bright as they are and as large."""
    if rng.random() < 0.72:
        return image
    shape = image.shape[:2]
    x, y = (np.arange(n, dtype=np.float32) - m for n, m in zip(shape[::-1], middle, strict=True))
    nearness = ramp(1.3 - np.hypot(x[None], y[:, None]) / (radius * rng.uniform(1, 4)))
    shoots = noise(rng, shape, max(1.2, radius * log_uniform(rng, 0.012, 0.05)))
    cushions = noise(rng, shape, radius * log_uniform(rng, 0.07, 0.45))
    cover = cushions + rng.uniform(0.3, 0.9) * shoots + nearness - rng.uniform(1, 2.3)
    other = colour(rng.uniform(60, 120), rng.uniform(0.5, 0.95), rng.uniform(0.3, 0.75))
    paint = green * rng.uniform(0.7, 1.25) * rng.uniform(0.85, 1.15, 3)
    moss = filled(shape, paint if rng.random() < 0.6 else other)
    moss = shaded(moss, 1 + rng.uniform(0.12, 0.35) * shoots)
    return blend(image, moss, ramp(rng.uniform(1, 3) * cover).astype(np.float32))


def _plastic(rng: np.random.Generator) -> Colour:
    saturation = rng.uniform(0.3, 0.95) if rng.random() < 0.3 else rng.uniform(0, 0.2)
    value = rng.choice([rng.uniform(0.02, 0.3), rng.uniform(0.2, 0.9), rng.uniform(0.8, 1)])
    return colour(rng.uniform(0, 360), saturation, value)


def _bench(rng: np.random.Generator, shape: Shape) -> Image:
    light = 1 + rng.uniform(0, 0.12) * noise(rng, shape, shape[0] * log_uniform(rng, 0.15, 1))
    if strength := sometimes(rng, 0.4, 0.01, 0.15):
        light += strength * noise(rng, shape, log_uniform(rng, 1, 10))
    if strength := sometimes(rng, 0.2, 0.1, 0.7):  # a mesh or a weave
        period = int(rng.integers(4, 50))
        light[::period] -= strength
        light[:, ::period] -= strength
    if rng.random() < 0.25:  # white, and often overexposed
        return shaded(filled(shape, colour(rng.uniform(0, 360), 0.03, 1)), light + 0.05)
    return shaded(filled(shape, _plastic(rng)), light)


def soil(rng: np.random.Generator, shape: Shape, pitch: float, green: Colour) -> Image:
    grain = max(1.0, pitch * log_uniform(rng, 0.003, 0.02))
    value = rng.triangular(0.04, 0.18, 0.5) if rng.random() < 0.88 else rng.uniform(0.4, 0.85)
    earth = colour(rng.normal(22, 16), rng.uniform(0.05, 0.55), value)
    crumbs, clods = noise(rng, shape, grain), noise(rng, shape, grain * rng.uniform(2.5, 5))
    patches = noise(rng, shape, pitch * rng.uniform(0.08, 0.4))
    image = filled(shape, earth)
    if strength := sometimes(rng, 0.4, 0.3, 1):  # algae, or a carpet of moss
        moss = colour(rng.uniform(55, 135), rng.uniform(0.4, 0.9), rng.uniform(0.12, 0.5))
        moss = green * rng.uniform(0.45, 0.95) if rng.random() < 0.4 else moss
        cover = patches + 0.4 * clods + 0.5 * crumbs + rng.uniform(-1, 1.2)
        image = blend(image, moss, strength * ramp(cover))
    roughness = rng.uniform(0.08, 0.35)
    image = shaded(image, 1 + roughness * (crumbs + 0.7 * clods) + rng.uniform(0, 0.15) * patches)
    is_gravel = rng.random() < 0.1
    for _ in range(4 if is_gravel else rng.integers(3)):  # perlite, vermiculite or grit
        stone = colour(
            rng.uniform(20, 70), rng.uniform(0, 0.55), rng.uniform(min(value + 0.1, 0.9), 1)
        )
        stones = noise(rng, shape, grain * log_uniform(rng, 1, 5)) + 0.3 * crumbs + 0.15 * patches
        rarity = rng.uniform(0.9, 2.3) - is_gravel
        image = blend(image, stone, ramp(rng.uniform(1.5, 5) * (stones - rarity)))
    for _ in range(int(sometimes(rng, 0.4, 2, 25))):  # fibres and twigs
        start = rng.uniform(0, shape[::-1])
        path = start[None] + np.cumsum(rng.normal(0, 0.025 * pitch, (3, 2)), axis=0)
        straw = (earth * rng.uniform(1.3, 3)).tolist()
        cv2.polylines(image, [path.astype(np.int32)], False, straw, int(1 + grain / 4), cv2.LINE_AA)
    return image


def _potted(rng: np.random.Generator, inside: Image, outside: Image, pots: Pots) -> Image:
    power = float(rng.choice([2, rng.uniform(4, 14)]))
    x, y = (
        (np.arange(side, dtype=np.float32) - float(middle)) / pots.pitch
        for side, middle in zip(inside.shape[1::-1], pots.middle, strict=True)
    )
    if pots.in_tray:
        x, y = x - np.round(x), y - np.round(y)
    distance = np.add.outer(np.abs(2 * y) ** power, np.abs(2 * x) ** power) ** (1 / power)
    edge = rng.uniform(0.85, 1.0)
    wall = edge - rng.uniform(0.03, 0.16)
    ridges = np.sin(distance * rng.uniform(30, 110)) * rng.uniform(0, 0.3)
    rim = shaded(filled(inside.shape, _plastic(rng)), 1 + ridges)
    inside = shaded(inside, 1 - rng.uniform(0, 0.6) * ramp((distance - wall) * 8 + 1))
    pot = blend(inside, rim, ramp((distance - wall) * pots.pitch / 2))
    return blend(pot, outside, ramp((distance - edge) * pots.pitch / 2))


def _label(rng: np.random.Generator, image: Image, pots: Pots) -> None:
    turn = rng.uniform(0, 2 * np.pi)
    middle = pots.middle + pots.pitch * rng.uniform(0.25, 0.5) * np.array(
        [np.cos(turn), np.sin(turn)]
    )
    size = pots.pitch * rng.uniform(0.15, 0.6), pots.pitch * rng.uniform(0.04, 0.2)
    corners = cv2.boxPoints((middle.tolist(), size, rng.choice([0, 90, rng.uniform(0, 180)])))
    paper = colour(rng.uniform(0, 360), sometimes(rng, 0.5, 0.3, 0.9), rng.uniform(0.6, 1))
    cv2.fillPoly(image, [corners.astype(np.int32)], paper.tolist(), cv2.LINE_AA)
    _write(rng, image, middle - [size[1], 0], 0.6 * size[1], np.array([20, 20, 30]), 4)


def _clutter(rng: np.random.Generator, image: Image, number: int, green: Colour) -> None:
    """Caps, hoses and cards, so that not every green or round thing passes for a leaf."""
    side = max(image.shape)
    for _ in range(number):
        paint = (green * rng.uniform(0.6, 1.3, 3) if rng.random() < 0.2 else _plastic(rng)).tolist()
        middle, size = rng.uniform(0, image.shape[1::-1]), side * log_uniform(rng, 0.03, 0.4)
        kind = rng.integers(3)
        if kind == 0:
            stroke = int(rng.choice([-1, -1, 1 + size / 10]))
            cv2.circle(
                image, middle.astype(int).tolist(), int(size / 2), paint, stroke, cv2.LINE_AA
            )
            continue
        sides = (size, size * rng.uniform(0.3, 1)) if kind == 1 else (3 * side, size / 8)
        corners = cv2.boxPoints((middle.tolist(), sides, rng.choice([0, 90, rng.uniform(0, 180)])))
        cv2.fillPoly(image, [corners.astype(np.int32)], paint, cv2.LINE_AA)


def cast_shadow(rng: np.random.Generator, image: Image, opacity: np.ndarray, size: float) -> Image:
    """Darken `image` where a plant of this radius and `opacity` keeps the light off."""
    shift = np.column_stack([np.eye(2), rng.normal(0, size * rng.uniform(0.01, 0.1), 2)])
    shadow = warp(opacity, shift, opacity.shape)
    return shaded(image, 1 - rng.uniform(0, 0.6) * blur(shadow, size * log_uniform(rng, 0.01, 0.1)))
