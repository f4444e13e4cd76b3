"""The pots of a tray, found as the pattern that repeats in its photo once the plants are hidden."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import scipy.fft
from jaxtyping import Bool, Float
from scipy import ndimage
from scipy.linalg import block_diag

from leafjax.data.geometry import Circle, affine_between, rescale, warp
from leafjax.io.arrays import Image, Points
from leafjax.layouts.trays.lattice import TURNS, Lattice, axes_at, window_around

Looks = Float[np.ndarray, "height width 4"]
"""The logarithms of red, green, blue and graininess, so that differences are ratios."""

CELL = 24
"""The pixels to a pitch in a straightened photo."""
SIDE = 384
_SLACK = CELL // 4
"""How far a pot may stand from its place."""
_LEAST_PITCH = 8
_LEAST_MATCH = 0.45
"""The correlation with the mean pot, from which a cell shows a pot."""
_CONTRASTS = block_diag(2.5 * np.eye(3) - 0.5, 1).astype(np.float32)
"""Raises hue over brightness, which shadows and perlite disturb."""
UNLIKE = math.log(1.5)
"""The difference in looks between two materials."""


class Backdrop(NamedTuple):
    """A small copy of a photo, with its plants painted over."""

    looks: Looks
    hidden: Float[np.ndarray, "height width"]
    scale: float


class Straightened(NamedTuple):
    """A backdrop cut into cells. Its lattice starts at the first of them."""

    lattice: Lattice
    looks: Looks
    in_frame: Bool[np.ndarray, "height width"]
    hidden: Float[np.ndarray, "height width"]


class PotMatches(NamedTuple):
    pots: Bool[np.ndarray, "rows columns"]
    offsets: Float[np.ndarray, "rows columns 2"]
    """From each cell's middle to its pot's, in pitches."""
    fit: float = 0
    """The usual pot's correlation with the mean one."""


def backdrop_of(image: Image, scale: float, plants: Sequence[Circle]) -> Backdrop:
    """`image` is the photo times `scale`."""
    grey = np.log(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32) + 20)
    grain = np.abs(grey - cv2.medianBlur(grey, 5))  # which straight edges do not raise
    grain = cv2.blur(grain, (3, 3))
    if max(image.shape) > 1.4 * SIDE:
        image, grain, scale = rescale(image, 0.5), rescale(grain, 0.5), scale / 2
    looks = np.dstack([np.log(image + np.float32(20)), 0.7 * np.log(grain + 0.02)])
    circles = np.reshape(plants, (-1, 3)) * scale
    shown = 1 - _foliage(image, circles)
    paint = np.broadcast_to(looks.mean(axis=(0, 1)), looks.shape)
    for side in 65, 17, 5:
        weight = cv2.blur(shown, (side, side))[..., None]
        paint = (cv2.blur(looks * shown[..., None], (side, side)) + 0.01 * paint) / (weight + 0.01)
    return Backdrop(np.where(shown[..., None] > 0, looks, paint), _discs(image, circles, 1), scale)


def _discs(image: Image, circles: np.ndarray, reach: float) -> Float[np.ndarray, "height width"]:
    discs = np.zeros(image.shape[:2], np.float32)
    for x, y, radius in circles:
        cv2.circle(discs, (int(x), int(y)), round(reach * radius) + 1, 1, -1)
    return discs


