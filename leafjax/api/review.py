"""Look at a count in the browser, correct it, and learn from the corrections."""

import contextlib
import secrets
import socket
import threading
import webbrowser
from collections.abc import Iterator
from pathlib import Path

import filelock
import uvicorn

import leafjax
from leafjax.api.learning import Lessons
from leafjax.api.recount import Recounts
from leafjax.errors import LeafjaxError
from leafjax.io.files import PathLike
from leafjax.io.origins import read_origins
from leafjax.io.run_record import COUNTS, read_record
from leafjax.reviewing.days import days_by_row
from leafjax.reviewing.server import application
from leafjax.reviewing.session import Session
from leafjax.reviewing.worker import Worker

_LOCK_FILE = ".review.lock"


def review(
    folder: PathLike,
    out: PathLike | None = None,
    *,
    images: PathLike | None = None,
    model: str | None = None,
    plots: PathLike | None = None,
    pattern: str | None = None,
    metadata: PathLike | None = None,
    port: int = 0,
    browser: bool = True,
) -> None:
    """Serve the page for a folder of results, until Ctrl-C.

    With `out`, `folder` holds photos, which are first counted into it. `images`, `model` and
    `plots` say where those of the results are, if they have moved. `pattern` and `metadata` tell
    each plant's days, as for `growth`.
    """
    if out is not None:
        if read_record(Path(out)) is None:
            leafjax.count(folder, out, model=model or "rosette", plots=plots)
        folder, images = out, folder
    with serving(
        Path(folder),
        images=images,
        model=model,
        plots=plots,
        pattern=pattern,
        metadata=metadata,
        port=port,
    ) as address:
        print(f"Open {address}\nPress Ctrl-C here when you are done.", flush=True)
        if browser:
            webbrowser.open(address)
        with contextlib.suppress(KeyboardInterrupt):
            while True:
                threading.Event().wait(1)  # Windows does not interrupt a wait with no end
    print(f"The corrections are in {Path(folder, COUNTS)} and the other files.")


@contextlib.contextmanager
def serving(
    results: Path,
    *,
    images: PathLike | None = None,
    model: str | None = None,
    plots: PathLike | None = None,
    pattern: str | None = None,
    metadata: PathLike | None = None,
    port: int = 0,
) -> Iterator[str]:
    """Gives the page's address. At the end, the tables are brought up to date."""
    if not ((record := read_record(results)) and COUNTS in record.files and record.task == "count"):
        raise LeafjaxError(f"{results} holds no counts. For a folder of photos, add --out RESULTS.")
    stated = {"images": images and [Path(images)], "plots": plots and Path(plots)}
    origins = read_origins(results).model_copy(update={k: v for k, v in stated.items() if v})
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(results / _LOCK_FILE, blocking=False))
            listener = stack.enter_context(socket.create_server(("127.0.0.1", port)))
        except filelock.Timeout as error:
            raise LeafjaxError(f"{results} is under review already. Use that page.") from error
        except (OSError, OverflowError) as error:
            raise LeafjaxError(f"Cannot serve {results} on port {port}: {error}") from error
        session, token = Session(results, origins), secrets.token_urlsafe(18)
        recounts = Recounts(session, model)
        worker = Worker(lambda: recounts.is_behind, recounts.update)
        days = days_by_row(results, pattern, None if metadata is None else Path(metadata))
        app = application(session, recounts, Lessons(session, recounts), worker, days, token)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        worker.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/"
        finally:
            server.should_exit = True
            thread.join()
            worker.end()
