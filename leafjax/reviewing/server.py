"""The routes of the page."""

import functools
import threading
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pydantic
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from leafjax.errors import LeafjaxError
from leafjax.io.arrays import Image, Points
from leafjax.io.corrections import Corners, Edit, Place
from leafjax.io.views import View, read_view
from leafjax.report.pictures import jpeg, shrunk
from leafjax.reviewing.days import Days
from leafjax.reviewing.guard import guarded
from leafjax.reviewing.rows import Row, tray_of
from leafjax.reviewing.session import ConflictError, Session
from leafjax.reviewing.worker import Worker
from leafjax.settings import explain

_PAGE = Path(__file__).with_name("page")
_REPORT_STYLE = Path(__file__).parents[1] / "report" / "templates" / "report.css"
_LONGEST_SIDE, _THUMBNAIL_SIDE = 8192, 112
_SAMPLE = 20


class Counting(Protocol):
    @property
    def is_behind(self) -> bool: ...
    @property
    def has_newer_model(self) -> bool: ...
    def newer_count(self, row: Row) -> Row | None: ...
    def set_resolution(self, resolution: float) -> None: ...
    def set_grid(self, corners: Points, rows: int, columns: int) -> None: ...
    def outlines(self, image: Image, points: Points) -> list[Points]: ...


class Learning(Protocol):
    searches: int

    @property
    def candidates(self) -> Sequence[tuple[int, str | None, bytes]]:
        """Each one's label, why it is unlikely, and its JPEG."""

    def learn(self) -> None: ...
    def go_back(self) -> None: ...
    def can_go_back(self) -> bool: ...
    def find_candidates(self, view: View) -> None: ...
    def count_candidate(self, label: int) -> None: ...
    def count_like(self, view: View, point: Points) -> None: ...


class _Saved(Edit, frozen=True):
    revision: int


class _Scale(pydantic.BaseModel, allow_inf_nan=False):
    resolution: pydantic.PositiveFloat


class _Choice(pydantic.BaseModel):
    label: pydantic.NonNegativeInt


class _Marks(pydantic.BaseModel, allow_inf_nan=False):
    points: Corners

    def exactly(self, number: int) -> Points:
        if len(self.points) != number:
            raise LeafjaxError(f"This takes {number} point(s).")
        return np.array(self.points)


