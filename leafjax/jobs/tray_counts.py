"""Counting a run's tray photos: each is surveyed, the grids are settled, and pots are counted."""

import json
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from leafjax.io.arrays import Image
from leafjax.jobs.output import Output
from leafjax.jobs.photo_counts import Counted, each_photo
from leafjax.layouts.trays.grids import Grid
from leafjax.layouts.trays.pot_counts import TraySurvey, count_pots, survey_tray
from leafjax.layouts.trays.regions import Layout, Region
from leafjax.layouts.trays.shared_grid import off_regions, share_grids
from leafjax.models import flags
from leafjax.models.counter import Model, PlantSearch
from leafjax.models.predict import Decoded
from leafjax.models.prediction import Prediction
from leafjax.report.pictures import picture
from leafjax.report.tray_maps import TrayMap, tray_map, tray_picture
from leafjax.results.rows import CountRow


class CountedTray(NamedTuple):
    pots: list[tuple[Region | None, Counted]]
    """One with no region if nothing shows where the pots are."""
    size: tuple[int, int]
    jpeg: bytes | None


def count_trays(output: Output, model: Model, search: PlantSearch, layout: Layout) -> list[TrayMap]:
    """Returns the trays for the report, the doubtful ones first."""

    def survey(batch: Mapping[str, Decoded]) -> Iterator[TraySurvey]:
        return (survey_tray(search, image, layout) for image, _ in batch.values())

    surveyed = dict(each_photo(output, output.digests, TraySurvey, survey))
    surveys = {name: each for name, each in surveyed.items() if isinstance(each, TraySurvey)}
    grids = dict(zip(surveys, _settled(list(surveys.values()), layout), strict=True))

    def finished(image: Image, pot: Region | None, made: Prediction) -> Counted:
        if output.folder is None or made.withheld:
            return Counted(made.without_maps())
        shown = picture(image, made.points, made.flags, field=False, pot=pot)
        return Counted(made.without_maps(), shown)

    def count(batch: Mapping[str, Decoded]) -> Iterator[CountedTray]:
        for name, (image, _) in batch.items():
            found = count_pots(search, image, surveys[name].plants, grids[name], layout)
            pots = [(pot, finished(image, pot, model.calibrated(made))) for pot, made in found]
            nothing = Prediction(0.0, flags=(flags.NO_PLANT,))
            yield CountedTray(
                [*pots] or [(None, finished(image, None, nothing))],
                (image.shape[1], image.shape[0]),
                tray_picture(image) if output.folder else None,
            )

    # The journal gives a photo's pots again only for the same grid.
    digests = {
        name: output.digests[name] + json.dumps(grid[:3], default=np.ndarray.tolist).encode()
        for name, grid in grids.items()
    }
    counted, maps = each_photo(output, digests, CountedTray, count), list[TrayMap]()
    for name, first in surveyed.items():
        if isinstance(tray := first if isinstance(first, CountRow) else next(counted)[1], CountRow):
            output.add(tray, None)
            continue
        rows = [CountRow(name, c.prediction, *(pot[:2] if pot else ())) for pot, c in tray.pots]
        for row, (_, each) in zip(rows, tray.pots, strict=True):
            output.add(row, each.picture)
        if tray.jpeg and (source := output.source_of(tray.jpeg, f"tray{len(maps)}")):
            regions = [pot for pot, _ in tray.pots if pot]
            steps = np.eye(2) if layout.regions else grids[name].lattice.steps
            maps.append(tray_map(name, source, tray.size, rows, regions, steps))
    return sorted(maps, key=lambda tray: not tray.doubts)


def _settled(surveys: list[TraySurvey], layout: Layout) -> list[Grid]:
    grids, landmarks = [each.grid for each in surveys], [each.landmarks for each in surveys]
    if not layout.regions:
        return share_grids(grids, landmarks, layout.grid)
    centres = [np.reshape([p.circle[:2] for p in each.plants], (-1, 2)) for each in surveys]
    moved = off_regions(layout.regions, grids, centres, landmarks)
    return [grid._replace(sure=n not in moved) for n, grid in enumerate(grids)]