def _foliage(image: Image, circles: np.ndarray) -> Float[np.ndarray, "height width"]:
    """In the plants' circles, the colours that are much more common there than around them."""
    near = _discs(image, circles, 2.5) + _discs(image, circles, 1.2)
    lab = cv2.cvtColor(image, cv2.COLOR_RGB2LAB).astype(int)
    bins = (lab[..., 0] // 32 * 64 + lab[..., 1] // 4) * 64 + lab[..., 2] // 4
    around, inside = (
        np.bincount(bins[near == mark], minlength=8 * 64**2) / max(1, (near == mark).sum())
        for mark in (1, 2)
    )
    leaves = ((inside > 4 * around)[bins] & (near == 2)).astype(np.uint8)
    return cv2.dilate(leaves, np.ones((3, 3), np.uint8)).astype(np.float32)


def pot_lattices(
    backdrop: Backdrop, centres: Points, least: float, most: np.ndarray, others: Sequence[Lattice]
) -> list[Lattice]:
    """The strongest repeat with a pitch from `least` to `most`, and `others`, centred on pots."""
    looks, _, scale = backdrop
    side = max(looks.shape) // 8 | 1
    detail = cv2.GaussianBlur(looks - cv2.blur(looks, (side, side)), (0, 0), 1)
    # Levelled, so that a white bench or a colour card weighs no more than its area.
    detail = np.tanh(detail / (np.quantile(np.abs(detail[::3, ::3]), 0.7) + 0.05))
    steps = _repeat(detail, max(_LEAST_PITCH, least * scale), most * scale) / scale
    lattices = [Lattice(steps, np.zeros(2)), *others]
    pitches = lattices[0].pitches
    if pitches.max() > 1.1 * pitches.min():  # most trays have one pitch, and one axis may mislead
        lattices += [Lattice(steps * (p / pitches)[:, None], np.zeros(2)) for p in pitches]
    return [
        _centred(straighten(backdrop._replace(looks=detail), lattice), centres)
        for lattice in lattices
        if (lattice.pitches * scale >= _LEAST_PITCH).all()
    ]


def _centred(view: Straightened, centres: Points) -> Lattice:
    tile = _cells(view.looks * view.in_frame[..., None]).mean(axis=(0, 1))
    places = view.lattice.places(centres)
    phase = [_middle(tile.mean(axis=axis), places[:, axis]) for axis in (0, 1)]
    return view.lattice.starting_at(np.array(phase))


def _repeat(detail: Looks, least: float, most: np.ndarray) -> Float[np.ndarray, "2 2"]:
    """The steps to the highest peaks of the autocorrelation along two square axes."""
    shape = [scipy.fft.next_fast_len(round(1.75 * side), real=True) for side in detail.shape[:2]]
    spectra = scipy.fft.rfft2(np.moveaxis(detail, -1, 0), shape)
    correlation = scipy.fft.irfft2((spectra.real**2 + spectra.imag**2).sum(axis=0), shape)
    directions, peaks, alongs = np.array([axes_at(turn) for turn in TURNS]), [], []
    for axis in 0, 1:
        lags = np.arange(max(2, int(0.75 * detail.shape[1 - axis])))
        x, y = directions[:, axis].T[..., None] * lags
        along = ndimage.map_coordinates(correlation, [y, x], order=1, mode="grid-wrap")
        # A wall that runs along the axis matches at every lag, so only a rise counts.
        reach = np.maximum(lags // 5, 1)
        sides = along[:, lags - reach], along[:, np.minimum(lags + reach, lags[-1])]
        rise = np.maximum(along - np.maximum(*sides), 0) * (lags >= least)
        # Every second or third pot repeats too.
        near = ndimage.maximum_filter1d(rise, 3, axis=1)
        rise -= np.maximum(near[:, lags // 2], near[:, lags // 3])
        # The tray's own outline matches at long lags.
        peaks.append(np.maximum(rise, 0) * (lags <= most[axis]) * (1 - lags / len(lags)))
        alongs.append(along)
    turn = int(np.argmax(sum(rises.max(axis=1) for rises in peaks) * np.cos(2 * TURNS)))
    heights = np.array([rises[turn].max() for rises in peaks])
    pitches = np.array([rises[turn].argmax() for rises in peaks])
    if heights.min() <= 0.15 * heights.max():  # a single row or column
        pitches[:] = pitches[heights.argmax()]
    fit = sum(
        along[:, p :: max(p, 1)][:, :3].sum(1) for along, p in zip(alongs, pitches, strict=True)
    )
    return directions[np.argmax(fit)] * np.maximum(pitches, least)[:, None]


def _middle(profile: Float[np.ndarray, "cell 4"], plants: np.ndarray) -> float:
    """A row of pots mirrors about their middles and walls. The middles have plants and grain."""
    profile, places = profile - profile.mean(axis=0), (np.arange(CELL) + 0.5) / CELL - 0.5
    mirrored = [(profile * np.roll(profile[::-1], 2 * n + 1, axis=0)).sum() for n in range(CELL)]
    energy = (profile**2).sum() + 1e-6
    grain = np.cos(2 * np.pi * (places[:, None] - places)) @ profile[:, 3] / np.sqrt(CELL * energy)
    planted = np.cos(2 * np.pi * (places[:, None] - plants)).sum(axis=1)
    score = 2 * np.array(mirrored) / energy + 2 * grain + planted / math.sqrt(len(plants) or 1)
    return float(places[np.argmax(score)])


def straighten(backdrop: Backdrop, lattice: Lattice) -> Straightened:
    looks, hidden, scale = backdrop
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * looks.shape[1::-1] / scale
    first, last = window_around(lattice.cells(corners))
    lattice = lattice.starting_at(first)
    corner = lattice.middles(np.full((1, 2), -0.5))[0] * scale
    affine = affine_between(corner, np.zeros(2), np.linalg.inv(lattice.steps.T * scale / CELL))
    shape = (CELL * (last - first + 1))[::-1].tolist()
    smooth = cv2.GaussianBlur(looks, (0, 0), 0.6 * lattice.pitches.min() * scale / CELL)
    return Straightened(
        lattice,
        warp(smooth, affine, shape, border="edge"),
        warp(np.ones_like(hidden), affine, shape) > 0.5,
        warp(hidden, affine, shape),
    )


def _cells(values: np.ndarray) -> np.ndarray:
    """By row, column, and then the pixels of that cell."""
    rows, columns = len(values) // CELL, values.shape[1] // CELL
    return values.reshape(rows, CELL, columns, CELL, *values.shape[2:]).swapaxes(1, 2)


def match_pots(view: Straightened, centres: Points) -> PotMatches:
    """The cells that have the pattern of the usual pot, and its colour and grain inside."""
    looks = cv2.transform(view.looks, _CONTRASTS)
    in_frame = _cells(view.in_frame).mean(axis=(2, 3))
    nothing = PotMatches(np.zeros(in_frame.shape, bool), np.zeros((*in_frame.shape, 2)))
    whole = in_frame > 0.8
    if whole.sum() < 2:
        return nothing
    # The usual pot is the planted cell most like the others, with those that are like it.
    shown, cells = 1 - _cells(view.hidden)[whole][..., None], _cells(looks)
    total = shown.sum(axis=(1, 2), keepdims=True) + 1e-6
    patterns = shown * (cells[whole] - (shown * cells[whole]).sum((1, 2), keepdims=True) / total)
    size = np.linalg.norm(patterns.reshape(len(patterns), -1), axis=1)[:, None] + 0.05 * CELL
    plain, mirrored = (
        each.reshape(len(size), -1) / size for each in (patterns, _mirrored(patterns))
    )
    # NumPy's product would leave its threads spinning while the network needs the cores.
    likeness = np.minimum(*(cv2.mulTransposed(each, False) for each in (plain, mirrored)))
    np.fill_diagonal(likeness, 0)
    has_plant = planted(whole.shape, view.lattice.places(centres))[whole]
    first = int(np.argmax((np.maximum(likeness, 0) ** 2).sum(axis=1) * (0.1 + has_plant)))
    usual = likeness[first] >= 0.7 * likeness[first].max()
    if likeness[first].max() <= 0 or np.median(likeness[first, usual]) < _LEAST_MATCH**2:
        return nothing
    usual[first] = True
    pot = np.median(cells[whole][usual], axis=0)

    padded = np.pad(looks, [(_SLACK, _SLACK + CELL)] * 2 + [(0, 0)], "edge")
    fits = cv2.matchTemplate(padded, pot, cv2.TM_CCOEFF_NORMED)
    span = 2 * _SLACK + 1
    fits = _cells(fits[: len(view.looks), : view.looks.shape[1]])[..., :span, :span]
    best = np.unravel_index(fits.reshape(*whole.shape, -1).argmax(axis=-1), (span, span))
    fit = fits.max(axis=(2, 3))
    inner = np.s_[..., CELL // 4 : -CELL // 4, CELL // 4 : -CELL // 4, :]
    inside = np.median(_cells(view.looks)[inner], axis=(2, 3))
    difference = inside - np.median(inside[whole][usual], axis=0)
    brightness = difference[..., :3].mean(axis=-1, keepdims=True)
    difference[..., :3] -= brightness / 2  # light and watering vary over a tray
    usual_fit = np.median(fit[whole][usual])
    least = np.where(np.abs(difference).max(axis=-1) < UNLIKE, 0.6, 0.9) * usual_fit
    has_relief = cells.std(axis=(2, 3)).mean(axis=-1) > 0.3 * pot.std(axis=(0, 1)).mean()
    pots = (fit > np.maximum(least, _LEAST_MATCH)) & has_relief & (in_frame > 0.45)
    return PotMatches(pots, (np.dstack(best[::-1]) - _SLACK) / CELL, float(usual_fit))


def planted(shape: tuple[int, ...], places: Points) -> Bool[np.ndarray, "rows columns"]:
    cells = np.zeros(shape, bool)
    columns, rows = np.clip(np.round(places), 0, np.subtract(shape[::-1], 1)).astype(int).T
    cells[rows, columns] = True
    return cells


def _mirrored(patterns: np.ndarray) -> np.ndarray:
    """The symmetric part: a pot has much of it, and a tray's edge or a shadow has little."""
    both = patterns + patterns[:, ::-1]
    return (both + both[:, :, ::-1]) / 4


def refined(lattice: Lattice, matches: PotMatches) -> Lattice:
    """Through the pots' own middles. The median step ignores a neighbouring tray."""
    pots, offsets, _ = matches
    if not pots.any():
        return lattice
    steps, cells = np.eye(2), np.argwhere(pots)[:, ::-1]
    for axis, (is_pot, offset) in enumerate([(pots.T, offsets.swapaxes(0, 1)), (pots, offsets)]):
        slopes = [
            (offset[n:] - offset[:-n])[is_pot[n:] & is_pot[:-n]] / n for n in range(1, len(is_pot))
        ]
        if len(pairs := np.concatenate([np.zeros((0, 2)), *slopes])):
            steps[axis] += np.median(pairs, axis=0)
    start = np.median(cells + offsets[pots] - cells @ steps, axis=0)
    return Lattice(steps @ lattice.steps, lattice.middles(start[None])[0])
