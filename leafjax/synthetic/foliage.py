"""A lit, coloured picture of a rosette's leaves, with nothing behind them."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float, UInt8

from leafjax.data.textures import (
    SUBPIXEL_BITS,
    Colour,
    Plane,
    blur,
    colour,
    fixed_point,
    log_uniform,
    noise,
    ramp,
    sometimes,
)
from leafjax.io.arrays import Image
from leafjax.io.masks import nearest_labels
from leafjax.synthetic.habits import Leaves, PerLeaf

LEAF_REACH = 0.46
"""The longest leaf's length as a share of the sprite's side."""
_LEAST_VISIBLE_SHARE = 0.05
"""Of its blade, for a leaf to be counted."""
_LEAST_VISIBLE_AREA = 0.0004
"""The same, in squares of the longest leaf's length."""


class Sprite(NamedTuple):
    image: Image
    opacity: UInt8[np.ndarray, "height width"]
    labels: UInt8[np.ndarray, "height width"]
    """The visible part of each leaf that counts. What shows of the others goes to the nearest."""
    blades: UInt8[np.ndarray, "height width"]
    """The same without petioles."""
    green: Colour


class _Pixels(NamedTuple):
    """The plant's pixels in the frame of the leaf that each one shows."""

    leaf: np.ndarray
    along: Float[np.ndarray, " pixels"]
    """0 at the blade's base and 1 at its tip."""
    across: Float[np.ndarray, " pixels"]
    """-1 and 1 at the blade's greatest width."""
    radius: Float[np.ndarray, " pixels"]


def paint(rng: np.random.Generator, leaves: Leaves, side: int) -> Sprite:
    number, scale = len(leaves.angle), LEAF_REACH * side
    # Young leaves lie on top, though now and then one slips under its elder.
    order = np.argsort(np.arange(number) + rng.normal(0, 0.8, number))
    layers = np.zeros((side, side), np.uint8)
    for layer, outline in enumerate(fixed_point(leaves.outlines[order] * scale + side / 2), 1):
        cv2.fillPoly(layers, [outline], (layer,), cv2.LINE_8, SUBPIXEL_BITS)
    where = np.flatnonzero(layers)
    pixels = _locate(leaves, order[layers.take(where) - 1], where, side)

    green = _green(rng)
    light = _leaf_light(rng, leaves, pixels) * _plant_light(rng, layers, scale).take(where)
    channels = _pigment(rng, leaves, pixels, green, where, side) * light[None]
    glints = noise(rng, layers.shape, log_uniform(rng, 1, 0.08 * scale)).take(where)
    channels += (sometimes(rng, 0.45, 10, 110) * ramp(glints - rng.uniform(0.8, 2.2)))[None]
    if hairs := sometimes(rng, 0.2, 15, 90):
        channels += (hairs * ramp(noise(rng, layers.shape, 1.3).take(where) - 1.8))[None]
    planes = [np.full(layers.shape, level, np.uint8) for level in green]
    for plane, channel in zip(planes, np.clip(channels, 0, 255).astype(np.uint8), strict=True):
        plane.put(where, channel)

    on_blade = pixels.along > 0
    visible = np.bincount(pixels.leaf[on_blade], minlength=number) / scale**2
    whole = math.pi / 2 * leaves.half_width * (leaves.length - leaves.stalk)
    counted = visible > np.maximum(_LEAST_VISIBLE_SHARE * whole, _LEAST_VISIBLE_AREA)
    labels, blades = np.zeros_like(layers), np.zeros_like(layers)
    labels.put(where, (np.cumsum(counted) * counted).astype(np.uint8)[pixels.leaf])
    blades.put(where, labels.take(where) * on_blade)
    labels = nearest_labels(labels) * (layers > 0)
    return Sprite(cv2.merge(planes), (layers > 0) * np.uint8(255), labels, blades, green)


def _spread(values: PerLeaf, pixels_leaf: np.ndarray) -> np.ndarray:
    return values.astype(np.float32).take(pixels_leaf)


def _locate(leaves: Leaves, leaf: np.ndarray, where: np.ndarray, side: int) -> _Pixels:
    y, x = (
        (a.astype(np.float32) + 0.5 - side / 2) / (LEAF_REACH * side)
        for a in np.divmod(where, side)
    )
    cos, sin = _spread(np.cos(leaves.angle), leaf), _spread(np.sin(leaves.angle), leaf)
    distance = x * cos + y * sin
    aside = y * cos - x * sin - _spread(leaves.bend, leaf) * distance**2
    along = (distance - _spread(leaves.stalk, leaf)) / _spread(leaves.length - leaves.stalk, leaf)
    return _Pixels(leaf, along, aside / _spread(leaves.half_width, leaf), distance)


def _green(rng: np.random.Generator) -> Colour:
    if rng.random() < 0.09:
        return colour(rng.uniform(-75, 35), rng.uniform(0.2, 0.7), rng.uniform(0.18, 0.6))
    hue = rng.triangular(62, 92, 150)
    return colour(hue, rng.triangular(0.25, 0.62, 0.92), rng.triangular(0.12, 0.5, 0.92))


