"""Every plant of a tray, counted where it stands."""

import collections
import dataclasses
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
from leafjax.counting.grids import Grid, find_grid
from leafjax.counting.lattice import cells_in
from leafjax.counting.pots import backdrop_of
from leafjax.counting.predict import calibrated
from leafjax.counting.prediction import Prediction
from leafjax.counting.registration import Landmarks, find_landmarks
from leafjax.data.canvas import rescale
from leafjax.data.regions import MOST_POTS, Layout, Region
from leafjax.data.sample import Image
from leafjax.data.views import Plant
from leafjax.models.folder import Model
from leafjax.threads import in_threads

_THUMBNAIL_SIDES = (192, 448, 1024)
"""The finder knows radii of about 3 to 60 pixels, so seedlings and grown plants need their own."""
_RADII = (2.5, 60.0)
_SIDE, _LEAST_POT_SIDE = 768, 40
"""The pixels at which a tray is located."""


class Pot(NamedTuple):
    region: Region
    prediction: Prediction


class CountedPlant(NamedTuple):
    plant: Plant
    score: float
    prediction: Prediction


class Survey(NamedTuple):
    """What one photo shows by itself."""

    plants: list[CountedPlant]
    grid: Grid
    landmarks: Landmarks


def survey_tray(model: Model, image: Image, layout: Layout) -> Survey:
    sightings = _sightings(model, image)[:MOST_POTS]
    predictions = in_threads(lambda seen: count_plant(model, image, seen.plant), sightings)
    plants = [
        CountedPlant(*seen, dataclasses.replace(made, heatmap=None))
        for seen, made in zip(sightings, predictions, strict=True)
        if evidence(seen, made) >= STRONG_EVIDENCE
    ]
    return Survey(plants, *locate_tray(image, [each.plant for each in plants], layout))


def locate_tray(image: Image, plants: Sequence[Plant], layout: Layout) -> tuple[Grid, Landmarks]:
    across = max(layout.grid) if layout.grid else 1.3 * math.sqrt(len(plants))
    scale = min(1.0, max(_SIDE, _LEAST_POT_SIDE * across) / max(image.shape))
    small = rescale(image, scale)
    grid = find_grid(backdrop_of(small, scale, plants), plants, layout.grid)
    return grid, find_landmarks(small, scale, layout.regions or regions_of(grid), plants)


def regions_of(grid: Grid) -> list[Region]:
    """Row by row."""
    cells, (width, height) = cells_in(grid.window), grid.lattice.pitches.tolist()
    places, middles = cells - grid.window[:1] + 1, grid.lattice.middles(cells)
    return [
        Region(row, col, x - width / 2, y - height / 2, width, height)
        for (col, row), (x, y) in zip(places.tolist(), middles.tolist(), strict=True)
    ]


def count_pots(
    model: Model, image: Image, plants: Sequence[CountedPlant], grid: Grid, layout: Layout
) -> list[Pot]:
    """Row by row. Empty if no plant is found and nothing says where the pots are."""
    if layout == Layout() and not plants and not grid.has_pots and not grid.sure:
        return []
    regions = layout.regions or regions_of(grid)
    homes = _in_regions(plants, regions) if layout.regions else _in_grid(plants, grid)
    members = collections.defaultdict(list)
    for plant, home in zip(plants, homes, strict=True):
        members[home].append(plant)
    raised = {region[:2]: [] if grid.sure else [flags.UNCERTAIN_POSITION] for region in regions}
    for home in () if layout.regions else members.keys() - raised.keys():
        if home and any(flags.is_rival(each.plant, plants[0].plant) for each in members[home]):
            if layout.grid and not grid.sure:
                raised = {place: [flags.OFF_GRID, flags.UNCERTAIN_POSITION] for place in raised}
                break
            # A neighbouring tray's plant, or a stray, is not passed over in silence.
            row, col = np.clip(home, 1, grid.size[::-1]).tolist()
            raised[row, col].append(flags.SEVERAL)

    def pot(region: Region) -> Pot:
        middle = region.x + region.width / 2, region.y + region.height / 2
        own = members[region[:2]] or _overlooked(model, image, region, plants)
        if own or (0 <= middle[0] < image.shape[1] and 0 <= middle[1] < image.shape[0]):
            made = _of_pot(image, own)
            made = dataclasses.replace(made, flags=(*made.flags, *raised[region[:2]]))
            return Pot(region, calibrated(model, made))
        reasons = tuple(f for f in flags.MEANINGS if f in (*raised[region[:2]], flags.CUT_OFF))
        return Pot(region, Prediction(0.0, flags=reasons, withheld=True))

    return [pot(region) for region in regions]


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


def _in_regions(plants: Sequence[CountedPlant], regions: Sequence[Region]) -> Homes:
    def home(plant: Plant) -> tuple[int, int] | None:
        inside = (
            r for r in regions if 0 <= plant.x - r.x < r.width and 0 <= plant.y - r.y < r.height
        )
        return next((region[:2] for region in inside), None)

    return [home(each.plant) for each in plants]


def _in_grid(plants: Sequence[CountedPlant], grid: Grid) -> Homes:
    cells = grid.lattice.cells(np.reshape([each.plant[:2] for each in plants], (-1, 2)))
    return [(row, col) for col, row in (cells - grid.window[:1] + 1).tolist()]


def _overlooked(
    model: Model, image: Image, pot: Region, known: Sequence[CountedPlant]
) -> list[CountedPlant]:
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
    return [CountedPlant(*seen, made)] if evidence(seen, made) >= LEAST_EVIDENCE else []


def _of_pot(image: Image, plants: Sequence[CountedPlant]) -> Prediction:
    if not plants:
        return Prediction(0.0, np.zeros((0, 2)), np.zeros(0), deviation=0.0)
    main = max(plants, key=lambda each: each.score * each.plant.radius)
    has_rival = any(flags.is_rival(each.plant, main.plant) for each in plants if each is not main)
    return flags.of_plant(main.prediction, main.plant, image.shape, has_rival=has_rival)
