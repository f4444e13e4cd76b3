"""Counting the pots of a run's tray photos."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from leafjax.counting import flags
from leafjax.counting.prediction import Prediction
from leafjax.counting.rows import Counted, counted
from leafjax.counting.trays import count_tray
from leafjax.data.photos import Photo
from leafjax.data.regions import Layout, Region
from leafjax.data.sample import Image
from leafjax.models.folder import Model
from leafjax.report.pictures import picture
from leafjax.report.trays import tray_maps
from leafjax.tasks.output import Output
from leafjax.tasks.photo_counts import Piece, add_piece, each_photo


def count_trays(
    output: Output, photos: Mapping[str, Photo], model: Model, layout: Layout
) -> dict[str, Any]:
    """Returns the report's sections."""

    def piece(image: Image, pot: Region | None, made: Prediction) -> Piece:
        row = counted("", made)
        row = row if pot is None else dataclasses.replace(row, row=pot.row, col=pot.col)
        shown = output.folder and picture(image, row, field=False, pot=pot)
        return {"row": vars(row), "picture": shown, "mask": None}

    def work(_: Photo, image: Image) -> list[Piece]:
        pieces = [piece(image, *pot) for pot in count_tray(model, image, layout)]
        return pieces or [piece(image, None, Prediction(0.0, flags=(flags.NO_PLANT,)))]

    for name, outcome in each_photo(output, photos, work):
        if isinstance(outcome, Counted):
            output.add(outcome, None)
            continue
        for each in outcome:
            add_piece(output, name, each)
    return {"trays": tray_maps(output.rows)}