def _pigment(
    rng: np.random.Generator,
    leaves: Leaves,
    pixels: _Pixels,
    green: Colour,
    where: np.ndarray,
    side: int,
) -> Float[np.ndarray, "3 pixels"]:
    """Green by age, with pale veins and stalks, a downy heart, and withered or spotted leaves."""
    number, bright = len(leaves.angle), float(green.max())
    youth = (1 - leaves.maturity)[:, None]
    own = green[None] * (1 + youth * (rng.normal(0.02, 0.13) + rng.normal(0, 0.04, (1, 3))))
    own *= 1 + rng.normal(0, rng.uniform(0, 0.04), (number, 3))
    withered = colour(
        rng.uniform(5, 62), rng.uniform(0.25, 0.75), min(1, bright / 255 * rng.uniform(0.7, 1.5))
    )
    old = ramp((number - 8 - np.arange(number) * rng.uniform(2, 5)) / 12)
    withering = ramp(sometimes(rng, 0.55, 0.2, 1.3) * old * rng.uniform(0.2, 1.2, number))
    withering += (rng.random(number) < 0.015) * rng.uniform(0.2, 0.8)
    own += ramp(withering)[:, None] * (withered[None] - own)
    channels = own.T.astype(np.float32).take(pixels.leaf, axis=1)

    def tint(towards: Colour, share: np.ndarray) -> None:
        channels[:] += share[None] * (towards[:, None] - channels)

    aside = np.abs(pixels.across)
    veins = ramp(1.3 - aside / rng.uniform(0.04, 0.14)) * ramp(
        1 - pixels.along * rng.uniform(0.8, 1.5)
    )
    if strength := sometimes(rng, 0.45, 0.2, 0.8):
        phase = (pixels.along - rng.uniform(0.12, 0.35) * aside) * rng.uniform(3, 7)
        veins = np.maximum(veins, strength * ramp(1 - 9 * np.abs(phase - np.round(phase))))
    veins = np.maximum(veins, ramp(-6 * pixels.along))
    pale = green * rng.uniform(0.95, 1.4) + bright * rng.uniform(0, 0.3)
    if rng.random() < 0.15:
        pale = colour(
            rng.uniform(-50, 40), rng.uniform(0.15, 0.5), bright / 255 * rng.uniform(0.6, 1)
        )
    tint(pale, rng.uniform(0.1, 0.85) * veins)
    heart = ramp(1 - pixels.radius / rng.uniform(0.06, 0.25))
    tint(
        bright * rng.uniform(0.55, 1.2) * rng.uniform(0.9, 1.1, 3).astype(np.float32),
        sometimes(rng, 0.7, 0.1, 0.7) * heart,
    )
    if rng.random() < (0.6 if green[0] > green[1] else 0.08):  # senescence, from the tips inwards
        for hue, saturation, value, onset in (
            (rng.uniform(-60, 50), rng.uniform(0.3, 0.8), rng.uniform(0.3, 0.8), 0.5),
            (rng.uniform(15, 60), rng.uniform(0.1, 0.6), rng.uniform(0.6, 1), 1.0),
        ):
            age = leaves.maturity * rng.uniform(0.2, 1, number) - onset + rng.uniform(-0.2, 0.2)
            share = ramp(2 * (_spread(age, pixels.leaf) + 0.5 * ramp(pixels.along) - 0.2))
            tint(colour(hue, saturation, value), share)
    if strength := sometimes(rng, 0.2, 0.3, 1):
        spots = noise(rng, (side, side), side * log_uniform(rng, 0.01, 0.09)).take(where)
        tint(withered * rng.uniform(0.4, 1.3), strength * ramp(2 * (spots - rng.uniform(1.1, 2))))
    return channels


def _leaf_light(rng: np.random.Generator, leaves: Leaves, pixels: _Pixels) -> np.ndarray:
    """Each blade is tilted, domed and folded in its own way, under one lamp."""
    relief, lamp = log_uniform(rng, 0.025, 0.17), leaves.angle - rng.uniform(0, 2 * math.pi)

    def each(common: float | np.ndarray, scatter: float) -> np.ndarray:
        return _spread(relief * (common + rng.normal(0, scatter, len(lamp))), pixels.leaf)

    along, across = np.clip(2 * pixels.along - 1, -1, 1), pixels.across
    light = 1 + each(0.5 * np.cos(lamp), 0.7)
    light += each(0.7 * np.cos(lamp) + rng.normal(0.2, 0.4), 0.4) * along
    light += each(0.7 * np.sin(lamp), 0.5) * across + each(0, 0.35) * np.clip(8 * across, -1, 1)
    if waves := sometimes(rng, 0.4, 0.3, 1.3):  # a ruffled margin, most of all near the base
        phase = pixels.along * rng.uniform(12, 32) + each(0, 3 / relief) + 2 * np.sign(across)
        light += waves * relief * np.sin(phase) * ramp(1.5 * np.abs(across)) * (1.2 - along) / 1.5
    return light - each(rng.uniform(-0.3, 1.3), 0.4) * (across**2 + 0.6 * along**2 - 0.4)


def _plant_light(rng: np.random.Generator, layers: np.ndarray, scale: float) -> Plane:
    """Shadows of leaves on those below, light margins, and a mottled surface."""
    reach = 2 * round(scale * log_uniform(rng, 0.006, 0.03) + 0.5) + 1
    slant = tuple(rng.integers(reach, size=2).tolist()) if rng.random() < 0.6 else (-1, -1)
    above = cv2.dilate(layers, np.ones((reach, reach), np.uint8), anchor=slant)
    shadow = blur((above > layers).astype(np.float32), reach / 4)
    light = 1 - log_uniform(rng, 0.06, 0.55) * shadow
    if strength := sometimes(rng, 0.6, -0.15, 0.3):
        margin = (
            cv2.erode(layers, np.ones((3, 3), np.uint8), iterations=1 + int(scale > 130)) < layers
        )
        light += np.float32(strength) * margin
    light += rng.uniform(0, 0.07) * noise(rng, layers.shape, scale * log_uniform(rng, 0.04, 0.3))
    return light + rng.uniform(0, 0.05) * noise(
        rng, layers.shape, scale * log_uniform(rng, 0.006, 0.03)
    )
