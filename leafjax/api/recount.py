"""Keeping the results under review up to date, by the same function as on the command line."""

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

import leafjax
from leafjax.errors import LeafjaxError
from leafjax.io.arrays import Image, Points
from leafjax.io.corrections import Place
from leafjax.io.geo.ground import Ground
from leafjax.io.views import read_view
from leafjax.layouts.trays.regions import Layout, Region, regions_between
from leafjax.results.traits import leaves_of
from leafjax.reviewing.rows import Row
from leafjax.reviewing.session import Session

if TYPE_CHECKING:
    from leafjax.models.counter import Model

MODELS_FOLDER = "models"


class Recounts:
    """JAX is imported only when one is needed, so the page does not wait for it."""

    def __init__(self, session: Session, model: str | None) -> None:
        """`model` overrules the one that counted."""
        self._session, self._given = session, model
        self._changes: dict[str, Any] = {}
        """Of the options of `count`, which the next update brings into the tables."""

    @property
    def is_behind(self) -> bool:
        return bool(self._changes) or self._session.is_behind

    @property
    def has_newer_model(self) -> bool:
        return "model" in self._changes

    @property
    def model_name(self) -> str:
        newer = self._changes.get("model")
        return newer.name if newer else self._session.run["model"]["name"]

    @property
    def model(self) -> "Model":
        return loaded(self._changes.get("model") or self._source)

    @functools.cached_property
    def _source(self) -> str | Path:
        from leafjax.models.folder import BUNDLED, MODEL_FOLDER, digest

        if self._given is not None:
            return self._given
        stated, results = self._session.run["model"], self._session.folder.absolute()
        near = results / MODEL_FOLDER, results / MODELS_FOLDER / stated["name"]
        for folder in filter(None, (self._session.origins.model, *near, BUNDLED / stated["name"])):
            if folder.is_dir() and digest(loaded(folder)) == stated["sha256"]:
                return folder
        raise LeafjaxError(
            f"The model {stated['name']} that counted these photos has moved or changed. "
            "Start again with --model, which also counts the unchecked ones anew."
        )

    def update(self, progress: Callable[[int], object]) -> None:
        run, origins, changes = self._session.run, self._session.origins, self._changes
        kept = ("scale",) if run.get("plots") else ("scale", "masks", "resolution", "min_leaf")
        options = {name: run[name] for name in kept if run.get(name)}
        try:
            if run.get("plots") and not (origins.plots and origins.plots.exists()):
                raise LeafjaxError("Cannot find the file of plots. Start again with --plots FILE.")
            options |= {"tray": _layout(run.get("tray")), "plots": origins.plots} | changes
            options["model"] = changes.get("model") or self._source
            leafjax.count(origins.images, self._session.folder, progress=progress, **options)
        except (LeafjaxError, OSError):
            self._change({})  # or the corrections could never get into the tables
            raise
        self._source = options["model"]
        self._session.reload()
        self._changes = {}

    def _change(self, changes: dict[str, Any]) -> None:
        self._changes = changes
        self._session.generation += 1

    def set_resolution(self, resolution: float) -> None:
        self._change(self._changes | {"resolution": resolution})

    def set_grid(self, corners: Points, rows: int, columns: int) -> None:
        regions = tuple(regions_between(corners, rows, columns))
        self._change(self._changes | {"tray": Layout(regions=regions)})

    def set_model(self, folder: Path, scale: float | None = None) -> None:
        unfit = {} if loaded(folder).counter.gives_outlines else {"masks": False, "min_leaf": None}
        self._change(self._changes | {"model": folder, "scale": scale} | unfit)

    def newer_count(self, row: Row) -> Row | None:
        """A field takes long to count again, so the row in view does not wait for the others."""
        changes = self._changes
        if "model" not in changes or not loaded(changes["model"]).counter.counts_fields:
            return None
        return _counted(changes["model"], changes["scale"], self._session, row.place)

    def outlines(self, image: Image, points: Points) -> list[Points]:
        model = self.model
        search = model.counter.plant_search(model.variables)
        if search is None or (found := search.outlines_of(image, points)) is None:
            return []
        leaves = leaves_of(found, len(points))
        return [np.add(edge[:, 0], 0.5) for leaf in leaves for edge in leaf.contours]


@functools.lru_cache(2)
def loaded(source: str | Path) -> "Model":
    return leafjax.load_model(source)


@functools.lru_cache(16)
def _counted(model: Path, zoom: float | None, session: Session, place: Place) -> Row:
    from leafjax.models.predict import Decoded, decode, predict_decoded

    photo = session.photo_of(place)
    if not place.outline:
        return Row.of_prediction(place, predict_decoded(loaded(model), [decode(photo)], zoom)[0])
    view = read_view(photo, place)
    ground = Ground(view.resolution) if view.resolution else None
    (made,) = predict_decoded(loaded(model), [Decoded(view.image, ground)], zoom)
    row, edge = Row.of_prediction(place, made), np.array(place.outline, np.float32)
    points = np.reshape(row.points, (-1, 2)) / view.zoom[None] + view.corner[None]
    inside = [
        (x, y, 1) for x, y in points.tolist() if cv2.pointPolygonTest(edge, (x, y), False) >= 0
    ]
    return dataclasses.replace(row, count=len(inside), interval=None, marks=inside)


def _layout(stored: dict[str, Any] | None) -> Layout | bool:
    """From run.json."""
    if not stored:
        return False
    grid, regions = stored["grid"], stored["regions"]
    return Layout(grid and tuple(grid), tuple(Region(*each) for each in regions))
