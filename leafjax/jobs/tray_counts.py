"""Counting a run's tray photos: each is surveyed, the grids are settled, and pots are counted."""

import dataclasses
import json
import zlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from leafjax.io.arrays import Image
from leafjax.io.masks import encode_labels
from leafjax.jobs.measuring import Counted, Mask, Measured, Measuring, corrected
from leafjax.jobs.output import Output
from leafjax.jobs.photo_counts import each_photo
from leafjax.layouts.trays.grids import Grid
from leafjax.layouts.trays.overlaps import labels_of_photo, without_overlaps
from leafjax.layouts.trays.pot_counts import TraySurvey, count_pots, survey_tray
from leafjax.layouts.trays.regions import Layout, Region
from leafjax.layouts.trays.shared_grid import off_regions, share_grids
from leafjax.models import flags
from leafjax.models.counter import FoundPlant, Model, PlantSearch
from leafjax.models.predict import Decoded
from leafjax.models.prediction import NO_LEAVES, Outlines, Prediction
from leafjax.report.leaf_drawings import leaf_drawing
from leafjax.report.pictures import picture
from leafjax.report.tray_maps import TrayMap, tray_map, tray_picture
from leafjax.results.rows import CountRow

_FINE_PEN = 0.6


class PackedOutlines(NamedTuple):
    labels: bytes
    dtype: str
    shape: tuple[int, ...]
    left: int
    top: int


class Surveyed(NamedTuple):
    """Every photo's survey waits for the grids, so its outlines are kept apart, and small."""

    survey: TraySurvey
    outlines: list[PackedOutlines | None]
    """Of each plant."""


class CountedTray(NamedTuple):
    pots: list[tuple[Region | None, Counted]]
    """One with no region if nothing shows where the pots are."""
    size: tuple[int, int]
    jpeg: bytes | None = None
    drawing: bytes | None = None
    mask: Mask | None = None


