"""What the review page asks for, done by the same functions as on the command line."""

import dataclasses
import functools
import math
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import leafjax
from leafjax.errors import LeafjaxError
from leafjax.io.arrays import Image, Points
from leafjax.io.files import write_csv, write_json
from leafjax.io.origins import Origins
from leafjax.io.run_record import read_json
from leafjax.io.views import View, read_view
from leafjax.layouts.trays.regions import Region, regions_between
from leafjax.results.traits import leaves_of
from leafjax.reviewing.session import Session

if TYPE_CHECKING:
    from leafjax.models.counter import Model

MODELS_FOLDER = "models"
_VIEWS = 8
_FIRST = "0/options.json"
"""Those of the first count that later models do without."""
_MINUTES_TO_LEARN = {True: 0.4, False: 1.0}
"""By whether the photos are known to be of a field."""


class Recounts:
    """JAX is imported only when one is needed, so the page does not wait for it."""

    def __init__(self, session: Session, origins: Origins, model: str | None) -> None:
        """`model` overrules the one that counted."""
        self._session, self._origins, self._given = session, origins, model
        self._models = session.folder.absolute() / MODELS_FOLDER

    @functools.cached_property
    def _source(self) -> str | Path:
        from leafjax.models.folder import BUNDLED, MODEL_FOLDER, digest

        if self._given is not None:
            return self._given
        stated = self._session.run["model"]
        near = self._session.folder / MODEL_FOLDER, *self._learned()
        for folder in filter(None, (self._origins.model, *near, BUNDLED / stated["name"])):
            if folder.is_dir() and digest(_loaded(folder)) == stated["sha256"]:
                return folder
        raise LeafjaxError(
            f"The model {stated['name']} that counted these photos has moved or changed. "
            "Start again with --model, which also counts the unchecked ones anew."
        )

    def _learned(self) -> list[Path]:
        """Oldest first. The first is a copy of the one that the review began with."""
        numbered = (path.parent for path in self._models.glob("*/model.json"))
        return sorted((p for p in numbered if p.name.isdecimal()), key=lambda p: int(p.name))

    def update(self, **changes: Any) -> None:
        run, origins = self._session.run, self._origins
        kept = ("scale",) if run.get("plots") else ("scale", "masks", "resolution", "min_leaf")
        options = {name: run[name] for name in kept if run.get(name)}
        if run.get("plots") and not (origins.plots and origins.plots.exists()):
            raise LeafjaxError("Cannot find the file of plots. Start again with --plots FILE.")
        options |= {"model": changes.get("model") or self._source, "plots": origins.plots}
        with tempfile.TemporaryDirectory() as scratch:
            tray = _tray(changes.pop("tray", run.get("tray")), Path(scratch))
            leafjax.count(origins.images, self._session.folder, tray=tray, **options | changes)
        self._source = options["model"]
        self._session.reload()

    def set_resolution(self, resolution: float) -> None:
        self.update(resolution=resolution)

    def set_grid(self, corners: Points, rows: int, columns: int) -> None:
        self.update(tray={"regions": regions_between(corners, rows, columns)})

    def learn(self) -> None:
        self.update()  # which also notes where the photos are
        is_field = _loaded(self._source).counter.counts_fields
        leafjax.train(
            self._session.folder,
            out := self._next_folder(),
            kind="field" if is_field else "plant" if self._session.unit == "pot" else None,
            minutes=_MINUTES_TO_LEARN[is_field],
        )
        self._adopt(out)

    def count_like(self, view: View, point: Points) -> None:
        """AutoCount, fitted to this view and some others, with the point as its example."""
        from leafjax.models.folder import save_model

        rows = list(self._session.rows.values())
        some = [row for row in rows[:: math.ceil(len(rows) / _VIEWS)] if row.cells["count"]]
        views = [view, *(read_view(self._session.photo_of(row), row.place) for row in some)]
        ((x, y),) = view.placed(point).tolist()
        model = leafjax.autocount([each.image for each in views], examples=[(x, y)]).model
        counter = model.counter.override({"resolution": view.resolution})
        save_model(dataclasses.replace(model, counter=counter), out := self._next_folder())
        self._adopt(out)

    def _next_folder(self) -> Path:
        from leafjax.models.folder import save_model

        if not self._learned():
            write_json(self._models / _FIRST, {"scale": self._session.run.get("scale")})
            save_model(_loaded(self._source), self._models / "0")
        taken = (int(path.name) for path in self._models.iterdir() if path.name.isdecimal())
        return self._models / str(max(taken) + 1)

    def _adopt(self, model: Path) -> None:
        """It works at these photos' own scale, and may have no outlines."""
        unfit = {} if _loaded(model).counter.gives_outlines else {"masks": False, "min_leaf": None}
        self.update(model=model, scale=None, **unfit)

    def _before(self) -> Path | None:
        name, learned = self._session.run["model"]["name"], self._learned()
        earlier = [p for p in learned if name.isdecimal() and int(p.name) < int(name)]
        return earlier[-1] if earlier else None

    def can_go_back(self) -> bool:
        return self._before() is not None

    def go_back(self) -> None:
        if (model := self._before()) is None:
            raise LeafjaxError("There is no earlier model.")
        self.update(
            model=model,
            scale=read_json(self._models / _FIRST).get("scale") if model.name == "0" else None,
        )

    def outlines(self, image: Image, points: Points) -> list[Points]:
        model = _loaded(self._source)
        search = model.counter.plant_search(model.variables)
        if search is None or (found := search.outlines_of(image, points)) is None:
            return []
        leaves = leaves_of(found, len(points))
        return [np.add(edge[:, 0], 0.5) for leaf in leaves for edge in leaf.contours]


@functools.lru_cache(2)
def _loaded(source: str | Path) -> "Model":
    return leafjax.load_model(source)


def _tray(layout: dict[str, Any] | None, scratch: Path) -> bool | Path | tuple[int, int]:
    """As `count` was given it."""
    if not layout or not layout["regions"]:
        return bool(layout) and (tuple(layout["grid"]) if layout and layout["grid"] else True)
    write_csv(scratch / "regions.csv", [Region._fields, *layout["regions"]])
    return scratch / "regions.csv"