def application(
    session: Session,
    counting: Counting,
    learning: Learning,
    worker: Worker,
    days: Mapping[str, Days],
    token: str,
) -> ASGIApp:
    one_thumbnail = threading.Lock()  # or they would keep the photo itself waiting

    read: Callable[..., View] = functools.lru_cache(4)(read_view)

    def view(name: str, *, is_whole: bool = False) -> View:
        place = session.rows[name].place
        is_tray = is_whole and place.plot is None
        return read(session.photo_of(place), place._replace(outline=()) if is_tray else place)

    def tray(name: str) -> dict[str, Any]:
        corners, rows, columns = tray_of(session.rows[name].place.image, session.rows.values())
        box = view(name, is_whole=True).box
        return {"box": box, "points": corners.tolist(), "rows": rows, "columns": columns}

    def grid(name: str, body: bytes) -> None:
        corners = _Marks.model_validate_json(body).exactly(4)
        _, rows, columns = tray_of(session.rows[name].place.image, session.rows.values())
        worker.ask("Applying the grid", lambda: counting.set_grid(corners, rows, columns))

    def example(name: str, body: bytes) -> None:
        point = _Marks.model_validate_json(body).exactly(1)
        worker.ask("Finding others like it", lambda: learning.count_like(view(name), point))

    def find_candidates(name: str, body: bytes) -> None:
        worker.ask("Looking for organs", lambda: learning.find_candidates(view(name)))

    def candidate_image(label: int) -> Response:
        own = [picture for each, _, picture in learning.candidates if each == label]
        return Response(own[0], media_type="image/jpeg") if own else Response(status_code=404)

    def choose(body: bytes) -> None:
        label = _Choice.model_validate_json(body).label
        worker.ask("Fitting the class", lambda: learning.count_candidate(label))

    def details(name: str) -> dict[str, Any]:
        newer = counting.newer_count(session.rows[name]) if session.has_model_count(name) else None
        return session.details(name, newer) | {"box": view(name).box, "days": days.get(name, [])}

    def image(name: str, *, is_whole: bool = False) -> Response:
        shown = shrunk(view(name, is_whole=is_whole).image, _LONGEST_SIDE)
        return Response(jpeg(shown), media_type="image/jpeg")

    @functools.lru_cache(2000)
    def small(place: Place) -> bytes:
        with one_thumbnail:
            return jpeg(shrunk(read_view(session.photo_of(place), place).image, _THUMBNAIL_SIDE))

    def thumbnail(name: str) -> Response:
        return Response(small(session.rows[name].place), media_type="image/jpeg")

    def outlines(name: str) -> list[list[list[float]]]:
        dots, shown = Edit(state="checked", points=session.details(name)["points"]).dots, view(name)
        edges = counting.outlines(shown.image, shown.placed(dots))
        return [(edge / shown.zoom[None] + shown.corner[None]).tolist() for edge in edges]

    def save(name: str, body: bytes) -> dict[str, Any]:
        given = _Saved.model_validate_json(body)
        if given.state == "drawn":
            raise LeafjaxError("Only the server draws a sample.")
        saved = session.save(name, Edit.model_validate(given.model_dump()), given.revision)
        worker.wake()
        return saved

    def status() -> dict[str, Any]:
        facts = {"generation": session.generation, "behind": counting.is_behind}
        extras = {"sentence": session.sentence(), "canGoBack": learning.can_go_back()}
        classes = [{"label": label, "doubt": doubt} for label, doubt, _ in learning.candidates]
        return (
            worker.status()
            | facts
            | extras
            | {"candidates": classes, "searches": learning.searches}
        )

    def draw(body: bytes) -> None:
        if counting.has_newer_model:
            raise LeafjaxError("Wait until the new model has counted all rows.")
        session.draw(_SAMPLE)
        worker.wake()

    def scale(body: bytes) -> None:
        resolution = _Scale.model_validate_json(body).resolution
        worker.ask("Setting the scale", lambda: counting.set_resolution(resolution))

    reads: dict[str, Callable[..., object]] = {
        "/style.css": lambda: FileResponse(_REPORT_STYLE),
        "/api/rows": session.summary,
        "/api/status": status,
        "/api/rows/{name}": details,
        "/api/rows/{name}/image": image,
        "/api/rows/{name}/thumbnail": thumbnail,
        "/api/rows/{name}/outlines": outlines,
        "/api/rows/{name}/tray": tray,
        "/api/rows/{name}/tray/image": functools.partial(image, is_whole=True),
        "/api/candidates/{label:int}": candidate_image,
    }
    writes: dict[str, Callable[..., object]] = {
        "/api/rows/{name}": save,
        "/api/rows/{name}/tray": grid,
        "/api/rows/{name}/example": example,
        "/api/rows/{name}/candidates": find_candidates,
        "/api/choice": choose,
        "/api/sample": draw,
        "/api/scale": scale,
        "/api/learn": lambda body: worker.ask("Learning", learning.learn),
        "/api/back": lambda body: worker.ask("Going back", learning.go_back),
    }
    routes: list[Route | Mount] = [
        Route(path, _endpoint(work, session), methods=[method])
        for method, table in (("GET", reads), ("POST", writes))
        for path, work in table.items()
    ]
    routes.append(Mount("/", StaticFiles(directory=_PAGE, html=True)))
    return guarded(Starlette(routes=[Mount(f"/{token}", routes=routes)]), token)


def _endpoint(
    work: Callable[..., object], session: Session
) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        given = dict(request.path_params)
        if "name" in given and given["name"] not in session.rows:
            return JSONResponse({"error": "There is no such row."}, 404)
        if request.method == "POST":
            given["body"] = await request.body()
        try:
            result = await run_in_threadpool(work, **given)
        except pydantic.ValidationError as error:
            return JSONResponse({"error": "; ".join(explain(error))}, 400)
        except (LeafjaxError, OSError) as error:
            return JSONResponse({"error": str(error)}, 409 if type(error) is ConflictError else 422)
        return result if isinstance(result, Response) else JSONResponse(result)

    return endpoint
