"""Every plant of a tray, counted where it stands."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leafjax.data.geometry import Circle, rescale
from leafjax.io.arrays import Image
from leafjax.iteration import grouped
from leafjax.layouts.trays.grids import Grid, find_grid
from leafjax.layouts.trays.lattice import cells_in
from leafjax.layouts.trays.pots import backdrop_of
from leafjax.layouts.trays.regions import MOST_POTS, Layout, Region
from leafjax.layouts.trays.registration import Landmarks, find_landmarks
from leafjax.models import flags
from leafjax.models.counter import FoundPlant, PlantSearch
from leafjax.models.prediction import Prediction

_SIDE, _LEAST_POT_SIDE = 768, 40
"""The pixels at which a tray is located."""


class Pot(NamedTuple):
    region: Region
    prediction: Prediction


class TraySurvey(NamedTuple):
    """What one photo shows by itself."""

    plants: list[FoundPlant]
    grid: Grid
    landmarks: Landmarks


def survey_tray(search: PlantSearch, image: Image, layout: Layout) -> TraySurvey:
    plants = search.all_plants(image, MOST_POTS)
    return TraySurvey(plants, *locate_tray(image, [each.circle for each in plants], layout))


def locate_tray(image: Image, plants: Sequence[Circle], layout: Layout) -> tuple[Grid, Landmarks]:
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
    search: PlantSearch, image: Image, plants: Sequence[FoundPlant], grid: Grid, layout: Layout
) -> list[Pot]:
    """Row by row. Empty if no plant is found and nothing says where the pots are."""
    if layout == Layout() and not plants and not grid.has_pots and not grid.sure:
        return []
    regions = layout.regions or regions_of(grid)
    homes = _in_regions(plants, regions) if layout.regions else _in_grid(plants, grid)
    members = grouped(zip(homes, plants, strict=True))
    raised = {region[:2]: [] if grid.sure else [flags.UNCERTAIN_POSITION] for region in regions}
    for home in () if layout.regions else members.keys() - raised.keys():
        if home and any(search.is_rival(each.circle, plants[0].circle) for each in members[home]):
            if layout.grid and not grid.sure:
                raised = {place: [flags.OFF_GRID, flags.UNCERTAIN_POSITION] for place in raised}
                break
            # A neighbouring tray's plant, or a stray, is not passed over in silence.
            row, col = np.clip(home, 1, grid.size[::-1]).tolist()
            raised[row, col].append(flags.SEVERAL)

    # Before a pot is called empty, it is searched alone.
    empty = [region for region in regions if region[:2] not in members]
    overlooked = search.overlooked(image, [region[2:] for region in empty], plants)
    members.update(zip((region[:2] for region in empty), overlooked, strict=True))

    def count(region: Region) -> Prediction:
        own, x, y = members[region[:2]], region.x + region.width / 2, region.y + region.height / 2
        if own or (0 <= x < image.shape[1] and 0 <= y < image.shape[0]):
            return search.of_pot(image, own)
        return Prediction.without_count(flags.CUT_OFF)

    return [Pot(region, count(region).flagged(*raised[region[:2]])) for region in regions]


Homes = list[tuple[int, int] | None]
"""The (row, col) of each plant."""


def _in_regions(plants: Sequence[FoundPlant], regions: Sequence[Region]) -> Homes:
    def home(plant: Circle) -> tuple[int, int] | None:
        inside = (
            r for r in regions if 0 <= plant.x - r.x < r.width and 0 <= plant.y - r.y < r.height
        )
        return next((region[:2] for region in inside), None)

    return [home(each.circle) for each in plants]


def _in_grid(plants: Sequence[FoundPlant], grid: Grid) -> Homes:
    cells = grid.lattice.cells(np.reshape([each.circle[:2] for each in plants], (-1, 2)))
    return [(row, col) for col, row in (cells - grid.window[:1] + 1).tolist()]
