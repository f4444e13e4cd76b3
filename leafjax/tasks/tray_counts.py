"""Counting a run's tray photos: each is surveyed, the grids are settled, and pots are counted."""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from leafjax.counting import flags
from leafjax.counting.grids import Grid
from leafjax.counting.lattice import Lattice
from leafjax.counting.prediction import Prediction
from leafjax.counting.registration import Landmarks
from leafjax.counting.rows import Counted, counted
from leafjax.counting.tray_series import off_regions, share_grids
from leafjax.counting.trays import CountedPlant, Survey, count_pots, survey_tray
from leafjax.data.photos import Photo
from leafjax.data.regions import Layout, Region
from leafjax.data.sample import Image
from leafjax.data.views import Plant
from leafjax.models.folder import Model
from leafjax.report.pictures import picture
from leafjax.report.trays import TrayMap, tray_map, tray_picture
from leafjax.tasks.output import Output
from leafjax.tasks.photo_counts import Piece, add_piece, each_photo


def count_trays(
    output: Output, photos: Mapping[str, Photo], model: Model, layout: Layout
) -> dict[str, Any]:
    """Returns the report's sections."""
    failed, surveys = {}, {}
    for name, outcome in each_photo(
        output, photos, lambda _, image: _packed(survey_tray(model, image, layout))
    ):
        if isinstance(outcome, Counted):
            failed[name] = outcome
        else:
            surveys[name] = _unpacked(outcome)
    grids = dict(zip(surveys, _settled(list(surveys.values()), layout), strict=True))

    def piece(image: Image, pot: Region | None, made: Prediction) -> Piece:
        row = counted("", made)
        row = row if pot is None else dataclasses.replace(row, row=pot.row, col=pot.col)
        is_shown = output.folder and not made.withheld
        shown = picture(image, row, field=False, pot=pot) if is_shown else None
        return {"row": vars(row), "picture": shown, "mask": None}

    def work(name: str, image: Image) -> dict[str, Any]:
        pots = count_pots(model, image, surveys[name].plants, grids[name], layout)
        pieces = [piece(image, *pot) for pot in pots]
        return {
            "pieces": pieces or [piece(image, None, Prediction(0.0, flags=(flags.NO_PLANT,)))],
            "regions": [pot.region for pot in pots],
            "size": image.shape[1::-1],
            "jpeg": output.folder and tray_picture(image),
        }

    def grid_of(name: str) -> bytes:
        """So that the journal gives a photo's pots again only for the same grid."""
        return json.dumps(grids[name][:3], default=np.ndarray.tolist).encode()

    maps: list[TrayMap] = []
    outcomes = each_photo(output, {name: photos[name] for name in surveys}, work, grid_of)
    for name in photos:
        tray = failed[name] if name in failed else next(outcomes)[1]
        if isinstance(tray, Counted):
            output.add(tray, None)
            continue
        rows = [add_piece(output, name, each) for each in tray["pieces"]]
        if source := output.source_of(tray["jpeg"], f"tray{len(maps)}"):
            regions = [Region(*each) for each in tray["regions"]]
            steps = np.eye(2) if layout.regions else grids[name].lattice.steps
            maps.append(tray_map(name, source, tray["size"], rows, regions, steps))
    return {"trays": sorted(maps, key=lambda tray: not tray.doubts)}


def _settled(surveys: list[Survey], layout: Layout) -> list[Grid]:
    grids, landmarks = [each.grid for each in surveys], [each.landmarks for each in surveys]
    if not layout.regions:
        return share_grids(grids, landmarks, layout.grid)
    centres = [np.reshape([p.plant[:2] for p in each.plants], (-1, 2)) for each in surveys]
    moved = off_regions(layout.regions, grids, centres, landmarks)
    return [grid._replace(sure=n not in moved) for n, grid in enumerate(grids)]


def _packed(survey: Survey) -> dict[str, Any]:
    """In types that the journal can keep."""
    return {
        "plants": [(plant, score, vars(made)) for plant, score, made in survey.plants],
        "grid": survey.grid,
        "points": survey.landmarks.points,
        "descriptors": survey.landmarks.descriptors.tobytes(),
    }


def _unpacked(packed: dict[str, Any]) -> Survey:
    plants = [
        CountedPlant(Plant(*plant), score, Prediction(**made))
        for plant, score, made in packed["plants"]
    ]
    lattice, *rest = packed["grid"]
    descriptors = np.frombuffer(packed["descriptors"], np.uint8).reshape(-1, 32)
    return Survey(plants, Grid(Lattice(*lattice), *rest), Landmarks(packed["points"], descriptors))
