"""The rows of a results folder that the user has checked, and no others."""

import logging
import posixpath
from pathlib import Path

import cv2
import numpy as np

from leafjax.data.dataset import Sample
from leafjax.data.textures import SUBPIXEL_BITS, fixed_point
from leafjax.errors import LeafjaxError
from leafjax.io.arrays import OUTSIDE
from leafjax.io.corrections import Correction, Corrections, read_corrections
from leafjax.io.geo.ground import read_ground
from leafjax.io.images import encode_png
from leafjax.io.origins import photos_of, read_origins
from leafjax.io.photos import Photo, short_digests
from leafjax.io.results_tables import read_places
from leafjax.io.views import read_view

log = logging.getLogger(__name__)


def read_checked(results: Path, images: Path | None) -> list[Sample]:
    origins = read_origins(results)
    photos = photos_of(origins.model_copy(update={"images": [images]}) if images else origins)
    digests = short_digests(photos)
    corrections = Corrections(read_corrections(results), digests)
    by_digest = {digest: photos[name] for name, digest in digests.items()}
    lines = filter(None, map(corrections.standing, read_places(results, digests)))
    checked = [line for line in lines if line.state != "excluded"]
    if lost := sum(line.photo not in by_digest for line in checked):
        log.warning("Left out %d checked rows whose photos have changed or gone", lost)
    if lost == len(checked):
        raise LeafjaxError(f"Nothing is checked in {results}. Check some photos in leafjax review.")
    return [
        _sample(line, by_digest[line.photo], results.name)
        for line in checked
        if line.photo in by_digest
    ]


def _sample(line: Correction, photo: Photo, set_name: str) -> Sample:
    if isinstance(photo, Path) and not (line.outline or line.rectangle):
        return Sample(line.image, photo, set_name, len(line.points), line.dots)
    view = read_view(photo, line.place)
    view = view.within(np.array(line.rectangle)) if line.rectangle else view
    image, points = view.image.copy(), view.placed(line.dots)
    name, plant = f"{line.image} {line.plot}" if line.plot else line.image, None
    if line.plot is not None:  # what lies beside the plot has no dots
        inside, edge = np.zeros(image.shape[:2], np.uint8), view.placed(np.array(line.outline))
        cv2.fillPoly(inside, [fixed_point(edge)], (1,), cv2.LINE_8, SUBPIXEL_BITS)
        image[inside == 0] = OUTSIDE
    elif line.row is not None:
        name = f"{line.image} {line.row}-{line.col}"
        plant = f"{posixpath.dirname(line.image)} {line.row}-{line.col}"
    points = np.clip(points, 0, [image.shape[1::-1]])
    facts = encode_png(image), set_name, len(points), points
    ground = None if view.resolution else read_ground(photo)
    resolution = ground.resolution if ground else view.resolution
    return Sample(name, *facts, resolution=resolution, plant=plant)