def count_trays(
    output: Output, model: Model, search: PlantSearch, layout: Layout, measuring: Measuring
) -> list[TrayMap]:
    """Returns the trays for the report, the doubtful ones first."""

    def survey(batch: Mapping[str, Decoded]) -> Iterator[Surveyed]:
        return (_packed(survey_tray(search, image, layout)) for image, _ in batch.values())

    surveyed: dict[str, Surveyed | CountRow] = {}
    for name, each in each_photo(output, output.digests, Surveyed, survey):
        if isinstance(each, Surveyed) and output.digests[name]:
            each.outlines.clear()  # the journal has them
        surveyed[name] = each
    surveys = {name: each for name, each in surveyed.items() if isinstance(each, Surveyed)}
    settled = _settled([each.survey for each in surveys.values()], layout)
    grids = dict(zip(surveys, settled, strict=True))

    def finished(image: Image, pot: Region | None, plant: Measured) -> Counted:
        if output.folder is None or (made := plant.prediction).withheld:
            return plant.counted()
        return plant.counted(
            picture(
                image,
                made.points,
                made.flags,
                field=False,
                pot=pot,
                outlines=made.outlines,
                leaves=plant.leaves,
            )
        )

    def count_tray(name: str, photo: Decoded) -> CountedTray:
        image, ground, size = photo.image, measuring.ground(photo.ground), photo.image.shape[1::-1]
        plants = _unpacked(output.recall(Surveyed, output.digests[name]) or surveys[name])
        found = count_pots(search, image, plants, grids[name], layout)
        outlines = NO_LEAVES if model.counter.gives_outlines else None
        nothing = Prediction(0.0, flags=(flags.NO_PLANT,), outlines=outlines)
        made = [model.calibrated(pot.prediction) for pot in found] or [nothing]
        regions: list[Region | None] = [pot.region for pot in found] or [None]
        checks = [
            output.check_of(name, r.row, r.col, None, r.corners) if r else output.check_of(name)
            for r in regions
        ]
        made = without_overlaps(
            [corrected(model, image, *pair) for pair in zip(made, checks, strict=True)]
        )
        measured = [
            measuring.measure(image, ground, each, is_checked=bool(check))
            for each, check in zip(made, checks, strict=True)
        ]
        pots = [(r, finished(image, r, own)) for r, own in zip(regions, measured, strict=True)]
        if output.folder is None:
            return CountedTray(pots, size)
        leaves, mask = [leaf for own in measured for leaf in own.leaves], None
        if measuring.masks:
            labels = labels_of_photo([own.prediction for own in measured], image.shape)
            mask = encode_labels(labels, image.shape)
        drawing = leaf_drawing(leaves, (0, 0, *size), pen=_FINE_PEN)
        return CountedTray(pots, size, tray_picture(image), drawing, mask)

    def count(batch: Mapping[str, Decoded]) -> Iterator[CountedTray]:
        return (count_tray(name, photo) for name, photo in batch.items())

    # The journal gives a photo's pots again only for the same grid.
    digests = {
        name: output.digest_as_checked(name)
        + json.dumps(grid[:3], default=np.ndarray.tolist).encode()
        for name, grid in grids.items()
    }
    counted, maps = each_photo(output, digests, CountedTray, count), list[TrayMap]()
    for name, first in surveyed.items():
        if isinstance(tray := first if isinstance(first, CountRow) else next(counted)[1], CountRow):
            output.add(tray, None)
            continue
        rows = [own.row(name, pot) for pot, own in tray.pots]
        for row, (_, own) in zip(rows, tray.pots, strict=True):
            output.add(row, own.picture)
        output.add_mask(name, tray.mask)
        if source := output.source_of(tray.jpeg, f"tray{len(maps)}"):
            regions = [pot for pot, _ in tray.pots if pot]
            steps = np.eye(2) if layout.regions else grids[name].lattice.steps
            drawing = output.source_of(tray.drawing, f"tray{len(maps)}", "svg")
            drawn = tray_map(name, source, tray.size, rows, regions, steps)
            maps.append(drawn._replace(drawing=drawing))
    return sorted(maps, key=lambda tray: not tray.doubts)


def _packed(survey: TraySurvey) -> Surveyed:
    def pack(outlines: Outlines) -> PackedOutlines:
        labels, left, top = outlines
        content = zlib.compress(labels.tobytes(), level=1)
        return PackedOutlines(content, labels.dtype.name, labels.shape, left, top)

    own = (plant.prediction.outlines for plant in survey.plants)
    bare = [_with_outlines(plant, None) for plant in survey.plants]
    return Surveyed(survey._replace(plants=bare), [pack(each) if each else None for each in own])


def _unpacked(surveyed: Surveyed) -> list[FoundPlant]:
    def unpack(packed: PackedOutlines) -> Outlines:
        labels = np.frombuffer(zlib.decompress(packed.labels), packed.dtype)
        return Outlines(labels.reshape(packed.shape), packed.left, packed.top)

    pairs = zip(surveyed.survey.plants, surveyed.outlines, strict=True)
    return [_with_outlines(plant, unpack(packed) if packed else None) for plant, packed in pairs]


def _with_outlines(plant: FoundPlant, outlines: Outlines | None) -> FoundPlant:
    return plant._replace(prediction=dataclasses.replace(plant.prediction, outlines=outlines))


def _settled(surveys: list[TraySurvey], layout: Layout) -> list[Grid]:
    grids, landmarks = [each.grid for each in surveys], [each.landmarks for each in surveys]
    if not layout.regions:
        return share_grids(grids, landmarks, layout.grid)
    centres = [np.reshape([p.circle[:2] for p in each.plants], (-1, 2)) for each in surveys]
    moved = off_regions(layout.regions, grids, centres, landmarks)
    return [grid._replace(sure=n not in moved) for n, grid in enumerate(grids)]
