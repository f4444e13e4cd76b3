"""Every plant of a tray, counted where it stands."""

import collections
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leafjax.counting import flags
from leafjax.counting.closeups import (
    LEAST_EVIDENCE,
    LIKELY_PLANT,
    STRONG_EVIDENCE,
    Sighting,
    count_plant,
    evidence,
    find_plants,
    main_plant,
)
from leafjax.counting.lattice import cells_in, fit_lattice, window_of_grid, window_of_pots
from leafjax.counting.predict import calibrated
from leafjax.counting.prediction import Prediction
from leafjax.data.regions import MOST_POTS, Layout, Region
from leafjax.data.sample import Image
from leafjax.data.views import Plant
from leafjax.models.folder import Model
from leafjax.threads import in_threads

_THUMBNAIL_SIDES = (192, 448, 1024)
"""The finder knows radii of about 3 to 60 pixels, so seedlings and grown plants need their own."""
_RADII = (2.5, 60.0)


class Pot(NamedTuple):
    region: Region
    prediction: Prediction


class _Counted(NamedTuple):
    plant: Plant
    score: float
    prediction: Prediction


def count_tray(model: Model, image: Image, layout: Layout) -> list[Pot]:
    """Row by row. Empty if no plant is found and nothing says where the pots are."""
    sightings = _sightings(model, image)[:MOST_POTS]
    predictions = in_threads(lambda seen: count_plant(model, image, seen.plant), sightings)
    plants = [
        _Counted(*seen, made)
        for seen, made in zip(sightings, predictions, strict=True)
        if evidence(seen, made) >= STRONG_EVIDENCE
    ]
    regions, homes = (
        _in_regions(plants, layout.regions)
        if layout.regions
        else _in_grid(plants, layout.grid, image)
    )
    members = collections.defaultdict(list)
    for plant, home in zip(plants, homes, strict=True):
        members[home].append(plant)
    pots = [
        Pot(
            region,
            _of_pot(model, image, members[region[:2]] or _overlooked(model, image, region, plants)),
        )
        for region in regions
    ]
    if (
        any(
            flags.is_rival(p.plant, plants[0].plant)
            for home in members.keys() - {r[:2] for r in regions}
            for p in members[home]
        )
        and layout.grid
    ):
        return [pot._replace(prediction=pot.prediction.flagged(flags.OFF_GRID)) for pot in pots]
    return pots


def _sightings(model: Model, image: Image) -> list[Sighting]:
    """Surest first, and each plant once."""
    longest, found = max(image.shape), []
    for side in _THUMBNAIL_SIDES:
        if side == _THUMBNAIL_SIDES[0] or side < 1.5 * longest:
            low, high = (radius * longest / side for radius in _RADII)
            found += [
                s
                for s in find_plants(model, image, side)
                if s.score > LIKELY_PLANT and low < s.plant.radius < high
            ]
    kept: list[Sighting] = []
    for seen in sorted(found, key=lambda seen: -seen.score):
        if all(
            math.dist(seen.plant[:2], other[:2]) > 0.85 * max(other.radius, seen.plant.radius)
            for other, _ in kept
        ):
            kept.append(seen)
    return kept


Homes = list[tuple[int, int] | None]
"""The (row, col) of each plant."""


def _in_regions(
    plants: Sequence[_Counted], regions: Sequence[Region]
) -> tuple[Sequence[Region], Homes]:
    def home(plant: Plant) -> tuple[int, int] | None:
        inside = (
            r for r in regions if 0 <= plant.x - r.x < r.width and 0 <= plant.y - r.y < r.height
        )
        return next((region[:2] for region in inside), None)

    return regions, [home(each.plant) for each in plants]


def _in_grid(
    plants: Sequence[_Counted], grid: tuple[int, int] | None, image: Image
) -> tuple[Sequence[Region], Homes]:
    if not plants and grid is None:
        return [], []
    centres = np.reshape([each.plant[:2] for each in plants], (-1, 2))
    lattice = fit_lattice(centres, grid, image.shape)
    cells = lattice.cells(centres)
    window = (
        window_of_grid(lattice, cells, grid, image.shape)
        if grid
        else window_of_pots(lattice, cells, image)
    )
    width, height = np.linalg.norm(lattice.steps, axis=1).tolist()
    pots = cells_in(window)
    places = (pots - window[:1] + 1).tolist()
    regions = [
        Region(row, col, x - width / 2, y - height / 2, width, height)
        for (col, row), (x, y) in zip(places, lattice.middles(pots).tolist(), strict=True)
    ]
    return regions, [(row, col) for col, row in (cells - window[:1] + 1).tolist()]


def _overlooked(
    model: Model, image: Image, pot: Region, known: Sequence[_Counted]
) -> list[_Counted]:
    """Before a pot is called empty, it is searched alone, as a photo of it would be."""
    left, top = max(0, int(pot.x)), max(0, int(pot.y))
    crop = image[top : max(0, int(pot.y + pot.height)), left : max(0, int(pot.x + pot.width))]
    if not crop.size:
        return []
    (x, y, radius), score = main_plant(model, crop)[0]
    seen = Sighting(Plant(x + left, y + top, radius), score)
    if any(math.dist(seen.plant[:2], other.plant[:2]) < other.plant.radius for other in known):
        return []  # a neighbour's leaves
    made = count_plant(model, image, seen.plant)
    return [_Counted(*seen, made)] if evidence(seen, made) >= LEAST_EVIDENCE else []


def _of_pot(model: Model, image: Image, plants: Sequence[_Counted]) -> Prediction:
    if not plants:
        return calibrated(model, Prediction(0.0, np.zeros((0, 2)), np.zeros(0), deviation=0.0))
    main = max(plants, key=lambda each: each.score * each.plant.radius)
    has_rival = any(flags.is_rival(each.plant, main.plant) for each in plants if each is not main)
    return calibrated(
        model, flags.of_plant(main.prediction, main.plant, image.shape, has_rival=has_rival)
    )
