"""The models that a review makes: from the checked rows, or by AutoCount. All are kept."""

import dataclasses
import functools
import math
from pathlib import Path
from typing import TYPE_CHECKING

import leafjax
from leafjax.api.recount import MODELS_FOLDER, Recounts
from leafjax.errors import LeafjaxError
from leafjax.io.arrays import Image, Points
from leafjax.io.files import write_json
from leafjax.io.origins import note_origins
from leafjax.io.run_record import read_json
from leafjax.io.views import View, read_view
from leafjax.reviewing.session import Session

if TYPE_CHECKING:
    from leafjax.api.autocount import Candidates
    from leafjax.models.counter import Model
    from leafjax.models.features import FeatureMemory

_VIEWS = 8
_FIRST = "0/options.json"
"""Those of the first count that later models do without."""
_MINUTES_FOR_A_FIELD, _MINUTES_OTHERWISE = 0.4, 1.0


class Lessons:
    def __init__(self, session: Session, recounts: Recounts) -> None:
        self._session, self._recounts = session, recounts
        self._models = session.folder.absolute() / MODELS_FOLDER
        self._found: Candidates | None = None
        self._resolution: float | None = None
        """Of the views that they were found in."""
        self.searches = 0

    @functools.cached_property
    def _memory(self) -> "FeatureMemory":
        from leafjax.models.features import FeatureMemory

        return FeatureMemory()

    def learn(self) -> None:
        from leafjax.evaluation.skill import FEWEST_OBJECTS  # SciPy is slow to import

        origins = self._session.origins
        note_origins(self._session.folder, origins.images, origins.model, origins.plots)
        is_field = self._recounts.model.counter.counts_fields
        if is_field and (dots := self._session.dots_checked()) < FEWEST_OBJECTS:
            raise LeafjaxError(
                f"It takes {FEWEST_OBJECTS} checked dots to do better, and there are {dots}. "
                "Check a row that has more objects."
            )
        with self._memory.in_use():
            leafjax.train(
                self._session.folder,
                out := self._next_folder(),
                kind="field" if is_field else "plant" if self._session.unit == "pot" else None,
                minutes=_MINUTES_FOR_A_FIELD if is_field else _MINUTES_OTHERWISE,
            )
        self._recounts.set_model(out)

    @property
    def candidates(self) -> list[tuple[int, str | None, bytes]]:
        pictures = self._found.pictures if self._found else []
        return [(organs.label or 0, organs.doubt, picture) for organs, picture in pictures]

    def find_candidates(self, view: View) -> None:
        from leafjax.api.autocount import candidates

        self._found, self._resolution = candidates(self._with_others(view)), view.resolution
        self.searches += 1

    def count_candidate(self, label: int) -> None:
        if self._found is None:
            raise LeafjaxError("There are no candidates to choose from.")
        self._adopt(self._found.model_of(label), self._resolution)

    def count_like(self, view: View, point: Points) -> None:
        ((x, y),) = view.placed(point).tolist()
        model = leafjax.autocount(self._with_others(view), examples=[(x, y)]).model
        self._adopt(model, view.resolution)

    def _with_others(self, view: View) -> list[Image]:
        rows = list(self._session.rows.values())
        some = [r.place for r in rows[:: math.ceil(len(rows) / _VIEWS)] if r.count is not None]
        return [view.image, *(read_view(self._session.photo_of(p), p).image for p in some)]

    def _adopt(self, model: "Model", resolution: float | None) -> None:
        from leafjax.models.folder import save_model

        counter = model.counter.override({"resolution": resolution})
        save_model(dataclasses.replace(model, counter=counter), out := self._next_folder())
        self._recounts.set_model(out)

    def _learned(self) -> list[Path]:
        """Oldest first. The first is a copy of the one that the review began with."""
        numbered = (path.parent for path in self._models.glob("*/model.json"))
        return sorted((p for p in numbered if p.name.isdecimal()), key=lambda p: int(p.name))

    def _next_folder(self) -> Path:
        from leafjax.models.folder import save_model

        if not self._learned():
            write_json(self._models / _FIRST, {"scale": self._session.run.get("scale")})
            save_model(self._recounts.model, self._models / "0")
        taken = (int(path.name) for path in self._models.iterdir() if path.name.isdecimal())
        return self._models / str(max(taken) + 1)

    def _before(self) -> Path | None:
        name = self._recounts.model_name
        earlier = [p for p in self._learned() if name.isdecimal() and int(p.name) < int(name)]
        return earlier[-1] if earlier else None

    def can_go_back(self) -> bool:
        return self._before() is not None

    def go_back(self) -> None:
        if (model := self._before()) is None:
            raise LeafjaxError("There is no earlier model.")
        first = read_json(self._models / _FIRST) if model.name == "0" else {}
        self._recounts.set_model(model, first.get("scale"))
